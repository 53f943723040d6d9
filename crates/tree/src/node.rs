//! One znode, laid out to be small.

use serde::{Deserialize, Serialize};
use triomphe::{Arc, ThinArc};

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

/// The numbers that a node keeps for its Stat. Stored in snapshots: never reorder them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Marks {
    pub czxid: i64,
    pub mzxid: i64,
    pub pzxid: i64,
    pub ctime: i64,
    pub mtime: i64,
    pub version: i32,
    pub aversion: i32,
    /// Children ever created. Wider than ZooKeeper's, which sticks after two billion.
    pub counter: u64,
}

#[derive(Clone)]
pub struct Node {
    pub parent: NodeId,
    pub acl: AclId,
    pub czxid: i64,
    pub mzxid: i64,
    pub ctime: i64,
    pub mtime: i64,
    pub version: i32,
    pub aversion: i32,
    /// Most nodes never have a child.
    parenthood: Option<Box<Parenthood>>,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub struct Parenthood {
    pub pzxid: i64,
    pub counter: u64,
}

/// In one allocation: a header, the name, the data, and eight bytes for a session or a TTL if the lifetime has one.
/// The pointer is thin, so that a node takes 64 bytes.
#[derive(Clone)]
pub struct Content(ThinArc<(), u8>);

/// The name's length, above these flags.
type Header = u32;

const HAS_DATA: Header = 1;
const HAS_NUMBER: Header = 2;
const IS_REAPED: Header = 4;
const FLAG_BITS: u32 = 3;

impl Node {
    pub fn new(parent: NodeId, name: &str, data: Option<&[u8]>, acl: AclId, lifetime: Lifetime, stamp: Stamp) -> Node {
        let Stamp { zxid, time } = stamp;
        let marks = Marks { czxid: zxid, mzxid: zxid, pzxid: zxid, ctime: time, mtime: time, ..Marks::default() };
        Node::with_marks(parent, acl, Content::new(name.as_bytes(), data, lifetime), marks)
    }

    #[inline]
    pub fn with_marks(parent: NodeId, acl: AclId, content: Content, marks: Marks) -> Node {
        let Marks { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter } = marks;
        let parenthood = (pzxid != czxid || counter != 0).then(|| Box::new(Parenthood { pzxid, counter }));
        Node { parent, acl, czxid, mzxid, ctime, mtime, version, aversion, parenthood, content }
    }

    #[inline]
    pub fn marks(&self) -> Marks {
        let Node { czxid, mzxid, ctime, mtime, version, aversion, .. } = *self;
        let Parenthood { pzxid, counter } = self.parenthood();
        Marks { czxid, mzxid, pzxid, ctime, mtime, version, aversion, counter }
    }

    #[inline]
    pub fn parenthood(&self) -> Parenthood {
        self.parenthood.as_deref().copied().unwrap_or(Parenthood { pzxid: self.czxid, counter: 0 })
    }

    #[inline]
    pub fn parenthood_mut(&mut self) -> &mut Parenthood {
        let so_far = self.parenthood();
        self.parenthood.get_or_insert_with(|| Box::new(so_far))
    }
}

impl Content {
    pub fn new(name: &[u8], data: Option<&[u8]>, lifetime: Lifetime) -> Content {
        let (flags, number) = match lifetime {
            Lifetime::Persistent => (0, None),
            Lifetime::Ephemeral { session } => (HAS_NUMBER, Some(session.to_le_bytes())),
            Lifetime::Container => (IS_REAPED, None),
            Lifetime::Ttl { ms } => (IS_REAPED | HAS_NUMBER, Some(ms.to_le_bytes())),
        };
        let length = Header::try_from(name.len() << FLAG_BITS).expect("a name is no longer than a request");
        let header = (length | flags | data.map_or(0, |_| HAS_DATA)).to_le_bytes();
        let parts = [&header[..], name, data.unwrap_or_default(), number.as_ref().map_or(&[], |number| number)];
        let zeros = std::iter::repeat_n(0, parts.iter().map(|part| part.len()).sum());
        let mut content = Content(ThinArc::from_header_and_iter((), zeros));
        let filled = content.edit(|mut rest| {
            for part in parts {
                rest.split_off_mut(..part.len()).expect("it was sized for the parts").copy_from_slice(part);
            }
        });
        assert!(filled, "nothing shares it yet");
        content
    }

    /// False if the bytes are shared, and so cannot be changed.
    fn edit(&mut self, change: impl FnOnce(&mut [u8])) -> bool {
        self.0.with_arc_mut(|arc| Arc::get_mut(arc).map(|bytes| change(bytes.slice_mut())).is_some())
    }

    #[inline]
    fn header(&self) -> Header {
        Header::from_le_bytes(*self.0.slice.first_chunk().expect("it starts with a header"))
    }

    #[inline]
    fn has(&self, flag: Header) -> bool {
        self.header() & flag != 0
    }

    #[inline]
    fn name_end(&self) -> usize {
        size_of::<Header>() + (self.header() >> FLAG_BITS) as usize
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.0.slice[size_of::<Header>()..self.name_end()]
    }

    #[inline]
    fn data_range(&self) -> std::ops::Range<usize> {
        self.name_end()..self.0.slice.len() - if self.has(HAS_NUMBER) { size_of::<i64>() } else { 0 }
    }

    #[inline]
    pub fn data(&self) -> Option<&[u8]> {
        self.has(HAS_DATA).then(|| &self.0.slice[self.data_range()])
    }

    #[inline]
    pub fn data_length(&self) -> usize {
        self.data_range().len()
    }

    pub fn shared_data(&self) -> bytes::Bytes {
        bytes::Bytes::from_owner(self.clone()).slice(self.data_range())
    }

    #[inline]
    pub fn lifetime(&self) -> Lifetime {
        let number = || i64::from_le_bytes(*self.0.slice.last_chunk().expect("this lifetime has a number"));
        match (self.has(IS_REAPED), self.has(HAS_NUMBER)) {
            (false, false) => Lifetime::Persistent,
            (false, true) => Lifetime::Ephemeral { session: number() },
            (true, false) => Lifetime::Container,
            (true, true) => Lifetime::Ttl { ms: number() },
        }
    }

    /// Writes in place if the size is the same and no snapshot, reply or undo list shares the bytes.
    pub fn set_data(&mut self, data: Option<&[u8]>) {
        let range = self.data_range();
        let is_done = data.is_some_and(|data| {
            data.len() == range.len() && self.has(HAS_DATA) && self.edit(|bytes| bytes[range].copy_from_slice(data))
        });
        if !is_done {
            *self = Content::new(self.name(), data, self.lifetime());
        }
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        &self.0.slice
    }
}
