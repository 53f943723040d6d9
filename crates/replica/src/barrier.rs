//! The round trip to a leader that proves it has a quorum.
//!
//! One call serves `sync`, carries sessions' contact, and shows that this member may go on serving.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use openraft::raft::linearizable_read::LinearizerOption;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep};
use zookery_peer::{BarrierLine, BarrierRequest, Refusal};

use crate::leadership::Leader;
use crate::node::Node;
use crate::{Error, seats};

const MAX_UNAPPLIED_PROOFS: usize = 1024;

#[derive(Default)]
pub struct Barrier {
    state: Mutex<State>,
    wanted: Notify,
}

#[derive(Default)]
struct State {
    /// Those who arrived since the last call was sent.
    waiters: Vec<oneshot::Sender<u64>>,
    sessions: foldhash::HashSet<i64>,
    /// When each good call was sent, and the index that must be applied before it counts.
    proofs: VecDeque<(Instant, u64)>,
    confirmed_at: Option<Instant>,
}

impl Barrier {
    /// An index at or after every write that was committed before the call.
    pub async fn commit_index(&self) -> u64 {
        let (sender, receiver) = oneshot::channel();
        self.state.lock().waiters.push(sender);
        self.hasten();
        match receiver.await {
            Ok(index) => index,
            Err(_member_stopped) => std::future::pending().await,
        }
    }

    /// The next call carries these.
    pub fn note(&self, sessions: impl IntoIterator<Item = i64>) {
        self.state.lock().sessions.extend(sessions);
    }

    pub fn hasten(&self) {
        self.wanted.notify_one();
    }

    pub fn confirmed_at(&self, applied: u64) -> Option<Instant> {
        let mut state = self.state.lock();
        state.count_proofs(applied);
        state.confirmed_at
    }
}

impl State {
    fn count_proofs(&mut self, applied: u64) {
        while let Some((sent, _)) = self.proofs.pop_front_if(|(_, index)| *index <= applied) {
            self.confirmed_at = Some(sent);
        }
    }
}

pub async fn drive(node: Arc<Node>) -> Result<(), Error> {
    let (shared, barrier) = (&node.shared, &node.shared.barrier);
    let (mut pause, mut is_idle) = (Duration::ZERO, false);
    let (mut line, mut line_leader) = (BarrierLine::default(), None);
    loop {
        let (mut waiters, mut sessions, mut sent) = (Vec::new(), Vec::new(), Instant::now());
        let attempt = shared.under_leader(|leader| {
            let mut state = barrier.state.lock();
            (waiters, sessions) = (std::mem::take(&mut state.waiters), state.sessions.drain().collect());
            sent = Instant::now();
            if line_leader.replace(leader.clone()).as_ref() != Some(&leader) {
                line = BarrierLine::default();
            }
            call(&node, leader, &mut line, BarrierRequest { sessions: sessions.clone(), leisurely: is_idle })
        });
        // A call that nobody asked for gives way to one that somebody did.
        let index = tokio::select! {
            biased;
            index = attempt => index.flatten(),
            () = barrier.wanted.notified(), if is_idle => None,
        };
        // A member that is still joining, or has been removed, must not serve.
        let is_seated = node.metrics(|it| seats::is_settled(it.committed_membership_config.membership(), node.id));
        match index {
            Some(index) => {
                waiters.into_iter().for_each(|waiter| _ = waiter.send(index));
                let mut state = barrier.state.lock();
                if is_seated && state.proofs.len() < MAX_UNAPPLIED_PROOFS {
                    state.proofs.push_back((sent, index));
                }
            }
            None => {
                let mut state = barrier.state.lock();
                state.waiters.extend(waiters.into_iter().filter(|waiter| !waiter.is_closed()));
                state.sessions.extend(sessions);
            }
        }
        barrier.state.lock().count_proofs(*shared.applied.borrow());
        if index.is_some() && is_seated {
            pause = Duration::ZERO;
            is_idle = tokio::select! {
                biased;
                () = barrier.wanted.notified() => false,
                () = shared.pulse.between(shared.config.leader_timeout / 6, shared.config.leader_timeout / 2) => true,
            };
        } else if !std::mem::take(&mut is_idle) {
            pause = (pause + Duration::from_millis(1)).min(shared.retry_interval());
            sleep(pause).await;
        }
    }
}

async fn call(node: &Node, leader: Leader, line: &mut BarrierLine, request: BarrierRequest) -> Option<u64> {
    if leader.id.node_id == node.id {
        return confirm(node, request).await.ok();
    }
    let (peer, target) = node.shared.locate(leader.id.node_id, &leader.seat);
    peer.barrier(target, line, request).await.ok()
}

/// The leader's side. It notes the contact first, so any later leader starts its timers later still.
pub async fn confirm(node: &Node, request: BarrierRequest) -> Result<u64, Refusal> {
    if node.raft.is_leader() {
        node.contacts.lock().extend(request.sessions);
    }
    let _counted = node.shared.gauges.barriers.clone();
    // No earlier answer counts, so no lease is trusted.
    let proof = LinearizerOption::new(Some(Duration::ZERO), !request.leisurely);
    let linearizer = node.raft.get_read_linearizer(proof).await.map_err(Refusal::new)?;
    Ok(linearizer.read_log_id().index())
}
