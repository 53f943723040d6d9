//! A record of a segment, to and from bytes.
//!
//! The header has a checksum of its own, so that searching for records behind a bad one takes linear time.

use crate::format::{placed_checksum, u32_at, u64_at};

pub const HEADER_BYTES: usize = 48;
/// Records start at multiples of this.
pub const ALIGNMENT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `count` entries from `index` on, in the body.
    Entries = 1,
    /// The entries from `index` on no longer count.
    Truncate = 2,
    /// Nothing but the header's news.
    Seal = 3,
    /// This segment ends here, and the next one exists.
    Next = 4,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub kind: Kind,
    pub count: u8,
    pub index: u64,
    /// The segment was flushed up to this offset before this record was written.
    pub flushed: u64,
    /// The entries below this index are committed, and none of them comes after this record.
    pub committed: u64,
    /// The metadata of this revision was flushed.
    pub revision: u64,
}

/// A header that passed its checksum.
pub struct Record {
    pub header: Header,
    pub body_bytes: usize,
    body_checksum: u32,
}

/// The space that a record takes.
pub fn size(body_bytes: usize) -> usize {
    HEADER_BYTES + body_bytes.next_multiple_of(ALIGNMENT)
}

pub fn encode(header: Header, body: &[u8], salt: u64, offset: u64, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    out.extend_from_slice(&placed_checksum(salt, offset, body).to_le_bytes());
    out.extend_from_slice(&u32::try_from(body.len()).expect("append bounds an entry's size").to_le_bytes());
    out.extend_from_slice(&[header.kind as u8, header.count, 0, 0]);
    for field in [header.index, header.flushed, header.committed, header.revision] {
        out.extend_from_slice(&field.to_le_bytes());
    }
    let (checksum, fields) = out[start..].split_at_mut(4);
    checksum.copy_from_slice(&placed_checksum(salt, offset, fields).to_le_bytes());
    out.extend_from_slice(body);
    out.resize(start + size(body.len()), 0);
}

impl Record {
    /// Reads the header at the start of `bytes`, if a valid one is there.
    pub fn parse(bytes: &[u8], salt: u64, offset: u64) -> Option<Record> {
        let bytes = bytes.get(..HEADER_BYTES)?;
        let kind = match bytes[12..16] {
            [1, 1..=255, 0, 0] => Kind::Entries,
            [2, 0, 0, 0] => Kind::Truncate,
            [3, 0, 0, 0] => Kind::Seal,
            [4, 0, 0, 0] => Kind::Next,
            _ => return None,
        };
        let [index, flushed, committed, revision] = [16, 24, 32, 40].map(|at| u64_at(bytes, at));
        // An index is a zxid, which is a positive i64.
        let valid = flushed <= offset
            && i64::try_from(index).is_ok()
            && u32_at(bytes, 0) == placed_checksum(salt, offset, &bytes[4..]);
        valid.then(|| Record {
            header: Header { kind, count: bytes[13], index, flushed, committed, revision },
            body_bytes: u32_at(bytes, 8) as usize,
            body_checksum: u32_at(bytes, 4),
        })
    }

    /// The body, if it is intact. `bytes` starts where the record does.
    pub fn body<'a>(&self, bytes: &'a [u8], salt: u64, offset: u64) -> Option<&'a [u8]> {
        let body = bytes.get(HEADER_BYTES..HEADER_BYTES + self.body_bytes)?;
        (placed_checksum(salt, offset, body) == self.body_checksum).then_some(body)
    }
}
