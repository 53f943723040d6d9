//! Lets regular chores share the wake-up of a heartbeat.
//!
//! Waking an idle process costs more than any of them does, so timers of their own would multiply its idle load.

use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::Error;
use crate::node::Node;

/// A busy member hears from the others all the time.
const LEAST_SPACING: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Pulse(Notify);

impl Pulse {
    pub async fn next(&self) {
        self.0.notified().await;
    }

    /// Returns at the first beat after `least`, or after `most` if there is none.
    pub async fn between(&self, least: Duration, most: Duration) {
        let due = Instant::now() + least;
        let beat = async {
            while Instant::now() < due {
                self.next().await;
            }
        };
        timeout(most, beat).await.ok();
    }
}

/// Beats when a leader has heard from a quorum, or a follower from its leader.
pub async fn keep(node: Arc<Node>) -> Result<(), Error> {
    let (mut updates, mut last) = (node.raft.metrics(), None);
    while updates.changed().await.is_ok() {
        let heard_at = node.metrics(|it| it.last_quorum_acked.or(it.last_leader_contact)).map(|at| at.into_inner());
        if heard_at > last.map(|last| last + LEAST_SPACING) {
            last = heard_at;
            node.shared.pulse.0.notify_waiters();
        }
    }
    // `leadership::track` says why Raft has ended.
    std::future::pending().await
}
