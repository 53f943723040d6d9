//! The client port: handshake, reply order, watches, authentication and four-letter words.
//!
//! Replies and notifications enter a connection's one output queue while the tree is locked, which gives
//! ZooKeeper's ordering. Applying a write never waits for a client, and whatever a client sends costs at
//! most its own connection. Nothing here knows of Raft or gRPC.
//!
//! Locks are taken in this order: the tree, the registry, a connection, then a shard of the watches.

mod auth;
mod connection;
mod driver;
mod handshake;
mod housekeeping;
mod limits;
mod observer;
mod output;
mod reads;
mod registry;
mod requests;
mod socket;
mod traffic;
mod watches;
mod words;

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::warn;
use zookery_config::Config;
use zookery_replica::{Observer, Replica};

/// Tools parse this, and decide by its first part what the server can do.
pub const VERSION: &str = concat!("3.9.4-zookery-", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Frontend(Arc<Hub>);

/// What all connections share.
struct Hub {
    config: Arc<Config>,
    replica: Replica,
    registry: Mutex<registry::Registry>,
    watches: watches::Watches,
    started: Instant,
    /// Wakes housekeeping, which sleeps while there are no connections.
    arrival: Notify,
}

impl Frontend {
    pub fn new(config: Arc<Config>, replica: Replica) -> Frontend {
        let registry = Mutex::new(registry::Registry::new(&config));
        Frontend(Arc::new(Hub {
            config,
            replica,
            registry,
            watches: Default::default(),
            arrival: Notify::new(),
            started: Instant::now(),
        }))
    }

    /// What the replica must be run with.
    pub fn observer(&self) -> Box<dyn Observer> {
        Box::new(observer::Messenger::new(self.0.clone()))
    }

    /// Serves each client that arrives. Dropping the future closes them all.
    pub async fn serve<L>(&self, mut clients: impl Stream<Item = (L, SocketAddr)> + Unpin)
    where
        L: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let mut tasks = JoinSet::new();
        tasks.spawn(housekeeping::run(self.0.clone()));
        loop {
            let (link, from) = tokio::select! {
                biased;
                Some(_) = tasks.join_next() => continue,
                Some(client) = clients.next() => client,
            };
            let from = SocketAddr::new(from.ip().to_canonical(), from.port());
            let admitted = self.0.registry.lock().admit(from, tasks.len(), self.0.config.skip_acl);
            self.0.arrival.notify_one();
            match admitted {
                Ok(connection) => drop(tasks.spawn(driver::run(self.0.clone(), connection, link))),
                Err(limit) => warn!("refused a connection from {from}: {limit}"),
            }
        }
    }
}
