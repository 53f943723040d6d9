//! The client port: handshake, reply order, watches, authentication and four-letter words.
//!
//! Replies and notifications enter a connection's one output queue while the tree is locked, which gives
//! ZooKeeper's ordering. Applying a write never waits for a client, and whatever a client sends costs at
//! most its own connection. Nothing here knows of Raft or gRPC.
//!
//! Locks are taken in this order: the tree or the baseline, the registry, a connection, then a shard of the watches.

mod audit;
mod auth;
mod connection;
mod driver;
mod feed;
mod handshake;
mod history;
mod housekeeping;
mod limits;
mod lone;
mod observer;
mod output;
mod reads;
mod registry;
pub mod report;
mod requests;
mod share;
mod socket;
mod traffic;
mod visitor;
mod watches;
mod words;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;
use tokio::time::Instant;
use zookery_config::Config;
use zookery_replica::{Observer, Replica};

pub use visitor::{Visitor, WriteError};

/// Tools parse this, and decide by its first part what the server can do.
pub const VERSION: &str = concat!("3.9.4-zookery-", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Frontend(Arc<Hub>);

/// A client's link, once any TLS handshake is done.
pub struct Opened<L> {
    pub link: L,
    pub is_secure: bool,
    /// Of the client's trusted certificate, as RFC 2253 writes it.
    pub subject: Option<String>,
}

impl<L> Opened<L> {
    pub fn plain(link: L) -> Opened<L> {
        Opened { link, is_secure: false, subject: None }
    }
}

/// What all connections share.
struct Hub {
    config: Arc<Config>,
    replica: Replica,
    registry: Mutex<registry::Registry>,
    watches: watches::Watches,
    gate: auth::Gate,
    history: Mutex<history::History>,
    /// Wakes the followers of the change feed.
    changed: Notify,
    listings: Semaphore,
    /// Monitoring's long walks take turns.
    surveys: Semaphore,
    latencies: traffic::Latencies,
    /// The totals at the last reset. It is held while they are summed or moved.
    baseline: Mutex<traffic::Traffic>,
    started: Instant,
    /// Wakes housekeeping, which sleeps while there are no connections.
    arrival: Notify,
}

impl Frontend {
    /// The error says which setting for authentication is wrong.
    pub fn new(config: Arc<Config>, replica: Replica) -> Result<Frontend, String> {
        Ok(Frontend(Arc::new(Hub {
            registry: Mutex::new(registry::Registry::new(&config)),
            watches: Default::default(),
            gate: auth::Gate::new(&config)?,
            history: Mutex::new(history::History::new(config.change_history_bytes, 0)),
            changed: Notify::new(),
            listings: Semaphore::new(limits::LISTINGS_AT_ONCE),
            surveys: Semaphore::new(1),
            latencies: Default::default(),
            baseline: Default::default(),
            arrival: Notify::new(),
            started: Instant::now(),
            config,
            replica,
        })))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn replica(&self) -> &Replica {
        &self.0.replica
    }

    /// What the replica must be run with.
    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(observer::Messenger::new(self.0.clone()))
    }

    /// Serves each client that arrives. Dropping the future closes them all.
    ///
    /// A client's TLS handshake starts only once it is within the limits on connections.
    pub async fn serve<L, F>(&self, mut clients: impl Stream<Item = (F, SocketAddr)> + Unpin)
    where
        F: Future<Output = io::Result<Opened<L>>> + Send + 'static,
        L: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let mut tasks = JoinSet::new();
        tasks.spawn(housekeeping::run(self.0.clone()));
        loop {
            let (opening, from) = tokio::select! {
                biased;
                Some(_) = tasks.join_next() => continue,
                Some(client) = clients.next() => client,
            };
            let from = SocketAddr::new(from.ip().to_canonical(), from.port());
            if let Some(connection) = self.0.admit(from, tasks.len()) {
                tasks.spawn(driver::run(self.0.clone(), connection, opening));
            }
        }
    }
}
