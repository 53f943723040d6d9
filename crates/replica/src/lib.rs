//! One member of an ensemble: the tree, kept in step with the other members by Raft.
//!
//! A write that is submitted here is applied exactly once and in order, across any number of elections,
//! unless the observer is told to start afresh. Nothing here knows of client sockets.

pub mod backup;
mod barrier;
mod census;
mod compaction;
mod error;
mod expiry;
mod forming;
mod forward;
mod host;
mod inquiry;
mod leadership;
mod leap;
mod ledger;
mod lobby;
mod machine;
mod node;
mod outbox;
mod peer_auth;
mod peer_port;
mod pulse;
mod reaper;
mod reconfig;
mod recover;
mod relist;
mod roster;
mod seats;
mod seed;
mod shared;
mod status;
mod succession;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use parking_lot::RwLockReadGuard;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use zookery_config::Config;
use zookery_peer::Network;
use zookery_store::Disk;
use zookery_tree::{Command, Outcome, Tree};
use zookery_wire::{ErrorCode, MemberReport};

pub use error::Error;
pub use inquiry::Question;
pub use ledger::Published;
pub use reconfig::ReconfigError;
pub use recover::{Recovery, recover};
pub use seed::{Rehearsal, awaits_takeover, rehearse};
pub use status::*;

use shared::Shared;

/// The submitter's name for whoever waits for a write. Nobody waits for ticket 0.
pub type Ticket = u64;

/// Hears of every change while the tree is still locked, so no reader can see a change before it does.
/// It must not wait, nor call back into the replica.
pub trait Observer: Send + Sync + 'static {
    /// `ticket` is present if the write was submitted to this member. A change of members has no `command`.
    fn applied(&mut self, tree: &Tree, command: Option<&Command>, outcome: &Outcome, ticket: Option<Ticket>);

    /// Ends a run of `applied` calls. The tree is no longer locked.
    fn flush(&mut self);

    /// A snapshot has replaced the tree. Events were missed, and writes in flight may or may not be in it.
    fn reset(&mut self, tree: &Tree);
}

/// All that a member touches outside its own memory, so that a simulation can stand in for it.
#[derive(Clone)]
pub struct Machinery {
    pub disk: Arc<dyn Disk>,
    pub network: Arc<dyn Network>,
    /// Milliseconds since 1970. It may jump, so it times nothing but TTLs.
    pub wall_clock: Arc<dyn Fn() -> i64 + Send + Sync>,
}

impl Machinery {
    pub fn real() -> Machinery {
        let wall_clock = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64);
        Machinery {
            disk: Arc::new(zookery_store::OsDisk),
            network: Arc::new(zookery_peer::Tcp),
            wall_clock: Arc::new(wall_clock),
        }
    }
}

#[derive(Clone)]
pub struct Replica(Arc<Shared>);

impl Replica {
    /// Touches nothing until `run`.
    pub fn new(config: Arc<Config>, machinery: Machinery) -> Result<Replica, Error> {
        Ok(Replica(Arc::new(Shared::new(config, machinery)?)))
    }

    /// Runs the member until `stop`, when it hands over any leadership, or until it cannot go on.
    pub async fn run(&self, observer: Box<dyn Observer>, stop: impl Future<Output = ()>) -> Result<(), Error> {
        node::run(self.0.clone(), observer, stop).await
    }

    /// Fails if `run` would refuse to open the peer port.
    pub async fn check_exposure(&self) -> Result<(), Error> {
        peer_port::check_exposure(&self.0).await
    }

    /// Writes wait while this is held.
    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.0.tree.read()
    }

    /// Queues encoded commands, in order. False if the member is between two boots and has taken none.
    #[must_use]
    pub fn submit(&self, ticket: Ticket, commands: impl IntoIterator<Item = Bytes>) -> bool {
        self.0.outbox.push(ticket, commands)
    }

    /// Whether more may be submitted. If not, wait for `room`.
    pub fn has_room(&self) -> bool {
        self.0.outbox.has_room()
    }

    pub async fn room(&self) {
        self.0.outbox.room().await;
    }

    /// Returns when the tree holds every write that was acknowledged, anywhere, before the call.
    pub async fn sync(&self) {
        self.0.reach(self.0.barrier.commit_index().await).await;
    }

    /// Tells the leader that these sessions' clients are alive.
    pub fn report_contact(&self, sessions: impl IntoIterator<Item = i64>) {
        self.note_contact(sessions);
        self.0.barrier.hasten();
    }

    /// As `report_contact`, but with the next regular call, which is due within `leaderTimeout`.
    pub fn note_contact(&self, sessions: impl IntoIterator<Item = i64>) {
        self.0.barrier.note(sessions);
    }

    /// The last moment at which this member is known to have been up to date with a leader that had a quorum
    /// and had heard of all contact that was reported or noted before.
    pub fn confirmed_at(&self) -> Option<Instant> {
        self.0.confirmed_at()
    }

    /// Whether it is in touch with a quorum, or has been out of touch for no longer than an election takes.
    pub fn is_serving(&self) -> bool {
        self.0.is_serving()
    }

    /// Whether the tree is some state that the ensemble once had, however old.
    pub fn has_tree(&self) -> bool {
        self.0.node().is_some() && *self.0.applied.borrow() > 0
    }

    pub fn server_id(&self) -> u64 {
        self.0.server_id()
    }

    pub fn status(&self) -> Status {
        Status::of(&self.0)
    }

    /// For the other members to show.
    pub fn report_connections(&self, count: usize) {
        self.0.connections.store(count as u32, std::sync::atomic::Ordering::Relaxed);
    }

    /// Asks every member how it is. Comparing trees has each of them read all of its own.
    pub async fn members(&self, compare_trees: bool) -> Vec<MemberReport> {
        census::take(&self.0, compare_trees).await
    }

    /// Puts a question to every member, this one too. Each server's id comes with its answer, if it gave one.
    pub async fn ask_all(&self, question: Bytes) -> Vec<(u64, Option<Bytes>)> {
        inquiry::ask_all(&self.0, question).await
    }

    /// What any member asks with `ask_all` from now on.
    pub fn questions(&self) -> mpsc::Receiver<Question> {
        self.0.desk.open()
    }

    /// Moves the lead to a voter, or to whichever is best placed, and returns the server that has it.
    pub async fn transfer_leader(&self, successor: Option<u64>) -> Result<u64, ErrorCode> {
        succession::request(&self.0, successor).await
    }

    /// The members, as the config node lists them.
    pub fn published(&self) -> watch::Receiver<Published> {
        self.0.published.subscribe()
    }

    /// Changes the members, and returns when the config node shows it.
    /// A caller that is not `permitted` is refused after the checks that have no effects.
    pub async fn reconfig(&self, change: &zookery_wire::Reconfig<'_>, permitted: bool) -> Result<(), ReconfigError> {
        reconfig::request(&self.0, change, permitted).await
    }
}
