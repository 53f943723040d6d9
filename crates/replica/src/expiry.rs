//! The leader's session timers.
//!
//! They run on a clock that advances only while a quorum answers the leader promptly. So an outage, a
//! stall of the leader itself and a jump of the wall clock all count against nobody.

use std::time::Duration;

use openraft::Instant as _;
use tokio::time::{Instant, sleep};
use tracing::info;
use zookery_raft::LeaderId;
use zookery_tree::{Command, Holder, Session};

use crate::forward;
use crate::node::Node;

const TICK: Duration = Duration::from_millis(100);
/// Members report contact in batches, so news of it can be this late.
const REPORT_DELAY: Duration = Duration::from_millis(200);
const REPEAT_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(node: &Node, term: LeaderId) {
    let shared = &node.shared;
    let mut timers = Timers::new(shared.heartbeat_interval() * 2 + TICK, shared.config.leader_timeout + TICK);
    loop {
        sleep(TICK).await;
        let answered_at = node.metrics(|metrics| match metrics.membership_config.voter_ids().eq([node.id]) {
            true => Some(Instant::now()),
            false => metrics.last_quorum_acked.map(|at| Instant::now() - at.elapsed()),
        });
        let Some(answered_at) = answered_at else { continue };
        let expired = {
            let tree = shared.tree.read();
            timers.tick(Instant::now(), answered_at, node.contacts.lock().drain(), tree.sessions())
        };
        forward::decree(node, term, expired.into_iter().map(Command::Close).collect()).await;
    }
}

struct Timers {
    /// A longer gap between a quorum's answers is a stall, and is not counted.
    stall: Duration,
    /// After a longer gap clients may have lost their connections, so all get a full timeout again.
    outage: Duration,
    answered_at: Option<Instant>,
    clock: Duration,
    ticks: u64,
    by_session: foldhash::HashMap<i64, Timer>,
}

struct Timer {
    holder: Holder,
    heard: Duration,
    /// When its expiry was last proposed. The decision stands, since that entry may be in the log.
    expired: Option<Duration>,
    seen_at_tick: u64,
}

impl Timers {
    fn new(stall: Duration, outage: Duration) -> Timers {
        Timers { stall, outage, answered_at: None, clock: Duration::ZERO, ticks: 0, by_session: Default::default() }
    }

    /// Returns the sessions whose expiry should be proposed now.
    fn tick<'a>(
        &mut self,
        now: Instant,
        answered_at: Instant,
        contacts: impl Iterator<Item = i64>,
        sessions: impl ExactSizeIterator<Item = &'a Session>,
    ) -> Vec<Holder> {
        let gap = self.answered_at.replace(answered_at).map_or(Duration::ZERO, |earlier| answered_at - earlier);
        if gap <= self.stall {
            self.clock += gap;
        } else if gap > self.outage {
            self.by_session.retain(|_, timer| timer.expired.is_some());
        }
        // The clock trails real time by the age of the last answer, and may yet make that up.
        let present = self.clock + (now - answered_at).min(self.stall);
        for session in contacts {
            self.by_session.entry(session).and_modify(|timer| timer.heard = present);
        }

        self.ticks += 1;
        let (mut due, count) = (Vec::new(), sessions.len());
        for &Session { holder, timeout_ms, .. } in sessions {
            let fresh = || Timer { holder, heard: present, expired: None, seen_at_tick: 0 };
            let timer = self.by_session.entry(holder.session).or_insert_with(fresh);
            if timer.holder != holder {
                *timer = fresh();
            }
            timer.seen_at_tick = self.ticks;
            let deadline = timer.heard + Duration::from_millis(timeout_ms as u64) + REPORT_DELAY;
            if self.clock > timer.expired.map_or(deadline, |proposed| proposed + REPEAT_INTERVAL) {
                if timer.expired.replace(self.clock).is_none() {
                    info!("session {:#x} expired after {timeout_ms} ms of silence", holder.session);
                }
                due.push(holder);
            }
        }
        if self.by_session.len() > count {
            self.by_session.retain(|_, timer| timer.seen_at_tick == self.ticks);
        }
        due
    }
}
