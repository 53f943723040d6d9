//! A member that loaded a snapshot cannot be told from one that applied the log.

use proptest::prelude::*;
use zookery_tree::{Change, Command, Reply, Tree};
use zookery_wire::{Acl, Create, ErrorCode, Op, flags, perms};

use crate::harness::{Harness, Picture, create, load};
use crate::history::{config, history};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_loaded_tree_is_and_stays_the_same(past in history(), future in history()) {
        let mut original = Harness::after(&past);
        let mut loaded = original.reloaded();
        prop_assert_eq!(loaded.tree.zxid(), original.tree.zxid());
        prop_assert_eq!(Picture::of(&loaded.tree), Picture::of(&original.tree));
        for action in &future {
            prop_assert_eq!(loaded.act(action), original.act(action));
        }
        prop_assert_eq!(Picture::of(&loaded.tree), Picture::of(&original.tree));
    }

    #[test]
    fn a_view_does_not_see_later_writes(past in history(), future in history()) {
        let mut harness = Harness::after(&past);
        let (view, then) = (harness.tree.view(), Picture::of(&harness.tree));
        future.iter().for_each(|action| drop(harness.act(action)));
        prop_assert_eq!(view.digest(), then.digest);
        prop_assert_eq!(Picture::of(&load(view)), then);
    }

    #[test]
    fn the_digest_moves_with_every_change(history in history()) {
        let mut harness = Harness::after(&[]);
        for action in &history {
            let before = harness.tree.view().digest();
            if !harness.act(action).events.is_empty() {
                prop_assert_ne!(harness.tree.view().digest(), before);
            }
        }
    }
}

#[test]
fn holes_and_reused_slots_survive_a_snapshot_of_many_blocks() {
    let mut original = Harness::new(Tree::default());
    let mut run = |op| assert_eq!(original.write(0, Change::One(op)).reply, Reply::One);
    let node = |path: &str, number: i32| {
        let acl = vec![Acl::anyone(perms::ALL | number << 5)];
        Op::Create(Create { data: Some(&[9; 2000]), acl, ..create(path, flags::PERSISTENT) })
    };
    (0..1000).for_each(|n| run(node(&format!("/{n}"), n)));
    for n in (0..999).filter(|n| n % 3 != 0 || (100..500).contains(n)) {
        run(Op::Delete { path: format!("/{n}").into(), version: -1 });
    }
    // These land in slots below their parent's.
    (0..200).for_each(|n| run(node(&format!("/999/{n}"), n)));
    run(Op::Create(create("/999/0/lock", flags::EPHEMERAL)));

    assert!(original.tree.view().into_blocks().count() > 2);
    let mut loaded = original.reloaded();
    assert_eq!(Picture::of(&loaded.tree), Picture::of(&original.tree));
    let (stamp, close) = (original.next_stamp(), Command::Close(original.holders[0]));
    assert_eq!(loaded.apply(stamp, &close), original.apply(stamp, &close));
    assert_eq!(Picture::of(&loaded.reloaded().tree), Picture::of(&original.tree));
}

#[test]
fn a_session_resumes_from_a_snapshot_with_its_own_password_only() {
    let mut loaded = Harness::new(Tree::default()).reloaded();
    let seen = loaded.holders[0];
    let mut resume = |password| loaded.apply(loaded.next_stamp(), &Command::Resume { seen, timeout_ms: 9, password });
    assert_eq!(resume([0; 16]).reply, Reply::Failed(ErrorCode::SessionExpired));
    assert!(matches!(resume([7; 16]).reply, Reply::Session(holder) if holder.session == seen.session));
}
