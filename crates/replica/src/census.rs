//! How all the members stand, and whether their trees agree.
//!
//! Under load no two members are ever seen at one zxid, so a checkpoint in the log tells each when to look.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};
use zookery_peer::Greeting;
use zookery_tree::{Command, Tree};
use zookery_wire::MemberReport;

use crate::lobby;
use crate::shared::Shared;

const DIGESTS_AT_ONCE: usize = 2;
const DIGESTS_KEPT: usize = 16;
const MAX_REST: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);
/// About ten times what a digest takes.
const PATIENCE_PER_NODE: Duration = Duration::from_micros(2);

pub struct Checkpoints {
    workers: Semaphore,
    /// With their tokens, newest first.
    digests: parking_lot::Mutex<VecDeque<(u64, u64)>>,
    last_comparison: tokio::sync::Mutex<Option<Comparison>>,
}

struct Comparison {
    began: Instant,
    ended: Instant,
    reports: Vec<MemberReport>,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Checkpoints {
            workers: Semaphore::new(DIGESTS_AT_ONCE),
            digests: Default::default(),
            last_comparison: Default::default(),
        }
    }
}

impl Checkpoints {
    pub fn digest(&self, token: u64) -> Option<u64> {
        self.digests.lock().iter().find(|(known, _)| *known == token).map(|(_, digest)| *digest)
    }
}

/// A member that is busy with other checkpoints lets it pass, as does one that is replaying old ones.
pub fn reach_checkpoint(shared: &Arc<Shared>, token: u64, tree: &Tree) {
    if !shared.is_serving() || shared.checkpoints.workers.forget_permits(1) == 0 {
        return;
    }
    let (view, member) = (tree.view(), shared.clone());
    shared.machinery.disk.spawn(Box::new(move || {
        let digest = view.digest();
        let mut digests = member.checkpoints.digests.lock();
        digests.truncate(DIGESTS_KEPT - 1);
        digests.push_front((token, digest));
        member.checkpoints.workers.add_permits(1);
    }));
}

pub async fn take(shared: &Shared, compare_trees: bool) -> Vec<MemberReport> {
    if !compare_trees {
        return gather(shared, false).await;
    }
    // Any client may ask. So all who wait share the next comparison, and the members rest between two.
    let asked = Instant::now();
    let mut last = shared.checkpoints.last_comparison.lock().await;
    if let Some(Comparison { began, ended, reports }) = &*last {
        if *began > asked {
            return reports.clone();
        }
        sleep_until(*ended + (*ended - *began).min(MAX_REST)).await;
    }
    let (began, reports) = (Instant::now(), gather(shared, true).await);
    last.insert(Comparison { began, ended: Instant::now(), reports }).reports.clone()
}

async fn gather(shared: &Shared, compare_trees: bool) -> Vec<MemberReport> {
    let checkpoint = compare_trees.then(rand::random).filter(|&token| {
        let mut command = Vec::new();
        Command::Checkpoint { token }.encode(&mut command);
        shared.outbox.push(0, [command.into()])
    });
    let nodes = shared.tree.read().node_count() as u32;
    let deadline = Instant::now() + shared.config.leader_timeout * 2 + PATIENCE_PER_NODE * nodes;
    let servers = lobby::seated_servers(shared);
    let greeting = Greeting { server: shared.server_id(), checkpoint, ..Greeting::default() };
    let mut pause = POLL;
    let survey = loop {
        let mut survey = lobby::greet(shared, &servers, &greeting).await;
        if servers.is_empty() {
            survey.insert(greeting.server, Ok(lobby::own_profile(shared, &greeting).await));
        }
        let is_awaited = lobby::profiles(&survey).any(|profile| profile.led && profile.digest.is_none());
        if checkpoint.is_none() || !is_awaited || Instant::now() > deadline {
            break survey;
        }
        sleep(pause).await;
        pause = (pause * 2).min(shared.retry_interval());
    };

    let mut digests: Vec<_> = lobby::profiles(&survey).filter_map(|profile| profile.digest).collect();
    digests.dedup();
    let reports = survey.into_iter().map(|(id, answer)| {
        let host = servers.iter().find(|server| server.id == id).map(|server| shared.address_of(server).host);
        let known = MemberReport { id: id as i64, host: host.unwrap_or_default(), ..MemberReport::default() };
        let Ok(profile) = answer else { return MemberReport { role: "unreachable".into(), ..known } };
        MemberReport {
            tree: digests.iter().position(|&digest| Some(digest) == profile.digest).map_or(0, |at| at as i32 + 1),
            role: if profile.role.is_empty() { "waiting".into() } else { profile.role },
            zxid: profile.applied as i64,
            connections: profile.connections as i32,
            version: profile.version,
            ..known
        }
    });
    reports.collect()
}
