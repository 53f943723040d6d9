//! The Raft types that storage, transport and replica share.
//!
//! A command is opaque bytes here: nothing in this crate knows what a znode is.

mod codec;

use std::fmt;

use bytes::Bytes;
use openraft::type_config::alias;
use serde::{Deserialize, Serialize};

pub use codec::{decode_entries, encode_entries};

/// Names one life of one data directory. It is random, so a wiped member never votes as its old self.
pub type NodeId = u64;

openraft::declare_raft_types!(
    /// Replies come from the state machine's observer, so Raft itself returns nothing.
    pub Types: D = Write, R = (), NodeId = NodeId, Node = Seat
);

pub type Entry = alias::EntryOf<Types>;
pub type Payload = alias::PayloadOf<Types>;
pub type LeaderId = openraft::impls::leader_id_adv::LeaderId<u64, NodeId>;
pub type LogId = openraft::LogId<LeaderId>;
pub type Vote = openraft::Vote<LeaderId>;
pub type Membership = alias::MembershipOf<Types>;
pub type StoredMembership = alias::StoredMembershipOf<Types>;
pub type SnapshotMeta = alias::SnapshotMetaOf<Types>;

/// The place in the ensemble that a node fills.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    /// Its `server.N=...` line. Empty for a standalone server.
    #[serde(deserialize_with = "codec::text_that_is_there")]
    pub line: String,
}

/// One write. Its zxid is the index of the entry that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// Absent for the leader's own decisions, which are safe to repeat.
    pub origin: Option<Origin>,
    /// The leader's wall clock, in milliseconds since 1970.
    pub time: i64,
    pub command: Bytes,
}

/// Who took a write from a client. The state machine uses it to apply a resent write only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub node: NodeId,
    pub boot: u64,
    /// Counts from 1 within a boot.
    pub number: u64,
}

impl Origin {
    /// The origin of the write that comes `count` later from the same boot.
    pub fn skip(self, count: u64) -> Origin {
        Origin { number: self.number.wrapping_add(count), ..self }
    }
}

// Commands hold users' data and session passwords, so only their size is shown.
impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "write of {} bytes", self.command.len())
    }
}

/// Roughly what an entry takes in memory, for bounding caches and frames.
pub fn entry_size(entry: &Entry) -> usize {
    size_of::<Entry>()
        + match &entry.payload {
            Payload::Normal(write) => write.command.len(),
            Payload::Blank | Payload::Membership(_) => 0,
        }
}
