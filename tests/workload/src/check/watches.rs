//! A watched change is announced once, in order, and before anything that shows its zxid or a later one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::{Facts, Guarantee, Violation};
use crate::history::{Connection, Event, History, Key, Op};

pub fn check(history: &History, facts: &Facts) -> Result<(), Violation> {
    let keys: BTreeSet<Key> = facts.revisions.keys().map(|(key, _)| *key).collect();
    history.connections.iter().try_for_each(|connection| {
        Watches { facts, connection, once: BTreeMap::new(), persistent: BTreeMap::new() }.replay(&keys)
    })
}

/// One connection's watches, each with the zxid up to which its client is informed.
struct Watches<'a> {
    facts: &'a Facts<'a>,
    connection: &'a Connection,
    once: BTreeMap<Key, i64>,
    persistent: BTreeMap<Key, i64>,
}

impl Watches<'_> {
    fn replay(&mut self, keys: &BTreeSet<Key>) -> Result<(), Violation> {
        let mut events = self.connection.events.iter().peekable();
        for call in &self.connection.calls {
            // These cover the time without a connection too, and may fire before the reply.
            if let Op::SetWatches { seen_zxid, once, .. } = &call.op {
                self.once.extend(once.iter().map(|key| (*key, *seen_zxid)));
            }
            let Some(reply) = &call.reply else { break };
            while let Some(event) = events.next_if(|event| event.at < reply.at) {
                self.fire(event)?;
            }
            self.expect_informed(reply.zxid, call)?;
            let scopes = match &call.op {
                Op::Get { key, watch: true } => {
                    self.once.entry(*key).or_insert(reply.zxid);
                    continue;
                }
                Op::AddWatch(scope) => std::slice::from_ref(scope),
                Op::SetWatches { persistent, .. } => persistent,
                _ => continue,
            };
            let covered = scopes.iter().flat_map(|scope| scope.map_or(keys.clone(), |key| [key].into()));
            self.persistent.extend(covered.map(|key| (key, reply.zxid)));
        }
        events.try_for_each(|event| self.fire(event))
    }

    fn fire(&mut self, event: &Event) -> Result<(), Violation> {
        self.expect_informed(event.zxid - 1, event)?;
        let once = self.once.remove(&event.key);
        let persistent = self.persistent.get_mut(&event.key).map(|informed| std::mem::replace(informed, event.zxid));
        let problem = match once.max(persistent) {
            None => "an event came with no watch set",
            Some(informed) if event.zxid <= informed && (event.zxid, persistent) != (-1, None) => {
                "an event came twice, or for a change before its watch"
            }
            Some(_) => return Ok(()),
        };
        Err(Violation::new(Guarantee::Watches, problem, [format!("{}: {event}", self.connection)]))
    }

    fn expect_informed(&self, zxid: i64, shown_by: &dyn Display) -> Result<(), Violation> {
        for (kind, watches) in [("one-shot", &self.once), ("persistent", &self.persistent)] {
            for (&key, &informed) in watches {
                let Some((changed, write)) = self.facts.change_between(key, informed, zxid) else { continue };
                let late = self.connection.events.iter().find(|event| (event.key, event.zxid) == (key, changed));
                let fate = if late.is_some() { "was late for" } else { "missed" };
                let problem = format!("a {kind} watch on key {key} {fate} the change at zxid {changed}");
                let evidence = [write.to_string(), format!("{}: {shown_by}", self.connection)];
                return Err(Violation::new(Guarantee::Watches, problem, evidence));
            }
        }
        Ok(())
    }
}
