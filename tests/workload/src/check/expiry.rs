//! No session expires within its timeout of a handshake, or while its client is being answered in time.

use std::time::Duration;

use super::{Guarantee, Violation};
use crate::history::{Call, Connection, History};

pub fn check(history: &History) -> Result<(), Violation> {
    for (session, told) in &history.expiries {
        let last = history.connections.iter().rfind(|it| it.session == *session && it.dialed < *told);
        let Some(connection) = last else {
            let evidence = [format!("session {session:#x} at {told}")];
            return Err(Violation::new(Guarantee::SessionLifetime, "a session that never opened expired", evidence));
        };
        let reason = match last_steady_call(connection) {
            // A member that is cut off may answer for a third of the timeout, and its last report of a
            // steady client may be half a timeout older still. That leaves a sixth.
            Some(call) if told.time < call.sent.time + connection.timeout / 6 => call.to_string(),
            _ if told.time < connection.dialed.time + connection.timeout => format!("{} dialed", connection.dialed),
            _ => continue,
        };
        let problem = format!("a session with a timeout of {:?} had expired early, by {told}", connection.timeout);
        return Err(Violation::new(Guarantee::SessionLifetime, problem, [format!("{connection}: {reason}")]));
    }
    Ok(())
}

/// The last call that ends a whole timeout in which neither side kept the other waiting.
fn last_steady_call(connection: &Connection) -> Option<&Call> {
    let (mut previous, mut steady_from, mut last) = (connection.dialed.time, Duration::ZERO, None);
    for call in &connection.calls {
        let Some(reply) = &call.reply else { break };
        if reply.at.time > previous + connection.timeout / 2 {
            steady_from = reply.at.time + connection.timeout;
        } else if call.sent.time >= steady_from {
            last = Some(call);
        }
        previous = call.sent.time;
    }
    last
}
