//! No two clients have reason to believe at once that they hold the lock.
//!
//! A client believes it from the reply to its create until it sends the delete or loses its connection.
//! Silence is no reason to believe, since a stalled member can close nothing: belief also lapses a third of
//! the timeout after the last request that was answered in that time.

use std::time::Duration;

use super::{Guarantee, Violation};
use crate::history::{Connection, History, Op, Placed};

struct Hold<'a> {
    from: Duration,
    until: Duration,
    taken: Placed<'a>,
}

pub fn check(history: &History) -> Result<(), Violation> {
    let mut holds: Vec<_> = history.connections.iter().flat_map(holds).filter(|hold| hold.from < hold.until).collect();
    holds.sort_by_key(|hold| hold.from);
    match holds.windows(2).find(|pair| pair[1].from < pair[0].until) {
        Some(pair) => {
            let evidence = pair.iter().map(|hold| format!("{}, held until {:.4?}", hold.taken, hold.until));
            Err(Violation::new(Guarantee::MutualExclusion, "the lock had two holders", evidence))
        }
        None => Ok(()),
    }
}

fn holds(connection: &Connection) -> impl Iterator<Item = Hold<'_>> {
    connection.placed().enumerate().filter_map(|(index, taken)| {
        let granted = taken.call.reply.as_ref().filter(|_| taken.call.op == Op::Lock && taken.call.has_succeeded())?;
        let trust = connection.timeout / 3;
        let mut until = taken.call.sent.time + trust;
        for call in &connection.calls[index + 1..] {
            if call.op == Op::Unlock {
                until = until.min(call.sent.time);
                break;
            }
            if call.reply.as_ref().is_some_and(|reply| reply.at.time <= until) {
                until = call.sent.time + trust;
            }
        }
        let until = connection.closed.map_or(until, |closed| until.min(closed.time));
        Some(Hold { from: granted.at.time, until, taken })
    })
}
