//! Reading entries: recent ones from the cache, older ones from the disk.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use bytes::Bytes;
use zookery_raft::{Entry, decode_entries, entry_size};

use super::contents::Contents;
use super::index::Place;
use super::record::Record;
use crate::disk;
use crate::queue::Shared;

/// A replay asks for 64 entries at a time, which is too few to be worth a trip to another thread.
const READ_AHEAD_BYTES: usize = 1 << 20;
/// Records this close, with seals between them perhaps, are fetched by one read.
const MAX_GAP: u64 = 4096;

#[derive(Default)]
pub struct Reader {
    /// Consecutive entries that were loaded but not asked for yet.
    ahead: VecDeque<Entry>,
    /// The log's count of truncations when they were.
    truncations: u64,
    /// Where the last read ended. Only a read that starts there reads ahead.
    resume_at: Option<u64>,
}

/// An answer, which grows up to a size.
struct Answer {
    entries: Vec<Entry>,
    wanted: Range<u64>,
    room: usize,
}

impl Answer {
    /// Whether `entry` is next and fits. If so, the caller pushes it.
    fn admits(&mut self, entry: &Entry) -> bool {
        if self.wanted.is_empty() || entry.log_id.index != self.wanted.start {
            return false;
        }
        if entry_size(entry) > self.room && !self.entries.is_empty() {
            self.wanted.end = self.wanted.start;
            return false;
        }
        self.room = self.room.saturating_sub(entry_size(entry));
        self.wanted.start += 1;
        true
    }

    fn take(&mut self, source: &mut VecDeque<Entry>) {
        while let Some(entry) = source.pop_front_if(|entry| self.admits(entry)) {
            self.entries.push(entry);
        }
    }
}

impl Reader {
    /// Returns the entries of `range` that the log had at one moment, up to `limit` bytes but at least one.
    pub async fn read(&mut self, shared: &Shared, range: Range<u64>, limit: usize) -> io::Result<Vec<Entry>> {
        let mut answer = Answer { entries: Vec::new(), wanted: range, room: limit };
        let (places, mut recent) = {
            let log = &shared.state.lock().log;
            answer.wanted = log.clamp(answer.wanted);
            let sequential = self.resume_at == Some(answer.wanted.start);
            self.skip_to(answer.wanted.start, log.truncations);
            answer.take(&mut self.ahead);
            if answer.wanted.is_empty() || answer.wanted.start >= log.first_cached() {
                return Ok(self.finish_from_cache(answer, log));
            }
            // Taken now, since they may be evicted while the disk is read. A limited read can do without them.
            let recent = log.cached(answer.wanted.clone()).take_while(|_| limit == usize::MAX);
            (plan(log, &answer, sequential), recent.cloned().collect())
        };
        self.ahead = disk::run(&*shared.folders.log.disk, move || load(&places)).await?.into();
        self.skip_to(answer.wanted.start, self.truncations);
        answer.take(&mut self.ahead);
        answer.take(&mut recent);
        self.resume_at = Some(answer.wanted.start);
        Ok(answer.entries)
    }

    fn skip_to(&mut self, index: u64, truncations: u64) {
        self.ahead.drain(..self.ahead.partition_point(|entry| entry.log_id.index < index));
        if self.truncations != truncations || self.ahead.front().is_none_or(|entry| entry.log_id.index != index) {
            self.ahead = VecDeque::new();
        }
        self.truncations = truncations;
    }

    fn finish_from_cache(&mut self, mut answer: Answer, log: &Contents) -> Vec<Entry> {
        if !answer.wanted.is_empty() {
            let count = (answer.wanted.end - answer.wanted.start) as usize;
            answer.entries.reserve(count.min(answer.room / size_of::<Entry>()));
            for entry in log.cached(answer.wanted.clone()) {
                if !answer.admits(entry) {
                    break;
                }
                answer.entries.push(entry.clone());
            }
        }
        self.resume_at = Some(answer.wanted.start);
        answer.entries
    }
}

/// Picks the records to load for `answer`.
fn plan(log: &Contents, answer: &Answer, read_ahead: bool) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    let mut bytes = 0;
    for mut place in log.index.places(answer.wanted.start) {
        // Where the cache begins, the index may still show entries whose truncation is not flushed yet.
        place.indexes.end = place.indexes.end.min(log.first_cached());
        let needed = place.indexes.start < answer.wanted.end && bytes <= answer.room;
        if place.indexes.is_empty() || !(needed || read_ahead && bytes < READ_AHEAD_BYTES) {
            break;
        }
        // What comes before the wanted entries in the first record must not count against them.
        if !places.is_empty() {
            bytes += place.bytes + (place.indexes.end - place.indexes.start) as usize * size_of::<Entry>();
        }
        places.push(place);
    }
    places
}

/// Reads, verifies and decodes records. Blocks.
pub fn load(places: &[Place]) -> io::Result<Vec<Entry>> {
    let end = |place: &Place| place.offset + place.bytes as u64;
    let near = |a: &Place, b: &Place| a.segment.sequence == b.segment.sequence && b.offset - end(a) <= MAX_GAP;
    let count: u64 = places.iter().map(|place| place.indexes.end - place.indexes.start).sum();
    let mut entries = Vec::with_capacity(count as usize);
    for group in places.chunk_by(near) {
        let (file, start) = (&group[0].segment.file, group[0].offset);
        let bytes = Bytes::from(file.read(start, (end(&group[group.len() - 1]) - start) as usize)?);
        for place in group {
            decode(place, &bytes.slice((place.offset - start) as usize..), &mut entries)
                .ok_or_else(|| file.location.damaged(format!("the record at byte {} has changed", place.offset)))?;
        }
    }
    Ok(entries)
}

fn decode(place: &Place, bytes: &Bytes, entries: &mut Vec<Entry>) -> Option<()> {
    let (salt, before) = (place.segment.salt, entries.len());
    let body = Record::parse(bytes, salt, place.offset)?.body(bytes, salt, place.offset)?;
    decode_entries(&bytes.slice_ref(body), entries).ok()?;
    entries.truncate(before + (place.indexes.end - place.indexes.start) as usize);
    entries[before..].iter().map(|entry| entry.log_id.index).eq(place.indexes.clone()).then_some(())
}
