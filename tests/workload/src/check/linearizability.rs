//! Writes, and reads that follow a sync, are linearizable key by key. Porcupine searches for the order,
//! with no help from zxids.
//!
//! A write with no reply is not left open to the end of time, which would double the search for each one.
//! Instead it joins a pool when it is sent, and the model draws on the pool when a reply shows a version
//! that nothing else explains.

use std::collections::{BTreeMap, BTreeSet};

use porcupine_rs::{Model, Operation, check_operations};

use super::{Facts, Guarantee, Violation};
use crate::history::{History, Key, Moment, Op, Placed, Revision, Value};

/// How many other calls a violation shows.
const CONTEXT: usize = 8;

#[derive(Clone, Debug)]
enum Step {
    Read(Revision),
    Wrote {
        revision: Revision,
        if_version: Option<i32>,
    },
    Refused {
        if_version: i32,
    },
    /// A write with no reply. It can make only this version, or any.
    Doubtful {
        makes: Option<i32>,
    },
}

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
struct Register {
    version: i32,
    /// Unknown after a doubtful write.
    value: Option<Value>,
    doubtful_for_version: BTreeSet<i32>,
    doubtful_for_any: usize,
}

impl Register {
    /// Lets doubtful writes take effect. Spending the choosy ones first never rules out an order.
    fn reach(&mut self, version: i32) -> bool {
        while self.version < version {
            (self.version, self.value) = (self.version + 1, None);
            if !self.doubtful_for_version.remove(&self.version) {
                let Some(left) = self.doubtful_for_any.checked_sub(1) else { return false };
                self.doubtful_for_any = left;
            }
        }
        self.version == version
    }

    fn take(&mut self, step: &Step) -> bool {
        match *step {
            Step::Read(Revision { version, value, .. }) => {
                self.reach(version) && *self.value.get_or_insert(value) == value
            }
            Step::Wrote { revision: Revision { version, value, .. }, if_version } => {
                let is_legal = self.reach(version - 1) && if_version.is_none_or(|guard| guard == self.version);
                (self.version, self.value) = (version, Some(value));
                self.doubtful_for_version.remove(&version);
                is_legal
            }
            Step::Refused { if_version } => self.version != if_version || self.reach(if_version + 1),
            Step::Doubtful { makes } => {
                self.doubtful_for_version.extend(makes.filter(|version| *version > self.version));
                self.doubtful_for_any += usize::from(makes.is_none());
                true
            }
        }
    }
}

impl Model for Register {
    type State = Register;
    type Op = Step;
    type Metadata = ();

    fn init() -> Register {
        Register { value: Some(0), ..Register::default() }
    }

    fn step(state: &Register, step: &Step) -> (bool, Register) {
        let mut next = state.clone();
        (next.take(step), next)
    }
}

/// One call's part in one key's history.
struct Access<'a> {
    placed: Placed<'a>,
    began: Moment,
    answered: Option<(Moment, Step)>,
    /// What it counts as while it has no reply.
    unanswered: Option<Step>,
}

pub fn check(history: &History, facts: &Facts) -> Result<(), Violation> {
    for (key, accesses) in accesses_by_key(history, facts) {
        if !is_linearizable_until(&accesses, i64::MAX) {
            return Err(explain(key, &accesses));
        }
    }
    Ok(())
}

fn accesses_by_key<'a>(history: &'a History, facts: &Facts) -> BTreeMap<Key, Vec<Access<'a>>> {
    let mut by_key = BTreeMap::<Key, Vec<Access>>::new();
    for connection in &history.connections {
        let mut sync_sent = None;
        for placed @ Placed { call, .. } in connection.placed() {
            let mut add = |key, began, step: Option<Step>, unanswered| {
                let answered = call.reply.as_ref().map(|reply| reply.at).zip(step);
                by_key.entry(key).or_default().push(Access { placed, began, answered, unanswered });
            };
            match (&call.op, sync_sent.take()) {
                (Op::Sync, _) => sync_sent = Some(call.sent),
                (Op::Get { key, .. }, Some(began)) => {
                    add(*key, began, call.revisions().first().copied().map(Step::Read), None);
                }
                (Op::Set { keys, value, if_version }, _) => {
                    for (index, &key) in keys.iter().enumerate() {
                        let if_version = if_version.filter(|_| index == 0);
                        let step = match call.revisions().get(index) {
                            Some(&revision) => Some(Step::Wrote { revision, if_version }),
                            None => if_version.map(|if_version| Step::Refused { if_version }),
                        };
                        let seen_as = facts.versions.get(&(key, *value)).copied();
                        let makes = if_version.map(|version| version + 1).or(seen_as);
                        add(key, call.sent, step, (!call.is_refused()).then_some(Step::Doubtful { makes }));
                    }
                }
                _ => {}
            }
        }
    }
    by_key
}

/// Judges the history as it stood at the moment with this order.
fn is_linearizable_until(accesses: &[Access], cut: i64) -> bool {
    let operations = accesses.iter().filter(|access| access.began.order <= cut).filter_map(|access| {
        let call_time = access.began.order * 2;
        let (return_time, op) = match &access.answered {
            Some((at, step)) if at.order <= cut => (at.order * 2, step.clone()),
            _ => (call_time + 1, access.unanswered.clone()?),
        };
        Some(Operation::<Register> { client_id: None, call_time, return_time, op, metadata: None })
    });
    check_operations(&operations.collect::<Vec<_>>())
}

/// Finds the first reply that no order explains, and shows it with the newest state known before it.
fn explain(key: Key, accesses: &[Access]) -> Violation {
    let mut replies: Vec<_> = accesses.iter().filter_map(|it| Some((it.answered.as_ref()?.0, it))).collect();
    replies.sort_by_key(|(at, _)| *at);
    let legal = replies.partition_point(|(at, _)| is_linearizable_until(accesses, at.order));
    let (earlier, culprit) = (&replies[..legal], replies[legal].1);
    let version = |access: &Access| access.placed.call.revisions().iter().find(|it| it.key == key).map(|it| it.version);
    let newest = earlier.iter().filter(|(at, _)| *at < culprit.began).max_by_key(|(_, access)| version(access));
    let mut evidence = vec![culprit.placed.to_string()];
    evidence.extend(newest.map(|(_, access)| format!("done before it began: {}", access.placed)));
    evidence.extend(earlier.iter().rev().take(CONTEXT).map(|(_, access)| format!("earlier: {}", access.placed)));
    let what = if culprit.placed.call.op.is_write() { "write" } else { "read after a sync" };
    Violation::new(Guarantee::Linearizability, format!("no order of key {key} explains this {what}"), evidence)
}
