//! A client's requests take effect in the order sent, with no gaps, and its view never goes back in time.

use std::collections::BTreeMap;

use super::{Facts, Guarantee, Violation};
use crate::history::{Connection, History, Key, Op, Placed};

/// The furthest that one client has got by some measure, and the call that took it there.
#[derive(Default)]
struct Furthest<'a>(Option<(i64, Placed<'a>)>);

impl<'a> Furthest<'a> {
    fn advance(&mut self, to: i64, call: Placed<'a>, problem: &str) -> Result<(), Violation> {
        match self.0.replace((to, call)) {
            Some((from, earlier)) if to < from => {
                Err(Violation::new(Guarantee::SessionOrder, problem, [earlier, call]))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
struct View<'a> {
    reply_zxid: Furthest<'a>,
    effect_zxid: Furthest<'a>,
    append_number: Furthest<'a>,
    versions: BTreeMap<Key, Furthest<'a>>,
}

pub fn check(history: &History, facts: &Facts) -> Result<(), Violation> {
    const OVERTAKEN: &str = "a request took effect before an earlier one";
    let mut views = BTreeMap::<usize, View>::new();
    for placed in history.calls() {
        let (view, call) = (views.entry(placed.connection.client).or_default(), placed.call);
        let reply_zxid = call.reply.as_ref().map(|reply| reply.zxid);
        if let Some(zxid) = reply_zxid {
            view.reply_zxid.advance(zxid, placed, "a client saw the zxid go back")?;
        }
        // A read falls between two writes, and no two writes share a zxid.
        if let Some(zxid) = reply_zxid.or_else(|| facts.zxids.get(&call.op.value()?).copied()) {
            if call.op.is_write() {
                view.effect_zxid.advance(zxid - 1, placed, OVERTAKEN)?;
            }
            view.effect_zxid.advance(zxid, placed, OVERTAKEN)?;
        }
        if let Some(number) = call.op.value().and_then(|value| facts.numbers.get(&value)) {
            view.append_number.advance(*number as i64, placed, OVERTAKEN)?;
        }
        for revision in call.revisions() {
            let problem = "a client read an older version than it had written or read";
            view.versions.entry(revision.key).or_default().advance(revision.version.into(), placed, problem)?;
        }
        check_state_at_zxid(placed, facts)?;
    }
    history.connections.iter().try_for_each(|connection| check_no_gap(connection, facts))
}

/// Clients resume by the zxid of a reply, so it must be that of the state that the reply shows.
fn check_state_at_zxid(placed: Placed, facts: &Facts) -> Result<(), Violation> {
    let Some(reply) = &placed.call.reply else { return Ok(()) };
    for revision in placed.call.revisions() {
        let missed = facts.change_between(revision.key, revision.mzxid, reply.zxid).map(|(_, write)| write);
        if missed.is_some() || revision.mzxid > reply.zxid {
            let problem = "a reply does not show the state at its own zxid";
            return Err(Violation::new(Guarantee::SessionOrder, problem, missed.into_iter().chain([placed])));
        }
    }
    Ok(())
}

/// The final listing tells for sure which appends never happened. Nothing sent behind one may have.
fn check_no_gap(connection: &Connection, facts: &Facts) -> Result<(), Violation> {
    let is_absent = |op: &Op| matches!(op, Op::Append(value) if !facts.numbers.contains_key(value));
    let has_happened = |value| facts.zxids.contains_key(&value) || facts.numbers.contains_key(&value);
    let mut calls = connection.placed();
    let skipped = calls.find(|placed| facts.listing.is_some() && is_absent(&placed.call.op));
    match skipped.zip(calls.find(|placed| placed.call.op.value().is_some_and(has_happened))) {
        Some((skipped, later)) => {
            let problem = "a write never took effect, but one sent behind it did";
            Err(Violation::new(Guarantee::SessionOrder, problem, [skipped, later]))
        }
        None => Ok(()),
    }
}
