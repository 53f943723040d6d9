//! Starts Raft on a member's files, runs the tasks around it, and stops it.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use openraft::async_runtime::WatchReceiver;
use openraft::{Instant as _, RaftMetrics, SnapshotPolicy};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tracing::warn;
use zookery_peer::RaftNetwork;
use zookery_raft::{Membership, NodeId, Types};
use zookery_store::{OpenError, Store};
use zookery_tree::Tree;

use crate::ledger::Ledger;
use crate::machine::{FULL_DISK_RETRY, Machine};
use crate::seats::AddressBook;
use crate::shared::Shared;
use crate::{
    Error, Observer, barrier, compaction, forward, leadership, lobby, peer_port, pulse, reconfig, relist, seed,
    succession,
};

pub type Raft = openraft::Raft<Types, Machine>;

/// A member whose files are open and whose Raft is running.
pub struct Node {
    pub id: NodeId,
    pub shared: Arc<Shared>,
    pub store: Store,
    pub raft: Raft,
    /// On a leader: the sessions that members have reported since its timers last looked.
    pub contacts: Mutex<foldhash::HashSet<i64>>,
    /// Held while the leader surveys or changes the members.
    pub roster: tokio::sync::Mutex<()>,
    pub reconfig: tokio::sync::Mutex<()>,
    /// It stood alone, or was recovered, and has yet to seat the servers in its file.
    pub is_growing: AtomicBool,
}

impl Node {
    pub fn metrics<T>(&self, read: impl FnOnce(&RaftMetrics<Types>) -> T) -> T {
        read(&self.raft.metrics().borrow_watched())
    }

    pub fn is_only_voter(&self) -> bool {
        self.metrics(|metrics| metrics.membership_config.voter_ids().eq([self.id]))
    }

    /// On a leader: the members that have missed a heartbeat or two.
    pub fn silent_members(&self) -> BTreeSet<NodeId> {
        let patience = self.shared.config.leader_timeout / 2;
        self.metrics(|metrics| {
            let others = metrics.heartbeat.iter().flatten().filter(|(id, _)| **id != self.id);
            others.filter(|(_, at)| at.is_none_or(|at| at.elapsed() > patience)).map(|(&id, _)| id).collect()
        })
    }

    /// The newest in the log, which may not be committed yet.
    pub fn membership(&self) -> Membership {
        self.metrics(|metrics| metrics.membership_config.membership().clone())
    }
}

/// Breaks the cycle between `Shared` and `Node` however `run` ends, which also frees the directories.
struct Release(Arc<Shared>);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.outbox.restart(None);
        let _freed_outside_the_locks = (self.0.node.write().take(), self.0.store.write().take());
    }
}

pub async fn run(
    shared: Arc<Shared>,
    observer: Box<dyn Observer>,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let _release = Release(shared.clone());
    let mut tasks = JoinSet::new();
    let work = async {
        peer_port::check_exposure(&shared).await?;
        let node = {
            // Peers can ask about this member while it loads, waits to heal, or replays its log.
            tasks.spawn(peer_port::serve(shared.clone()));
            tokio::select! {
                biased;
                node = start(&shared, observer) => node?,
                Some(ended) = tasks.join_next() => return ended.map_err(Error::fatal)?,
            }
        };
        lobby::check_rivals(&node, false).await?;
        let store = node.store.clone();
        tasks.spawn(async move { Err(store.failed().await.into()) });
        tasks.spawn(leadership::track(node.clone()));
        tasks.spawn(leadership::lead_or_follow(node.clone()));
        tasks.spawn(pulse::keep(node.clone()));
        tasks.spawn(lobby::wait(node.clone()));
        tasks.spawn(forward::pump(node.clone()));
        tasks.spawn(barrier::drive(node.clone()));
        tasks.spawn(compaction::run(node.clone()));
        if shared.config.reload_members {
            tasks.spawn(relist::follow_file(shared.clone()));
        }
        tasks.spawn(reconfig::keep_files_current(node));
        tasks.join_next().await.expect("tasks are running").map_err(Error::fatal)?
    };
    let result = tokio::select! {
        biased;
        () = stop => Ok(()),
        result = work => result,
    };
    if let Some(node) = shared.node() {
        succession::hand_over(&node, None).await;
        tasks.abort_all();
        // All that was acknowledged is on disk already, so a disk that is full or hung need not be waited for.
        let close = async {
            node.raft.shutdown().await.ok();
            node.store.close().await
        };
        tokio::time::timeout(shared.config.leader_timeout, close).await.ok();
    }
    result
}

