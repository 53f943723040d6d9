//! One znode, laid out to be small.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::acl_table::AclId;

pub type NodeId = u32;

/// What ends a node's life, besides a delete. Stored in snapshots: add variants at the end only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    Persistent,
    Ephemeral { session: i64 },
    Container,
    Ttl { ms: i64 },
}

#[derive(Clone)]
pub struct Node {
    pub parent: NodeId,
    pub acl: AclId,
    pub czxid: i64,
    pub mzxid: i64,
    pub pzxid: i64,
    pub ctime: i64,
    pub mtime: i64,
    pub version: i32,
    pub aversion: i32,
    /// Children ever created. Wider than ZooKeeper's, which sticks after two billion.
    pub counter: u64,
    pub content: Content,
}

/// The name, the data and the lifetime, in one allocation.
#[derive(Clone)]
pub struct Content {
    /// The name, then the data, then eight bytes for a session or a TTL if the kind has one.
    bytes: Arc<[u8]>,
    name_length: u32,
    has_data: bool,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Persistent,
    Ephemeral,
    Container,
    Ttl,
}

impl Node {
    pub fn new(parent: NodeId, name: &str, data: Option<&[u8]>, acl: AclId, lifetime: Lifetime, stamp: Stamp) -> Node {
        Node {
            parent,
            acl,
            czxid: stamp.zxid,
            mzxid: stamp.zxid,
            pzxid: stamp.zxid,
            ctime: stamp.time,
            mtime: stamp.time,
            version: 0,
            aversion: 0,
            counter: 0,
            content: Content::new(name.as_bytes(), data, lifetime),
        }
    }
}

impl Content {
    pub fn new(name: &[u8], data: Option<&[u8]>, lifetime: Lifetime) -> Content {
        let (kind, number) = match lifetime {
            Lifetime::Persistent => (Kind::Persistent, None),
            Lifetime::Ephemeral { session } => (Kind::Ephemeral, Some(session.to_le_bytes())),
            Lifetime::Container => (Kind::Container, None),
            Lifetime::Ttl { ms } => (Kind::Ttl, Some(ms.to_le_bytes())),
        };
        let parts = [name, data.unwrap_or_default(), number.as_ref().map_or(&[], |number| number)];
        let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, parts.iter().map(|part| part.len()).sum()).collect();
        let mut rest = Arc::get_mut(&mut bytes).expect("it is new");
        for part in parts {
            rest.split_off_mut(..part.len()).expect("it was sized for the parts").copy_from_slice(part);
        }
        Content { bytes, name_length: name.len() as u32, has_data: data.is_some(), kind }
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.bytes[..self.name_length as usize]
    }

    #[inline]
    fn data_range(&self) -> std::ops::Range<usize> {
        let number_length = if matches!(self.kind, Kind::Ephemeral | Kind::Ttl) { 8 } else { 0 };
        self.name_length as usize..self.bytes.len() - number_length
    }

    #[inline]
    pub fn data(&self) -> Option<&[u8]> {
        self.has_data.then(|| &self.bytes[self.data_range()])
    }

    #[inline]
    pub fn data_length(&self) -> usize {
        self.data_range().len()
    }

    pub fn shared_data(&self) -> bytes::Bytes {
        bytes::Bytes::from_owner(self.bytes.clone()).slice(self.data_range())
    }

    #[inline]
    pub fn lifetime(&self) -> Lifetime {
        let number = || i64::from_le_bytes(*self.bytes.last_chunk().expect("this kind has a number"));
        match self.kind {
            Kind::Persistent => Lifetime::Persistent,
            Kind::Ephemeral => Lifetime::Ephemeral { session: number() },
            Kind::Container => Lifetime::Container,
            Kind::Ttl => Lifetime::Ttl { ms: number() },
        }
    }

    /// Writes in place if the size is the same and no snapshot, reply or undo list shares the bytes.
    pub fn set_data(&mut self, data: Option<&[u8]>) {
        let range = self.data_range();
        if let Some(data) = data
            && data.len() == range.len()
            && let Some(bytes) = Arc::get_mut(&mut self.bytes)
        {
            bytes[range].copy_from_slice(data);
            self.has_data = true;
        } else {
            *self = Content::new(self.name(), data, self.lifetime());
        }
    }
}
