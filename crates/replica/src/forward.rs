//! Gets the outbox's writes into the leader's log, whoever leads.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, FuturesOrdered, Stream, StreamExt};
use openraft::impls::ProgressResponder;
use tokio::time::{Instant, sleep};
use zookery_peer::{Proposal, Refusal};
use zookery_raft::{LeaderId, Origin, Write};
use zookery_tree::Command;

use crate::Error;
use crate::leadership::{self, Leader};
use crate::node::Node;
use crate::shared::Shared;

const FIRST_RETRY: Duration = Duration::from_millis(1);

pub async fn pump(node: Arc<Node>) -> Result<(), Error> {
    loop {
        node.shared.under_leader(|leader| keep_sending(&node, leader)).await;
    }
}

/// Each attempt starts again from the oldest write that is not applied.
async fn keep_sending(node: &Node, leader: Leader) {
    let shared = &node.shared;
    let mut pause = FIRST_RETRY;
    let mut patience = shared.config.leader_timeout * 2;
    loop {
        let started = Instant::now();
        tokio::select! {
            biased;
            () = send(node, &leader) => {}
            // Repeats add to the load that may be the cause, so they come ever more slowly.
            () = stall(shared, patience) => patience = (patience * 2).min(shared.config.leader_timeout * 32),
        }
        pause = if started.elapsed() > shared.config.leader_timeout { FIRST_RETRY } else { pause * 2 };
        pause = pause.min(shared.retry_interval());
        sleep(pause).await;
    }
}

async fn send(node: &Node, leader: &Leader) {
    let proposals = stream::unfold((node.shared.clone(), None), async |(shared, mut cursor)| {
        Some((shared.outbox.next_proposal(&mut cursor).await, (shared, cursor)))
    });
    if leader.id.node_id == node.id {
        propose(node, proposals).await.ok();
        return;
    }
    // The stream stays open while idle, so its end is the first news of a leader's death.
    let (peer, target) = node.shared.locate(leader.id.node_id, &leader.seat);
    peer.clone().forward(target, proposals).await;
    if peer.is_gone().await {
        leadership::replace_dead(node, leader.id).await;
    }
}

/// Returns when one write has been the oldest for `patience`.
async fn stall(shared: &Shared, patience: Duration) {
    loop {
        let oldest = shared.outbox.oldest();
        sleep(patience).await;
        if oldest.is_some() && oldest == shared.outbox.oldest() {
            return;
        }
    }
}

/// The leader's side: stamps the time on each write and logs it, until a batch is refused.
pub async fn propose(node: &Node, proposals: impl Stream<Item = Proposal>) -> Result<(), Refusal> {
    let mut proposals = pin!(proposals);
    let mut receipts = FuturesOrdered::new();
    loop {
        let proposal = tokio::select! {
            biased;
            Some(receipt) = receipts.next() => match receipt {
                Ok(Ok(_)) => continue,
                _ => return Err(Refusal::new("it does not lead with a quorum")),
            },
            proposal = proposals.next() => proposal,
        };
        let Some(Proposal { node: sender, boot, first_number, commands }) = proposal else { return Ok(()) };
        let (first, time) = (Origin { node: sender, boot, number: first_number }, (node.shared.machinery.wall_clock)());
        {
            let mut sizes = node.shared.gauges.proposal_bytes.lock();
            commands.iter().for_each(|command| sizes.record(command.len() as u64));
        }
        // openraft drops a refused batch silently unless something in it has a responder.
        let (responder, receipt) = ProgressResponder::complete_only();
        let mut responder = Some(responder);
        receipts.push_back(receipt);
        let writes = commands.into_iter().enumerate().map(|(count, command)| {
            (Write { origin: Some(first.skip(count as u64)), time, command }, responder.take())
        });
        node.raft.write_many(writes).await.map_err(Refusal::new)?;
    }
}

/// Logs the leader's own decisions, but only in the term that made them. They may be lost without a word.
pub async fn decree(node: &Node, term: LeaderId, commands: Vec<Command<'_>>) {
    let time = (node.shared.machinery.wall_clock)();
    let writes = commands.iter().map(|command| {
        let mut encoded = Vec::new();
        command.encode(&mut encoded);
        (Write { origin: None, time, command: encoded.into() }, None)
    });
    if !commands.is_empty() {
        node.raft.write_many(writes).with_leader(term).await.ok();
    }
}
