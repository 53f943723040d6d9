//! A machine's disk: the store's `SimDisk`, which can also be slow.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::runtime::Handle;
use zookery_store::{Dir, Disk, Job, SimDisk};

use crate::os::{self, Millis};

pub struct Drive {
    pub disk: SimDisk,
    longest_wait: AtomicU64,
    slow_until: AtomicU64,
}

impl Drive {
    pub fn new(seed: u64) -> Arc<Drive> {
        Arc::new(Drive { disk: SimDisk::new(seed), longest_wait: 0.into(), slow_until: 0.into() })
    }

    pub fn slow_down(&self, longest_wait: Millis, time: Millis) {
        self.longest_wait.store(longest_wait, Relaxed);
        self.slow_until.store(os::now() + time, Relaxed);
    }

    /// Whether a member has found its files damaged, and moved them out of the way.
    pub fn has_files_set_aside(&self) -> bool {
        self.disk.files().iter().any(|path| path.to_string_lossy().contains("damaged-"))
    }
}

impl Disk for Drive {
    fn open_dir(&self, path: &Path) -> io::Result<Arc<dyn Dir>> {
        self.disk.open_dir(path)
    }

    fn spawn(&self, job: Job) {
        let (longest, disk) = (self.longest_wait.load(Relaxed), self.disk.clone());
        let is_slow = os::now() < self.slow_until.load(Relaxed);
        let (Ok(runtime), true) = (Handle::try_current(), is_slow) else { return disk.spawn(job) };
        runtime.spawn(async move {
            tokio::time::sleep(Duration::from_millis(disk.random() % longest)).await;
            disk.spawn(job);
        });
    }

    fn random(&self) -> u64 {
        self.disk.random()
    }
}
