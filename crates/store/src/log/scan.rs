//! Reading the whole log at a start, and telling a torn tail from damage.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use openraft::LogIdOptionExt;

use super::index::{Edit, Index};
use super::record::{self, ALIGNMENT, HEADER_BYTES, Header, Kind, Record};
use super::segment::{FIRST_RECORD, Segment};
use super::tail::Tail;
use crate::folder::{Folder, NamedFile};
use crate::layout::{segment_name, segment_sequence};
use crate::metadata::Metadata;

const CHUNK_BYTES: usize = 256 << 10;
static ZEROS: [u8; 4096] = [0; 4096];

/// A log that passed every check. Nothing on the disk has been changed yet.
pub struct Found {
    folder: Arc<Folder>,
    /// The entries below this index are committed.
    pub committed: u64,
    /// The latest revision of the metadata that a record has seen.
    pub revision: u64,
    previous: Option<Scanned>,
    last: Scanned,
    /// What a torn write left in the last segment.
    debris: Range<u64>,
}

struct Scanned {
    segment: Arc<Segment>,
    /// The valid records that no later one of this segment shows to have been flushed.
    unproven: Range<u64>,
    has_next: bool,
}

/// What the records read so far add up to.
struct Replay {
    index: Index,
    first_unpurged: u64,
    committed: u64,
    revision: u64,
}

pub fn scan(folder: &Arc<Folder>, metadata: &Metadata) -> io::Result<(Index, Found)> {
    let open = |sequence| Segment::open(folder, metadata.identity.node, sequence);
    let first_unpurged = metadata.purged.next_index();
    let mut replay = Replay { index: Index::default(), first_unpurged, committed: 0, revision: 0 };
    let (mut previous, mut last) = (None, replay.segment(open(metadata.first_segment)?)?);
    while last.has_next {
        let next = replay.segment(open(last.segment.sequence + 1)?)?;
        previous = Some(std::mem::replace(&mut last, next));
    }

    let (segment, end) = (&last.segment, last.unproven.end);
    let (debris_end, proven) = search(segment, end)?;
    if proven || (segment.sequence, end) < metadata.log_flushed || has_used_successor(folder, segment.sequence)? {
        let why = format!("the record at byte {end} was flushed, but is no longer intact");
        return Err(segment.file.location.damaged(why));
    }
    let Replay { index, committed, revision, .. } = replay;
    // Only now, since the first records may be ones that were truncated later.
    if metadata.purged.is_some() && index.indexes().is_some_and(|indexes| indexes.start > first_unpurged) {
        return Err(folder.location.damaged(format!("the log lacks entry {first_unpurged}")));
    }
    Ok((index, Found { folder: folder.clone(), committed, revision, previous, last, debris: end..debris_end }))
}

impl Replay {
    /// Reads records up to the first that is not valid, or that ends the segment.
    fn segment(&mut self, segment: Arc<Segment>) -> io::Result<Scanned> {
        self.index.apply(Edit::Segment(segment.clone()));
        let mut window = Window::new(&segment.file, segment.size);
        let (mut unproven, mut has_next) = (FIRST_RECORD..FIRST_RECORD, false);
        while !has_next {
            let offset = unproven.end;
            let Some(record) = Record::parse(window.at(offset, HEADER_BYTES)?, segment.salt, offset) else { break };
            let bytes = record::size(record.body_bytes);
            if record.body(window.at(offset, bytes)?, segment.salt, offset).is_none() {
                break;
            }
            if !self.record(record.header, offset, bytes) {
                return Err(segment.file.location.damaged(format!("the record at byte {offset} is out of order")));
            }
            unproven = record.header.flushed..offset + bytes as u64;
            has_next = record.header.kind == Kind::Next;
        }
        Ok(Scanned { segment, unproven, has_next })
    }

    /// Returns whether the record follows from those before it.
    fn record(&mut self, header: Header, offset: u64, bytes: usize) -> bool {
        (self.committed, self.revision) = (header.committed, header.revision);
        let Header { index: first, count, .. } = header;
        match header.kind {
            Kind::Entries => {
                let follows = self.index.indexes().is_none_or(|indexes| first == indexes.end);
                self.index.apply(Edit::Entries { first, count, offset, bytes: bytes as u32 });
                self.index.forget_before(self.first_unpurged);
                return follows;
            }
            Kind::Truncate => {
                self.index.apply(Edit::Truncate { from: first });
                self.index.forget_before(self.first_unpurged);
            }
            Kind::Seal | Kind::Next => {}
        }
        true
    }
}

