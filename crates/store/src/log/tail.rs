//! The end of the log, where records are added.
//!
//! Every method can be called again after it fails for lack of space. A record, once in the buffer, keeps its bytes
//! and its offset, so a write that got halfway leaves nothing that the retry does not cover.

use std::collections::VecDeque;
use std::io;
use std::mem;
use std::sync::Arc;

use zookery_raft::{Entry, encode_entries, entry_size};

use super::index::Edit;
use super::record::{self, HEADER_BYTES, Header, Kind};
use super::segment::{FIRST_RECORD, Segment};
use crate::folder::Folder;
use crate::layout::segment_name;

/// A record is read and decoded whole, so these bound the cost of reading one entry.
const RECORD_ENTRIES: usize = 64;
const RECORD_BYTES: usize = 64 << 10;
const BUFFER_BYTES: usize = 1 << 20;
/// The first flush of a preallocated block also changes the file's extents, which can double the time of a small one.
/// So a small write takes zeros along for those that follow. For a large one that would cost more than it saves.
const SMALL_WRITE_BYTES: usize = 32 << 10;
const ZEROED_AT_ONCE: u64 = 256 << 10;

pub struct Tail {
    folder: Arc<Folder>,
    segment_bytes: u64,
    segment: Arc<Segment>,
    /// Set from when a `Next` record is in the buffer until it is flushed.
    successor: Option<Arc<Segment>>,
    flushed: u64,
    written: u64,
    /// How far zeros were written ahead.
    zeroed: u64,
    /// Kept, since the allocator would hold on to megabytes for each size that came and went.
    zeros: Vec<u8>,
    /// The records that go at `written`.
    buffer: Vec<u8>,
    body: Vec<u8>,
    /// What the records since the last `flush_edits` mean for the index.
    edits: Vec<Edit>,
    committed: u64,
    revision: u64,
    /// The last record is a seal that says all there is to say.
    sealed: bool,
}

impl Tail {
    /// `segment` is flushed, and holds only zeros from `end` on.
    pub fn new(
        folder: Arc<Folder>,
        segment_bytes: u64,
        segment: Arc<Segment>,
        end: u64,
        committed: u64,
        revision: u64,
    ) -> Tail {
        Tail {
            folder,
            segment_bytes,
            segment,
            successor: None,
            flushed: end,
            written: end,
            zeroed: 0,
            zeros: vec![0; ZEROED_AT_ONCE as usize],
            buffer: Vec::new(),
            body: Vec::new(),
            edits: Vec::new(),
            committed,
            revision,
            sealed: false,
        }
    }

    /// The segment and offset up to which the log is flushed.
    pub fn flushed(&self) -> (u64, u64) {
        (self.segment.sequence, self.flushed)
    }

    pub fn set_revision(&mut self, revision: u64) {
        self.revision = revision;
        self.sealed = false;
    }

    /// Takes entries from the front of `entries` until none is left or there is an error.
    pub fn append(&mut self, entries: &mut VecDeque<Entry>, committed: u64) -> io::Result<()> {
        while let Some(head) = entries.front() {
            let (first, count) = (head.log_id.index, record_length(entries));
            let mut body = mem::take(&mut self.body);
            encode_entries(entries.range(..count), &mut body);
            let bytes = record::size(body.len());
            self.make_room(bytes)?;

            self.committed = self.committed.max(committed.min(first + count as u64));
            self.edits.push(Edit::Entries { first, count: count as u8, offset: self.end(), bytes: bytes as u32 });
            self.push(Kind::Entries, first, count as u8, &body);
            entries.drain(..count);
            body.clear();
            body.shrink_to(2 * RECORD_BYTES);
            self.body = body;
        }
        Ok(())
    }

    pub fn truncate(&mut self, from: u64) -> io::Result<()> {
        self.make_room(HEADER_BYTES)?;
        self.committed = self.committed.min(from);
        self.edits.push(Edit::Truncate { from });
        self.push(Kind::Truncate, from, 0, &[]);
        Ok(())
    }

