//! A multi is all or nothing.

use proptest::collection::vec;
use proptest::prelude::*;
use zookery_tree::{Change, Reply};
use zookery_wire::{ErrorCode, Op};

use crate::harness::{Answer, Harness, Picture};
use crate::history::{config, history, step};
use crate::stored::{Record, records};

/// Runs the candidates singly under one stamp. Returns those that worked, and the answer of a multi of them.
fn run_singly(harness: &mut Harness, candidates: Vec<Op<'static>>) -> (Vec<Op<'static>>, Answer) {
    let stamp = harness.next_stamp();
    let (mut ops, mut sum) = (Vec::new(), Answer { reply: Reply::Multi, ..Answer::default() });
    for op in candidates {
        let answer = harness.write_at(stamp, 0, Change::One(op.clone()));
        if answer.reply == Reply::One {
            ops.push(op);
            sum.steps.extend(answer.steps);
            sum.events.extend(answer.events);
        }
    }
    (ops, sum)
}

/// An ACL that no node uses shows nowhere but in a snapshot.
fn acl_count(harness: &Harness) -> usize {
    records(&harness.tree).iter().filter(|record| matches!(record, Record::Acl(..))).count()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_multi_equals_its_steps_run_singly(past in history(), candidates in vec(step(), 1..30)) {
        let (mut singly, mut at_once) = (Harness::after(&past), Harness::after(&past));
        let (ops, expected) = run_singly(&mut singly, candidates);
        prop_assert_eq!(at_once.write(0, Change::Multi(ops)), expected);
        prop_assert_eq!(Picture::of(&at_once.tree), Picture::of(&singly.tree));
        prop_assert_eq!(acl_count(&at_once), acl_count(&singly));
    }

    #[test]
    fn a_failed_multi_leaves_no_trace(past in history(), candidates in vec(step(), 1..30), future in history()) {
        let (mut ops, _) = run_singly(&mut Harness::after(&past), candidates);
        let reply = Reply::MultiFailed { at: ops.len(), error: ErrorCode::NoNode, steps: ops.len() + 1 };
        ops.push(Op::Check { path: "/missing".into(), version: -1 });

        let (mut tried, mut untouched) = (Harness::after(&past), Harness::after(&past));
        let before = Picture::of(&tried.tree);
        prop_assert_eq!(tried.write(0, Change::Multi(ops)), Answer { reply, ..Answer::default() });
        prop_assert_eq!(Picture::of(&tried.tree), before);
        prop_assert_eq!(acl_count(&tried), acl_count(&untouched));

        untouched.tree.skip(tried.tree.zxid());
        for action in &future {
            prop_assert_eq!(tried.act(action), untouched.act(action));
        }
        prop_assert_eq!(Picture::of(&tried.tree), Picture::of(&untouched.tree));
    }
}
