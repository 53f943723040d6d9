//! What exists for a member's whole life, even before its files are open.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use zookery_config::{Config, Server};
use zookery_peer::{Network, Peers};
use zookery_store::Store;
use zookery_tree::Tree;

use crate::barrier::Barrier;
use crate::census::Checkpoints;
use crate::inquiry::Desk;
use crate::leadership::Leader;
use crate::node::Node;
use crate::outbox::Outbox;
use crate::peer_port::PeerPorts;
use crate::pulse::Pulse;
use crate::seed::Heritage;
use crate::status::Gauges;
use crate::{Error, Machinery, Published, peer_auth};

const USUAL_HEARTBEAT: Duration = Duration::from_millis(200);

pub struct Shared {
    pub config: Arc<Config>,
    /// The servers that this member wants in the ensemble: those of `config`, or of the file as it is now.
    pub listed: RwLock<Vec<Server>>,
    pub machinery: Machinery,
    /// The machinery's network, under TLS if there is a secret.
    pub peer_network: Arc<dyn Network>,
    pub peers: Peers,
    pub peer_ports: PeerPorts,
    /// Tells this process from any other that has a copy of its files.
    pub instance: u64,

    pub tree: RwLock<Tree>,
    pub applied: watch::Sender<u64>,
    pub published: watch::Sender<Published>,
    pub leader: watch::Sender<Option<Leader>>,
    pub outbox: Outbox,
    pub barrier: Barrier,
    pub pulse: Pulse,
    pub gauges: Gauges,
    pub checkpoints: Checkpoints,
    pub desk: Desk,
    /// Only to tell the other members.
    pub connections: AtomicU32,

    pub heritage: Mutex<Heritage>,
    pub is_damaged: AtomicBool,
    /// Absent while the files are loaded, or are damaged.
    pub store: RwLock<Option<Store>>,
    /// Absent until the tree is loaded.
    pub node: RwLock<Option<Arc<Node>>>,
    /// Held while the member decides which ensemble it belongs to.
    pub allegiance: tokio::sync::Mutex<()>,
    /// A member that wants in has called, or the list of servers has changed.
    pub knock: Notify,
}

impl Shared {
    pub fn new(config: Arc<Config>, machinery: Machinery) -> Result<Shared, Error> {
        let peer_network = peer_auth::protect(machinery.network.clone(), &config)?;
        Ok(Shared {
            peers: Peers::new(peer_network.clone(), config.leader_timeout),
            peer_network,
            peer_ports: PeerPorts::default(),
            listed: RwLock::new(config.servers.clone()),
            config,
            machinery,
            instance: rand::random(),
            tree: RwLock::default(),
            applied: watch::Sender::new(0),
            published: watch::Sender::default(),
            leader: watch::Sender::new(None),
            outbox: Outbox::default(),
            barrier: Barrier::default(),
            pulse: Pulse::default(),
            gauges: Gauges::default(),
            checkpoints: Checkpoints::default(),
            desk: Desk::default(),
            connections: AtomicU32::new(0),
            heritage: Mutex::default(),
            is_damaged: AtomicBool::new(false),
            store: RwLock::default(),
            node: RwLock::default(),
            allegiance: Default::default(),
            knock: Notify::new(),
        })
    }

    pub fn store(&self) -> Option<Store> {
        self.store.read().clone()
    }

    pub fn node(&self) -> Option<Arc<Node>> {
        self.node.read().clone()
    }

    /// A standalone server needs no myid. It keeps the id that it had in an ensemble, if any.
    pub fn server_id(&self) -> u64 {
        self.config.my_id.or_else(|| self.store()?.identity().server).unwrap_or(1)
    }

    pub fn store_options(&self) -> zookery_store::Options {
        store_options(&self.config, &self.machinery)
    }

    /// At least three fit in a leader's lease.
    pub fn heartbeat_interval(&self) -> Duration {
        USUAL_HEARTBEAT.clamp(self.config.leader_timeout / 9, self.config.leader_timeout * 2 / 9)
    }

    /// The pause between two tries at something that is holding up service.
    pub fn retry_interval(&self) -> Duration {
        self.config.leader_timeout / 9
    }

    /// Waits until the entry at `index` is applied.
    pub async fn reach(&self, index: u64) {
        self.applied.subscribe().wait_for(|&applied| applied >= index).await.expect("we hold the sender");
    }

    pub fn confirmed_at(&self) -> Option<Instant> {
        self.barrier.confirmed_at(*self.applied.borrow())
    }

    pub fn is_serving(&self) -> bool {
        self.confirmed_at().is_some_and(|at| at.elapsed() < self.config.leader_timeout * 2)
    }
}

pub fn store_options(config: &Config, machinery: &Machinery) -> zookery_store::Options {
    zookery_store::Options {
        disk: machinery.disk.clone(),
        data_dir: config.data_dir.clone(),
        log_dir: config.data_log_dir.clone(),
        segment_bytes: (config.snapshot_log_bytes / 2).min(32 << 20),
        cache_bytes: 8 << 20,
    }
}
