//! The regular round of all connections: reports who is alive, and closes those that must go.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

use crate::connection::{Connection, Grant, Phase, State};
use crate::{Hub, limits};

impl Hub {
    /// Whether read-only clients are served. Not while a member that has just started looks for the others.
    pub fn is_read_only(&self) -> bool {
        self.config.read_only_mode
            && self.started.elapsed() > self.config.leader_timeout * 2
            && self.replica.has_tree()
            && !self.replica.is_serving()
    }
}

/// A session of this many times `leaderTimeout` can afford slow rounds and slow reports, and then a failover.
const CALM_TIMEOUTS: u32 = 6;
const LONGEST_PAUSE: Duration = Duration::from_millis(450);

pub async fn run(hub: Arc<Hub>) {
    let brief = (hub.config.min_session_timeout / 12).clamp(Duration::from_millis(5), Duration::from_millis(100));
    let long = (hub.config.leader_timeout / 2).clamp(brief, LONGEST_PAUSE);
    loop {
        let connections = hub.registry.lock().all();
        let (is_empty, is_calm) = (connections.is_empty(), inspect(&hub, &connections));
        drop(connections);
        if is_empty {
            hub.arrival.notified().await;
        } else if is_calm && timeout(long, hub.arrival.notified()).await.is_err() {
            continue;
        }
        sleep(brief).await;
    }
}

/// Returns whether all is calm: nothing is under way, and no session is anywhere near its end.
fn inspect(hub: &Hub, connections: &[Arc<Connection>]) -> bool {
    let (now, confirmed_at, is_serving) = (Instant::now(), hub.replica.confirmed_at(), hub.replica.is_serving());
    let (mut alive, mut has_sessions, mut cut_off, mut buffered) = (Vec::new(), false, 0, 0);
    let mut is_calm = confirmed_at.is_some_and(|at| now - at < hub.config.leader_timeout);
    for connection in connections {
        let mut state = connection.state.lock();
        buffered += state.buffered_bytes();
        // By the contact before this round's, since that is what the leader's timer runs from.
        is_calm &= state.is_open()
            && state.grant.is_some_and(|Grant { timeout, .. }| {
                timeout >= hub.config.leader_timeout * CALM_TIMEOUTS && now - state.heard_at < timeout / 2
            });
        if std::mem::take(&mut state.is_heard) || state.is_waiting_for_us() {
            state.heard_at = now;
        }
        // While we are not reading a client's pings, its silence proves nothing.
        let is_unread = state.input_bytes > 0 && !state.can_take_more();
        if state.heard_at == now || is_unread {
            alive.extend(state.holder().map(|holder| holder.session));
        }
        match (state.phase, state.grant) {
            // The answer to a word can be long, so it has time for as long as it is being read.
            (Phase::Closing { .. }, None) if state.unsent_bytes() != state.answer_bytes => {
                (state.phase, state.answer_bytes) = (Phase::Closing { since: now }, state.unsent_bytes());
            }
            (Phase::Closing { since }, _) if now - since > limits::FAREWELL_TIME => state.abort(),
            // It hears of the close, and then has a whole timeout in which to resume.
            (Phase::Open, Some(grant)) if is_unread && now - state.heard_at > grant.timeout => {
                warn!("closing the connection from {}: it does not read its replies", connection.from);
                state.abort();
            }
            (Phase::Open, Some(grant))
                if state.is_read_only && (is_serving || now - state.heard_at > grant.timeout) =>
            {
                state.finish();
            }
            (Phase::Open, Some(grant)) if !state.is_read_only => {
                has_sessions = true;
                // The client pings every third of its timeout, so the leader's timer has at least two thirds
                // left at our last confirmation. This way it hears of trouble well before it loses a lock.
                if now - confirmed_at.map_or(grant.asked_at, |at| at.max(grant.asked_at)) > grant.timeout / 3 {
                    cut_off += 1;
                    state.finish();
                }
            }
            _ => {}
        }
    }
    is_calm &= buffered == 0;
    if is_calm {
        hub.replica.note_contact(alive);
    } else if has_sessions {
        hub.replica.report_contact(alive);
    }
    if cut_off > 0 {
        warn!("closed {cut_off} connections, so that their clients find a member that is in touch with a quorum");
    }
    if buffered > limits::ALL_BUFFER_BYTES {
        shed(connections, buffered);
    }
    is_calm
}

fn shed(connections: &[Arc<Connection>], mut buffered: usize) {
    let mut by_size: Vec<_> = connections.iter().map(|it| (State::buffered_bytes(&it.state.lock()), it)).collect();
    by_size.sort_by_key(|(bytes, _)| *bytes);
    while buffered > limits::ALL_BUFFER_BYTES
        && let Some((bytes, connection)) = by_size.pop()
    {
        warn!("closing the connection from {}: buffers are full, and it holds {bytes} bytes", connection.from);
        connection.state.lock().abort();
        buffered = buffered.saturating_sub(bytes);
    }
}
