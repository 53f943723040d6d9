//! A disk in memory whose every accident follows from a seed.

mod handles;
mod machine;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rand::RngExt;

use super::{Dir, Disk, Job};
use handles::{Process, SimDir};
use machine::Machine;

/// One machine's disk. Clones share it.
///
/// Node ids come from the seed, so give each member a different one.
#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<Machine>>);

impl SimDisk {
    pub fn new(seed: u64) -> SimDisk {
        SimDisk(Arc::new(Mutex::new(Machine::new(seed))))
    }

    /// Does what `kill` does, and keeps only an arbitrary part of what was not flushed.
    pub fn power_cut(&self) {
        self.0.lock().lose_power();
    }

    /// Ends the process: its locks are released and its open files fail. A store can then be opened again.
    pub fn kill(&self) {
        self.0.lock().end_process();
    }

    /// Lets `operations` more changes or flushes through. The rest fail, until `kill` or `power_cut`.
    pub fn die_after(&self, operations: u64) {
        self.0.lock().operations_left = Some(operations);
    }

    /// Whether an operation has failed because of `die_after`.
    pub fn is_dead(&self) -> bool {
        self.0.lock().dead
    }

    /// While the disk is full every write fails, even to allocated space, as on a copy-on-write file system.
    pub fn set_full(&self, full: bool) {
        self.0.lock().full = full;
    }

    /// Fails one flush. As on Linux, what it should have saved stays readable, but no later flush saves it.
    pub fn fail_next_flush(&self) {
        self.0.lock().fail_next_flush = true;
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.0.lock().names.keys().cloned().collect()
    }

    pub fn contents(&self, path: &Path) -> Option<Vec<u8>> {
        self.0.lock().names.get(path).map(|inode| inode.lock().bytes.clone())
    }

    /// Durably replaces a file that is not open, or with `None` removes it.
    pub fn set_contents(&self, path: &Path, contents: Option<Vec<u8>>) {
        self.0.lock().overwrite(path, contents);
    }
}

impl Disk for SimDisk {
    fn open_dir(&self, path: &Path) -> io::Result<Arc<dyn Dir>> {
        let process = Process::current(&self.0);
        let id = process.change()?.make_dir(path);
        Ok(Arc::new(SimDir { process, path: path.to_owned(), id }))
    }

    fn spawn(&self, job: Job) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return job() };
        let delay = Duration::from_micros(self.0.lock().rng.random_range(0..3000));
        runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            job();
        });
    }

    fn random(&self) -> u64 {
        self.0.lock().rng.random()
    }
}
