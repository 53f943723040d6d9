//! No acknowledged write is lost, and no key changes more often than it was written.

use std::collections::BTreeMap;

use super::{Facts, Guarantee, Violation};
use crate::history::{Answer, History, Key, Op, Placed};

pub fn check(history: &History, facts: &Facts) -> Result<(), Violation> {
    check_appends(facts)?;
    check_version_order(facts)?;
    let Some(listing) = facts.listing else { return Ok(()) };
    let mut possible = BTreeMap::<Key, i32>::new();
    for Placed { call, .. } in history.calls().filter(|placed| !placed.call.is_refused()) {
        if let Op::Set { keys, .. } = &call.op {
            keys.iter().for_each(|key| *possible.entry(*key).or_default() += 1);
        }
    }
    for read in listing.connection.placed() {
        let [last] = read.call.revisions() else { continue };
        if let Some((_, (_, witness))) = facts.revisions.range((last.key, last.version + 1)..(last.key + 1, 0)).next() {
            return Err(Violation::new(
                Guarantee::Durability,
                "a write is gone from the final state",
                [*witness, read],
            ));
        }
        let possible = possible.get(&last.key).copied().unwrap_or(0);
        if last.version > possible {
            let problem = format!("a write was applied twice: at most {possible} can have changed key {}", last.key);
            return Err(Violation::new(Guarantee::ExactlyOnce, problem, [read]));
        }
    }
    Ok(())
}

fn check_appends(facts: &Facts) -> Result<(), Violation> {
    let Some(listing) = facts.listing else { return Ok(()) };
    for (value, write) in &facts.writes {
        if matches!(write.call.answer(), Some(Answer::Appended(number)) if facts.numbers.get(value) != Some(number)) {
            let problem = "an acknowledged sequential node is gone from the final state";
            return Err(Violation::new(Guarantee::Durability, problem, [*write, listing]));
        }
    }
    let Some(Answer::Appends(appends)) = listing.call.answer() else { return Ok(()) };
    match (0..).zip(appends).find(|(expected, (number, _))| number != expected) {
        Some((expected, (number, _))) => {
            let problem = format!("sequential node {number} stands where {expected} should");
            Err(Violation::new(Guarantee::Durability, problem, [listing]))
        }
        None => Ok(()),
    }
}

fn check_version_order(facts: &Facts) -> Result<(), Violation> {
    let mut neighbours = facts.revisions.values().zip(facts.revisions.values().skip(1));
    match neighbours.find(|((older, _), (newer, _))| older.key == newer.key && older.mzxid >= newer.mzxid) {
        Some(((_, older), (_, newer))) => {
            Err(Violation::new(Guarantee::Durability, "a key went back to an earlier version", [older, newer]))
        }
        None => Ok(()),
    }
}