type Opened = (Store, (Ledger, Tree));

/// Opens the files and loads the snapshot, changing nothing if they are damaged.
pub async fn open(shared: &Shared) -> Result<Opened, Error> {
    let store = loop {
        match Store::open(&shared.store_options()) {
            Err(error) if error.is_full() => warn!("the start waits until space is freed: {error}"),
            opened => break opened?,
        }
        tokio::time::sleep(FULL_DISK_RETRY).await;
    };
    let mut identity = store.identity();
    match (identity.server, shared.config.my_id) {
        (Some(written), Some(myid)) if written != myid => {
            return Err(Error::WrongId { dir: shared.config.data_dir.clone(), written, myid });
        }
        // A server that has only ever stood alone may still take any id.
        (None, Some(myid)) if !shared.config.standalone => {
            identity.server = Some(myid);
            store.set_identity(identity).await?;
        }
        _ => {}
    }
    let snapshot = store.current_snapshot();
    match (Ledger::load(snapshot.as_ref()).await, snapshot) {
        (Err(error), Some(snapshot)) if error.kind() == io::ErrorKind::InvalidData => {
            Err(OpenError::Damaged { path: snapshot.path().to_owned(), why: error.to_string() }.into())
        }
        (state, _) => Ok((store, state?)),
    }
}

async fn open_to_serve(shared: &Shared) -> Result<Opened, Error> {
    let (store, state) = open(shared).await?;
    let heritage = seed::find(shared, &store).await?;
    *shared.heritage.lock() = heritage;
    Ok((store, state))
}

async fn start(shared: &Arc<Shared>, observer: Box<dyn Observer>) -> Result<Arc<Node>, Error> {
    let (store, state) = match open_to_serve(shared).await {
        Err(Error::Open(damage @ OpenError::Damaged { .. })) if !shared.config.standalone => {
            lobby::set_aside_when_healable(shared, damage).await?;
            open_to_serve(shared).await?
        }
        opened => opened?,
    };
    *shared.store.write() = Some(store.clone());
    let id = store.identity().node;
    let machine = Machine::new(shared.clone(), store.clone(), state, observer).await?;
    let network = RaftNetwork::new(Arc::new(AddressBook(shared.clone())));
    let raft = Raft::new(id, raft_config(shared)?, network, store.log(), machine).await.map_err(Error::fatal)?;
    // Its metrics are empty until it has answered something.
    raft.is_initialized().await.map_err(Error::fatal)?;
    let (contacts, roster, reconfig, is_growing) = Default::default();
    let node = Arc::new(Node { id, shared: shared.clone(), store, raft, contacts, roster, reconfig, is_growing });
    *shared.node.write() = Some(node.clone());
    Ok(node)
}

fn raft_config(shared: &Shared) -> Result<Arc<openraft::Config>, Error> {
    let leader_timeout = shared.config.leader_timeout.as_millis() as u64;
    let lease = leader_timeout * 2 / 3;
    let config = openraft::Config {
        heartbeat_interval: shared.heartbeat_interval().as_millis() as u64,
        // The maximum is also the leader's lease, and a leader that stalls past it falls silent. Followers would wait
        // for up to twice as long, so `leadership::lead_or_follow` starts the first election sooner.
        election_timeout_min: leader_timeout / 3,
        election_timeout_max: lease,
        enable_pre_vote: Some(true),
        // Or a leader that can send but not hear would keep the others from electing a new one.
        quorum_loss_probe_interval: Some(lease * 2),
        backoff: Some("10ms 20ms 40ms ...250ms".into()),
        // It would skip the pre-vote, so a former leader would depose its successor.
        enable_leader_restore: Some(false),
        // The store bounds a frame in bytes.
        max_payload_entries: 8192,
        // Dead links are found by pings; a large tree takes as long as it takes.
        install_snapshot_timeout: 24 * 3600 * 1000,
        // Compaction goes by bytes, which openraft does not count.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        // A follower whose disk lost acknowledged entries must not stop the leader.
        allow_log_reversion: Some(true),
        ..Default::default()
    };
    Ok(Arc::new(config.validate().map_err(Error::fatal)?))
}
