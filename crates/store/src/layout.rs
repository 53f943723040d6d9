//! The two directories, and the names of our files in them.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::disk::Lock;
use crate::error::Location;
use crate::folder::Folder;
use crate::store::Options;

pub const METADATA: &str = "meta";
/// Present while a first start is under way, so nothing beside it has been used yet.
pub const CREATING: &str = "creating";
/// Present from when damaged files are set aside until the metadata says so.
pub const WARY: &str = "wary";

pub fn segment_name(sequence: u64) -> String {
    format!("log-{sequence:010}")
}

pub fn segment_sequence(name: &str) -> Option<u64> {
    name.strip_prefix("log-")?.parse().ok().filter(|&sequence| segment_name(sequence) == name)
}

/// The index is for people. The salt makes sure that no name is used twice.
pub fn snapshot_name(index: u64, salt: u64) -> String {
    format!("snapshot-{index}-{salt:016x}")
}

pub fn is_snapshot(name: &str) -> bool {
    let parse = || {
        let (index, salt) = name.strip_prefix("snapshot-")?.split_once('-')?;
        Some(snapshot_name(index.parse().ok()?, u64::from_str_radix(salt, 16).ok()?))
    };
    parse().is_some_and(|canonical| canonical == name)
}

/// Whether a file of this name is part of a node's state.
pub fn is_state(name: &str) -> bool {
    name == METADATA || is_snapshot(name) || segment_sequence(name).is_some()
}

/// `zookery/` in dataDir and in dataLogDir, both locked. They may be one directory.
pub struct Folders {
    pub data: Arc<Folder>,
    pub log: Arc<Folder>,
    _locks: Vec<Lock>,
}

impl Folders {
    pub fn lock(options: &Options) -> io::Result<Folders> {
        let open = |setting, dir: &Path| Folder::open(&options.disk, Location { setting, path: dir.join("zookery") });
        let data = open("dataDir", &options.data_dir)?;
        let mut locks = vec![data.lock()?];
        let log = open("dataLogDir", &options.log_dir)?;
        if !log.is(&data) {
            locks.push(log.lock()?);
        }
        Ok(Folders { data, log, _locks: locks })
    }

    pub fn both(&self) -> [&Folder; 2] {
        [&self.data, &self.log]
    }
}