    /// Writes a record that proves the last flush, without which damage to that group would look like a torn tail.
    pub fn seal(&mut self, committed: u64) -> io::Result<()> {
        if !self.sealed || committed > self.committed {
            self.make_room(HEADER_BYTES)?;
            self.committed = self.committed.max(committed);
            self.push(Kind::Seal, 0, 0, &[]);
        }
        self.write()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.write()?;
        if self.flushed < self.written {
            self.folder.flushes.time(&self.folder.location, || self.segment.file.flush())?;
            self.flushed = self.written;
        }
        Ok(())
    }

    /// Flushes, unless only seals are waiting, and hands over what has become durable.
    pub fn flush_edits(&mut self) -> io::Result<impl Iterator<Item = Edit>> {
        if !self.edits.is_empty() {
            self.flush()?;
        }
        Ok(self.edits.drain(..))
    }

    /// Removes purged segments in a job of their own, since freeing a large file can take long.
    pub fn discard(&self, segments: Vec<Arc<Segment>>) {
        if !segments.is_empty() {
            let folder = self.folder.clone();
            let remove = move || segments.iter().for_each(|it| folder.retire(&segment_name(it.sequence), &it.file));
            self.folder.disk.spawn(Box::new(remove));
        }
    }

    fn end(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    fn push(&mut self, kind: Kind, index: u64, count: u8, body: &[u8]) {
        let Tail { flushed, committed, revision, .. } = *self;
        let header = Header { kind, count, index, flushed, committed, revision };
        record::encode(header, body, self.segment.salt, self.end(), &mut self.buffer);
        self.sealed = kind == Kind::Seal;
    }

    fn write(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.zero_ahead()?;
            self.segment.file.write(&self.buffer, self.written)?;
            self.written = self.end();
            self.buffer.clear();
            self.buffer.shrink_to(2 * BUFFER_BYTES);
        }
        Ok(())
    }

    fn zero_ahead(&mut self) -> io::Result<()> {
        let (from, to) = (self.end(), self.end().next_multiple_of(ZEROED_AT_ONCE).min(self.segment.size));
        if self.buffer.len() < SMALL_WRITE_BYTES && self.zeroed < from && from < to {
            self.segment.file.write(&self.zeros[..(to - from) as usize], from)?;
            self.zeroed = to;
        }
        Ok(())
    }

    /// Makes sure that a record of `bytes` fits, with room for a `Next` record behind it.
    fn make_room(&mut self, bytes: usize) -> io::Result<()> {
        let needed = (bytes + HEADER_BYTES) as u64;
        while self.successor.is_some() || self.end() + needed > self.segment.size {
            self.start_segment(self.segment_bytes.max(FIRST_RECORD + needed))?;
        }
        if self.buffer.len() >= BUFFER_BYTES { self.write() } else { Ok(()) }
    }

    /// The new segment is durable before the old one names it, and that is durable before the new one gets a record.
    fn start_segment(&mut self, size: u64) -> io::Result<()> {
        if self.successor.is_none() {
            self.successor = Some(Segment::create(&self.folder, self.segment.node, self.segment.sequence + 1, size)?);
            self.push(Kind::Next, 0, 0, &[]);
        }
        self.flush()?;
        self.segment = self.successor.take().expect("it was just made");
        (self.flushed, self.written, self.zeroed) = (FIRST_RECORD, FIRST_RECORD, 0);
        self.edits.push(Edit::Segment(self.segment.clone()));
        Ok(())
    }
}

/// How many of `entries` go in the next record. At least one does.
fn record_length(entries: &VecDeque<Entry>) -> usize {
    let mut bytes = 0;
    let fitting = entries.iter().take(RECORD_ENTRIES).take_while(|entry| {
        bytes += entry_size(entry);
        bytes <= RECORD_BYTES
    });
    fitting.count().max(1)
}