/// Looks behind the last valid record, which ends at `end`. Returns where the bytes that are not zero stop, and
/// whether a record among them proves that the log was flushed beyond `end`.
fn search(segment: &Segment, end: u64) -> io::Result<(u64, bool)> {
    let mut window = Window::new(&segment.file, segment.size);
    let mut debris_end = end;
    for start in (end..segment.size).step_by(ZEROS.len()) {
        // A header that starts in this page may end in the next.
        let page = window.at(start, ZEROS.len() + HEADER_BYTES)?;
        if page.chunks(ZEROS.len()).all(is_zero) {
            continue;
        }
        debris_end = start + page.len() as u64;
        let mut records = (0..page.len().min(ZEROS.len()))
            .step_by(ALIGNMENT)
            .filter_map(|at| Record::parse(&page[at..], segment.salt, start + at as u64));
        if records.any(|record| record.header.flushed > end) {
            return Ok((debris_end, true));
        }
    }
    Ok((debris_end, false))
}

/// A crash while a segment was being started leaves a blank one. Anything more shows that `last` had been finished.
fn has_used_successor(folder: &Folder, last: u64) -> io::Result<bool> {
    for name in folder.list()? {
        if let Some(sequence) = segment_sequence(&name).filter(|&sequence| sequence > last)
            && (sequence > last + 1 || !is_blank(&folder.open_file(&name)?)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether no record was ever written to this segment, whose header may be incomplete.
pub fn is_blank(file: &NamedFile) -> io::Result<bool> {
    let size = file.size()?;
    let mut window = Window::new(file, size);
    for start in (FIRST_RECORD..size).step_by(ZEROS.len()) {
        if !is_zero(window.at(start, ZEROS.len())?) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_zero(page: &[u8]) -> bool {
    page == &ZEROS[..page.len()]
}

impl Found {
    /// Cuts off the torn tail and makes the rest durable.
    pub fn repair(self, segment_bytes: u64) -> io::Result<Tail> {
        let Found { folder, committed, revision, previous, last, debris } = self;
        if !debris.is_empty() {
            let path = last.segment.file.location.path.display();
            tracing::info!("{path}: dropping an unfinished write at byte {}", debris.start);
        }
        // Left in place, a record behind the tear could come back to life when new ones reach it.
        for (offset, length) in chunks(debris) {
            last.segment.file.write(&vec![0; length], offset)?;
        }
        // After a failed flush Linux keeps the pages but no longer means to write them, so flushing is not enough.
        for Scanned { segment, unproven, .. } in previous.iter().chain([&last]) {
            for (offset, length) in chunks(unproven.clone()) {
                segment.file.write(&segment.file.read(offset, length)?, offset)?;
            }
            segment.file.flush()?;
        }
        folder.remove(&segment_name(last.segment.sequence + 1))?;
        Ok(Tail::new(folder, segment_bytes, last.segment, last.unproven.end, committed, revision))
    }
}

fn chunks(range: Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    let end = range.end;
    range.step_by(CHUNK_BYTES).map(move |offset| (offset, CHUNK_BYTES.min((end - offset) as usize)))
}

/// Reads a file from front to back in large pieces.
struct Window<'a> {
    file: &'a NamedFile,
    size: u64,
    start: u64,
    bytes: Vec<u8>,
}

impl Window<'_> {
    fn new(file: &NamedFile, size: u64) -> Window<'_> {
        Window { file, size, start: 0, bytes: Vec::new() }
    }

    /// `length` bytes from `offset`, or as many as the file has. Offsets must not go back.
    fn at(&mut self, offset: u64, length: usize) -> io::Result<&[u8]> {
        let left = self.size.saturating_sub(offset) as usize;
        let length = length.min(left);
        if offset + length as u64 > self.start + self.bytes.len() as u64 {
            self.start = offset;
            self.bytes.resize(length.max(CHUNK_BYTES).min(left), 0);
            self.file.read_into(&mut self.bytes, offset)?;
        }
        Ok(&self.bytes[(offset - self.start) as usize..][..length])
    }
}
