//! What a simulated disk holds, and what a power cut leaves of it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const SECTOR: usize = 512;

pub type SharedInode = Arc<Mutex<Inode>>;
type Names = BTreeMap<PathBuf, SharedInode>;

#[derive(Default)]
pub struct Inode {
    /// What a reader sees.
    pub bytes: Vec<u8>,
    durable: Vec<u8>,
    unflushed: Vec<Write>,
}

/// What reaches the disk whole or not at all.
enum Write {
    Sector { offset: usize, bytes: Vec<u8> },
    Grow(usize),
    Replace(Vec<u8>),
}

fn grow(bytes: &mut Vec<u8>, size: usize) {
    if let Some(more) = size.checked_sub(bytes.len()) {
        bytes.extend_from_slice(&vec![0; more]);
    }
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    grow(file, offset + bytes.len());
    file[offset..][..bytes.len()].copy_from_slice(bytes);
}

impl Inode {
    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        put(&mut self.bytes, offset, bytes);
        for offset in (offset / SECTOR * SECTOR..offset + bytes.len()).step_by(SECTOR) {
            let bytes = self.bytes[offset..self.bytes.len().min(offset + SECTOR)].to_vec();
            self.unflushed.push(Write::Sector { offset, bytes });
        }
    }

    pub fn grow(&mut self, size: usize) {
        grow(&mut self.bytes, size);
        self.unflushed.push(Write::Grow(size));
    }

    pub fn replace(&mut self, value: &[u8]) {
        self.bytes = value.to_vec();
        self.unflushed.push(Write::Replace(value.to_vec()));
    }

    /// Makes some unflushed writes durable and forgets the others.
    pub fn settle(&mut self, mut survives: impl FnMut() -> bool) {
        for write in mem::take(&mut self.unflushed).into_iter().filter(|_| survives()) {
            match write {
                Write::Sector { offset, bytes } => put(&mut self.durable, offset, &bytes),
                Write::Grow(size) => grow(&mut self.durable, size),
                Write::Replace(value) => self.durable = value,
            }
        }
    }
}

/// An atomic change of names: a creation, a removal or, with both parts, a rename.
pub struct Relink {
    pub remove: Option<PathBuf>,
    pub add: Option<(PathBuf, SharedInode)>,
}

impl Relink {
    fn apply(&self, names: &mut Names) {
        if let Some(path) = &self.remove {
            names.remove(path);
        }
        names.extend(self.add.clone());
    }

    fn touches(&self, dir: &Path) -> bool {
        self.remove.iter().chain(self.add.iter().map(|(path, _)| path)).any(|path| path.parent() == Some(dir))
    }
}

pub struct Machine {
    pub rng: StdRng,
    pub dirs: Vec<PathBuf>,
    pub names: Names,
    durable_names: Names,
    unflushed: Vec<Relink>,
    /// Counts the processes that have ended. The handles of an earlier one no longer work.
    pub process: u64,
    pub locked: BTreeSet<PathBuf>,
    pub operations_left: Option<u64>,
    pub dead: bool,
    pub full: bool,
    pub fail_next_flush: bool,
}

impl Machine {
    pub fn new(seed: u64) -> Machine {
        Machine {
            rng: StdRng::seed_from_u64(seed),
            dirs: Vec::new(),
            names: Names::new(),
            durable_names: Names::new(),
            unflushed: Vec::new(),
            process: 0,
            locked: BTreeSet::new(),
            operations_left: None,
            dead: false,
            full: false,
            fail_next_flush: false,
        }
    }

    pub fn make_dir(&mut self, path: &Path) -> u64 {
        let known = self.dirs.iter().position(|dir| dir == path);
        known.unwrap_or_else(|| {
            self.dirs.push(path.to_owned());
            self.dirs.len() - 1
        }) as u64
    }

    pub fn find(&self, path: &Path) -> io::Result<SharedInode> {
        self.names.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn create(&mut self, path: PathBuf) -> io::Result<SharedInode> {
        self.require_space()?;
        let inode = SharedInode::default();
        self.relink(Relink { remove: None, add: Some((path, inode.clone())) });
        Ok(inode)
    }

    pub fn relink(&mut self, relink: Relink) {
        relink.apply(&mut self.names);
        self.unflushed.push(relink);
    }

    pub fn overwrite(&mut self, path: &Path, contents: Option<Vec<u8>>) {
        let inode = contents.map(|bytes| Inode { durable: bytes.clone(), bytes, unflushed: Vec::new() });
        let add = inode.map(|inode| (path.to_owned(), Arc::new(Mutex::new(inode))));
        let relink = Relink { remove: Some(path.to_owned()), add };
        relink.apply(&mut self.names);
        relink.apply(&mut self.durable_names);
    }

    pub fn require_space(&self) -> io::Result<()> {
        if self.full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn start_flush(&mut self) -> io::Result<()> {
        if mem::take(&mut self.fail_next_flush) { Err(io::Error::other("simulated I/O error")) } else { Ok(()) }
    }

    pub fn flush_file(&mut self, inode: &SharedInode) -> io::Result<()> {
        let outcome = self.start_flush();
        inode.lock().settle(|| outcome.is_ok() || self.rng.random());
        outcome
    }

    pub fn flush_dir(&mut self, dir: &Path) -> io::Result<()> {
        self.start_flush()?;
        for relink in self.unflushed.extract_if(.., |relink| relink.touches(dir)) {
            relink.apply(&mut self.durable_names);
        }
        Ok(())
    }

    pub fn end_process(&mut self) {
        self.process += 1;
        self.locked.clear();
        self.operations_left = None;
        self.dead = false;
    }

    pub fn lose_power(&mut self) {
        self.end_process();
        // Even odds would almost never keep, or lose, the whole of a long write.
        let odds = [0.0, 0.5, 0.9, 1.0][self.rng.random_range(0..4)];
        for relink in mem::take(&mut self.unflushed) {
            if self.rng.random() {
                relink.apply(&mut self.durable_names);
            }
        }
        self.names = self.durable_names.clone();
        for inode in self.names.values() {
            let mut inode = inode.lock();
            inode.settle(|| self.rng.random_bool(odds));
            inode.bytes = inode.durable.clone();
        }
    }
}
