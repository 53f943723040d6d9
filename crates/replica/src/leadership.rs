//! Who leads, what a leader does besides replicating, and how leadership moves quickly.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::raft::TransferLeaderRequest;
use tokio::time::{Instant, sleep, timeout};
use tracing::info;
use zookery_peer::Greeting;
use zookery_raft::{LeaderId, NodeId, Seat, Vote};

use crate::node::Node;
use crate::shared::Shared;
use crate::status::Gauges;
use crate::{Error, Role, expiry, reaper, roster, seats};

/// Node ids are random and never 0.
pub const NOBODY: NodeId = 0;

/// Long enough for one candidate to win on a local network before the next one tries.
pub const CANDIDATE_STAGGER: Duration = Duration::from_millis(10);

/// How long a start waits to hear whether the last leader still leads.
const START_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leader {
    pub id: LeaderId,
    pub seat: Seat,
}

impl Shared {
    /// Waits for a leader, and runs `work` for as long as that one leads from the same seat.
    pub async fn under_leader<F: Future>(&self, work: impl FnOnce(Leader) -> F) -> Option<F::Output> {
        let mut leaders = self.leader.subscribe();
        let leader = leaders.wait_for(Option::is_some).await.ok()?.clone()?;
        let known = leader.clone();
        let replaced = async { leaders.wait_for(|now| now.as_ref() != Some(&known)).await.map(drop) };
        tokio::select! {
            biased;
            _ = replaced => None,
            output = work(leader) => Some(output),
        }
    }
}

/// Keeps `Shared::leader` current. Ends when Raft does, with the reason.
pub async fn track(node: Arc<Node>) -> Result<(), Error> {
    let mut updates = node.raft.server_metrics();
    let (mut known, mut search) = (None, Search::default());
    // openraft starts by trusting the last leader that it knew, but all members may have been down.
    let last_vote = node.raft.with_raft_state(|state| *state.vote_ref()).await.map_err(Error::fatal)?;
    if last_vote.committed && !still_leads(&node, last_vote.leader_id.node_id).await {
        replace_dead(&node, last_vote.leader_id).await;
    }
    loop {
        let (vote, leading, membership) = {
            let now = updates.borrow_watched();
            (now.vote, now.current_leader, now.membership_config.clone())
        };
        // Every append wakes this task.
        let state = Some((vote, leading, *membership.log_id()));
        if std::mem::replace(&mut known, state) != state {
            let seat = leading.and_then(|leading| membership.get_node(&leading).cloned());
            let leader = seat.map(|seat| Leader { id: vote.leader_id, seat });
            search.note(&node.shared.gauges, leader.as_ref().map(|leader| leader.id));
            publish(&node, leader);
        }
        if updates.changed().await.is_err() {
            let stopped = node.raft.is_initialized().await.err();
            return Err(Error::fatal(stopped.map_or("Raft has ended".into(), |why| why.to_string())));
        }
    }
}

async fn still_leads(node: &Node, leader: NodeId) -> bool {
    let Some(seat) = node.membership().get_node(&leader).filter(|_| leader != node.id).cloned() else { return false };
    let (peer, _) = node.shared.locate(leader, &seat);
    let answer =
        timeout(START_PATIENCE, peer.hello(Greeting { server: node.shared.server_id(), ..Greeting::default() }));
    matches!(answer.await, Ok(Ok(profile)) if profile.node == leader && profile.role == Role::Leader.name())
}

/// Counts and times the spells without a leader.
#[derive(Default)]
struct Search {
    leader: Option<LeaderId>,
    since: Option<Instant>,
}

impl Search {
    fn note(&mut self, gauges: &Gauges, leader: Option<LeaderId>) {
        if leader.is_some() && leader == self.leader {
            return;
        }
        // A member may hear of the next leader before it misses the last.
        gauges.searches.fetch_add(self.since.is_none().into(), Relaxed);
        let since = self.since.take().unwrap_or_else(Instant::now);
        match leader {
            Some(_) => gauges.elections.record(since.elapsed(), 1),
            None => self.since = Some(since),
        }
        self.leader = leader;
    }
}

fn publish(node: &Node, leader: Option<Leader>) {
    let earlier = node.shared.leader.send_replace(leader.clone());
    let Some(leader) = leader.filter(|leader| earlier.is_none_or(|earlier| earlier.id != leader.id)) else { return };
    let term = leader.id.term;
    match seats::server_of(&leader.seat) {
        None if leader.id.node_id == node.id && node.shared.config.standalone => info!("running standalone"),
        _ if leader.id.node_id == node.id => info!("leading the ensemble, in term {term}"),
        Some(server) => info!("following server {}, in term {term}", server.id),
        None => info!("following the server that stood alone, in term {term}"),
    }
}

/// Runs the leader's duties in each term that this member leads. Nothing carries over between terms.
pub async fn lead_or_follow(node: Arc<Node>) -> Result<(), Error> {
    loop {
        let duties = async |leader: Leader| {
            if leader.id.node_id == node.id {
                *node.shared.gauges.leading_since.lock() = Some(Instant::now());
                tokio::join!(expiry::run(&node, leader.id), reaper::run(&node, leader.id), roster::run(&node));
            }
            replace_when_silent(&node, leader.id).await
        };
        node.shared.under_leader(duties).await;
    }
}

async fn replace_when_silent(node: &Node, leader: LeaderId) {
    // Every follower's lease has ended by then.
    let patience = node.shared.config.leader_timeout * 5 / 6;
    loop {
        while timeout(patience, node.shared.pulse.next()).await.is_ok() {}
        campaign(node, leader).await;
        // Any further elections are openraft's.
        node.shared.pulse.next().await;
    }
}

/// Tries once to replace a leader whose process seems to be gone, without waiting out its lease.
/// If it is alive after all, the others refuse the pre-vote, but this member has no lease until the next term.
pub async fn replace_dead(node: &Node, leader: LeaderId) {
    let vote = Vote { leader_id: leader, committed: true };
    // A transfer to nobody only ends the lease here. Naming ourselves would skip the pre-vote.
    node.raft.handle_transfer_leader(TransferLeaderRequest::new(vote, NOBODY, None)).await.ok();
    campaign(node, leader).await;
}

async fn campaign(node: &Node, leader: LeaderId) {
    // The highest node id wins a tie, so it goes first.
    let rank = node.membership().voter_ids().filter(|&other| other > node.id && other != leader.node_id).count();
    sleep(Duration::from_millis(1) + CANDIDATE_STAGGER * rank as u32).await;
    // Having voted for an earlier candidate, it would now depose that one in the next term.
    if node.raft.with_raft_state(move |state| state.vote_ref().leader_id == leader).await.unwrap_or(false) {
        node.raft.trigger().elect(true).await.ok();
    }
}
