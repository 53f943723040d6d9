//! The small facts about a node, saved together as one checksummed value.

use std::io;

use serde::{Deserialize, Serialize};
use zookery_raft::{LogId, Vote};

use crate::disk::Register;
use crate::error::Location;
use crate::folder::Folder;
use crate::format::{self, Magic, PREAMBLE_BYTES};
use crate::layout::METADATA;
use crate::snapshot::SnapshotId;

const MAGIC: &Magic = b"zkrymeta";

/// Who this node is. The store picks `node`, sets `wary` at a first start, and only keeps the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// Random, not zero, and fixed for the life of these directories.
    pub node: u64,
    pub server: Option<u64>,
    pub ensemble: Option<u64>,
    pub founder: Option<u64>,
    /// These directories held another node, whose files were set aside.
    pub wary: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Metadata {
    /// Counts saves. The log repeats it, because sled answers damage by quietly going back to an older value.
    pub revision: u64,
    pub identity: Identity,
    pub boots: u64,
    pub vote: Option<Vote>,
    pub purged: Option<LogId>,
    /// Segments before this one are garbage.
    pub first_segment: u64,
    /// The segment and offset up to which the log was flushed. A log that ends sooner is an old copy.
    pub log_flushed: (u64, u64),
    pub snapshot: Option<SnapshotId>,
}

impl Metadata {
    pub fn new(node: u64, wary: bool) -> Metadata {
        Metadata {
            revision: 0,
            identity: Identity { node, server: None, ensemble: None, founder: None, wary },
            boots: 0,
            vote: None,
            purged: None,
            first_segment: 1,
            log_flushed: (1, 0),
            snapshot: None,
        }
    }
}

pub struct MetadataStore {
    register: Box<dyn Register>,
    pub location: Location,
}

impl MetadataStore {
    pub fn open(folder: &Folder) -> io::Result<MetadataStore> {
        Ok(MetadataStore { register: folder.register(METADATA)?, location: folder.location.join(METADATA) })
    }

    pub fn load(&mut self) -> io::Result<Metadata> {
        let location = &self.location;
        let value = self.register.read().map_err(|error| location.failed(error))?;
        let value = value.ok_or_else(|| location.damaged("it is empty"))?;
        format::check_preamble(&value, MAGIC, location)?;
        let body = format::without_checksum(&value[PREAMBLE_BYTES..]);
        format::decode(body.ok_or_else(|| location.damaged("its checksum is wrong"))?, location)
    }

    pub fn save(&mut self, metadata: &Metadata) -> io::Result<()> {
        let value = [format::preamble(MAGIC), format::with_checksum(format::encode(metadata))].concat();
        self.register.write(&value).map_err(|error| self.location.failed(error))?;
        self.register.flush().map_err(|error| self.location.flush_failed(error))
    }
}
