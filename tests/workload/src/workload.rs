//! Starts and stops the clients of one run.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use zookery_peer::Network;

use crate::client::Client;
use crate::history::{History, Moment, Value};
use crate::roles::{self, Role};

#[derive(Clone, Debug)]
pub struct Options {
    /// Clients that pipeline writes. Readers, lockers and idle clients come on top.
    pub writers: usize,
    /// At least 2.
    pub keys: usize,
    /// The size of each setData.
    pub value_bytes: usize,
    /// A client's mean rest between two bursts of about five requests.
    pub pause: Duration,
    /// What clients ask for. The checks go by what is granted, which should be 2 s or more.
    pub session_timeout: Duration,
    /// How long each step of [`Workload::finish`] may take before the ensemble counts as stuck.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            writers: 5,
            keys: 6,
            value_bytes: 128,
            pause: Duration::from_millis(40),
            session_timeout: Duration::from_secs(4),
            patience: Duration::from_secs(60),
        }
    }
}

pub struct Shared {
    pub network: Arc<dyn Network>,
    pub addresses: Vec<String>,
    pub options: Options,
    pub history: Mutex<History>,
    started: Instant,
    moments: AtomicI64,
    values: AtomicU64,
    acknowledged_writes: AtomicU64,
    is_healed: AtomicBool,
}

impl Shared {
    pub fn now(&self) -> Moment {
        Moment { order: self.moments.fetch_add(1, SeqCst), time: self.started.elapsed() }
    }

    pub fn fresh_value(&self) -> Value {
        self.values.fetch_add(1, SeqCst) + 1
    }

    pub fn count_acknowledged_write(&self) {
        self.acknowledged_writes.fetch_add(1, SeqCst);
    }

    pub fn is_healed(&self) -> bool {
        self.is_healed.load(SeqCst)
    }
}

/// Running clients. Dropping it stops them.
pub struct Workload {
    shared: Arc<Shared>,
    clients: Vec<(Role, JoinHandle<()>)>,
    rng: StdRng,
}

impl Workload {
    /// The tree must be fresh. The members need not be up yet, and some addresses may never answer.
    pub fn start(network: Arc<dyn Network>, client_addresses: Vec<String>, seed: u64, options: Options) -> Workload {
        assert!(options.keys >= 2, "a multi needs two keys");
        let writers = [Role::Watcher, Role::Writer].into_iter().cycle().take(options.writers);
        let pairs = [Role::Reader, Role::Locker, Role::Sleeper].repeat(2);
        let roles = writers.chain(pairs).chain([Role::Idler]);
        let shared = Arc::new(Shared {
            network,
            addresses: client_addresses,
            options,
            history: Mutex::default(),
            started: Instant::now(),
            moments: AtomicI64::default(),
            values: AtomicU64::default(),
            acknowledged_writes: AtomicU64::default(),
            is_healed: AtomicBool::default(),
        });
        let mut rng = StdRng::seed_from_u64(seed);
        let clients = roles.enumerate().map(|(id, role)| {
            (role, tokio::spawn(roles::play(role, Client::new(shared.clone(), id, StdRng::from_rng(&mut rng)))))
        });
        Workload { clients: clients.collect(), shared, rng }
    }

    /// So far. It lets a test wait for the ensemble to work again before the next fault.
    pub fn acknowledged_writes(&self) -> u64 {
        self.shared.acknowledged_writes.load(SeqCst)
    }

    /// The time since the start, as the history counts it.
    pub fn elapsed(&self) -> Duration {
        self.shared.started.elapsed()
    }

    /// Call it once the faults are healed. Gives each client a last turn, and then reads everything.
    pub async fn finish(mut self) -> History {
        let (shared, mut unfinished) = (self.shared.clone(), Vec::new());
        let patience = shared.options.patience;
        shared.history.lock().healed = shared.now();
        shared.is_healed.store(true, SeqCst);
        let deadline = Instant::now() + patience;
        for (id, (role, task)) in self.clients.iter_mut().enumerate() {
            match timeout_at(deadline, &mut *task).await {
                Ok(ended) => ended.expect("a client panicked"),
                Err(_) => {
                    task.abort();
                    task.await.ok();
                    unfinished.push(format!("client {id} ({role:?}) was not served within {patience:?}"));
                }
            }
        }
        let mut auditor = Client::new(shared.clone(), self.clients.len(), StdRng::from_rng(&mut self.rng));
        if timeout(patience, roles::take_stock(&mut auditor)).await.is_err() {
            unfinished.push(format!("the final reads were not answered within {patience:?}"));
        } else if timeout(patience, roles::await_free_lock(&mut auditor)).await.is_err() {
            unfinished.push(format!("the lock outlived its client by {patience:?}"));
        }
        let history = std::mem::take(&mut *shared.history.lock());
        History { unfinished, ..history }
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.clients.iter().for_each(|(_, task)| task.abort());
    }
}
