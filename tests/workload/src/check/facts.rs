//! What the replies reveal of the one true order of writes. Replies that contradict each other end here.

use std::collections::BTreeMap;

use super::{Guarantee, Violation};
use crate::history::{Answer, History, Key, Op, Placed, Revision, Value};

#[derive(Default)]
pub struct Facts<'a> {
    pub writes: BTreeMap<Value, Placed<'a>>,
    /// Each revision that anyone saw, and one call that saw it.
    pub revisions: BTreeMap<(Key, i32), (Revision, Placed<'a>)>,
    /// The version that a write gave to a key.
    pub versions: BTreeMap<(Key, Value), i32>,
    /// The zxid of each write that is known to have taken effect, even if its reply was lost.
    pub zxids: BTreeMap<Value, i64>,
    /// The writes known to have changed each key, by zxid.
    changes: BTreeMap<(Key, i64), Placed<'a>>,
    /// The sequence number of each append in the final listing.
    pub numbers: BTreeMap<Value, u64>,
    pub listing: Option<Placed<'a>>,
}

impl<'a> Facts<'a> {
    pub fn gather(history: &'a History) -> Result<Facts<'a>, Violation> {
        let writes = history.calls().filter_map(|placed| Some((placed.call.op.value()?, placed))).collect();
        let mut facts = Facts { writes, ..Facts::default() };
        for placed in history.calls() {
            placed.call.revisions().iter().try_for_each(|revision| facts.learn(*revision, placed))?;
            if let Some(Answer::Appends(appends)) = placed.call.answer() {
                facts.learn_listing(appends, placed)?;
            }
        }
        Ok(facts)
    }

    /// The first known change of `key` with a zxid in `after + 1..=until`.
    pub fn change_between(&self, key: Key, after: i64, until: i64) -> Option<(i64, Placed<'a>)> {
        let (&(found, zxid), write) = self.changes.range((key, after + 1)..).next()?;
        (found == key && zxid <= until).then_some((zxid, *write))
    }

    /// A value can only come from a write that asked for it and was not refused.
    fn source(&self, value: Value, witness: Placed, fits: impl Fn(&Op) -> bool) -> Result<Placed<'a>, Violation> {
        let write = self.writes.get(&value).copied();
        write.filter(|write| fits(&write.call.op) && !write.call.is_refused()).ok_or_else(|| {
            let problem = format!("value {value} appeared, though its write was refused or never made");
            Violation::new(Guarantee::ExactlyOnce, problem, write.into_iter().chain([witness]))
        })
    }

    fn learn(&mut self, revision: Revision, witness: Placed<'a>) -> Result<(), Violation> {
        let Revision { key, version, mzxid, value } = revision;
        let (known, other) = *self.revisions.entry((key, version)).or_insert((revision, witness));
        if known != revision {
            let problem = format!("version {version} of key {key} was made twice, so one write was lost");
            return Err(Violation::new(Guarantee::Durability, problem, [other, witness]));
        }
        if (version, value) == (0, 0) {
            return Ok(());
        }
        let write = self.source(value, witness, |op| matches!(op, Op::Set { keys, .. } if keys.contains(&key)))?;
        let first_version = *self.versions.entry((key, value)).or_insert(version);
        if first_version != version || *self.zxids.entry(value).or_insert(mzxid) != mzxid {
            let evidence = [write, self.revisions[&(key, first_version)].1, witness];
            return Err(Violation::new(Guarantee::ExactlyOnce, "a write was applied twice", evidence));
        }
        // A multi is atomic: seen on one key, it has changed them all.
        if let Op::Set { keys, .. } = &write.call.op {
            self.changes.extend(keys.iter().map(|key| ((*key, mzxid), write)));
        }
        Ok(())
    }

    fn learn_listing(&mut self, appends: &[(u64, Value)], listing: Placed<'a>) -> Result<(), Violation> {
        (self.numbers, self.listing) = (BTreeMap::new(), Some(listing));
        for &(number, value) in appends {
            let write = self.source(value, listing, |op| matches!(op, Op::Append(_)))?;
            if let Some(first) = self.numbers.insert(value, number) {
                let problem = format!("a write was applied twice, as sequential nodes {first} and {number}");
                return Err(Violation::new(Guarantee::ExactlyOnce, problem, [write]));
            }
        }
        Ok(())
    }
}
