//! The log as callers see it, which runs ahead of the disk.
//!
//! Invariant: an entry that is not in the cache is flushed, and the index has it.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use openraft::LogIdOptionExt;
use zookery_raft::{Entry, LogId, entry_size};

use super::index::Index;
use super::reader::load;

/// Well within what a record's length and the entry codec can express.
const MAX_ENTRY_BYTES: usize = 256 << 20;

pub struct Contents {
    pub index: Index,
    pub purged: Option<LogId>,
    /// The last entry, or `purged` if there is none.
    pub last: Option<LogId>,
    pub committed: Option<LogId>,
    /// Changes whenever an index may come to mean another entry.
    pub truncations: u64,
    pub unflushed_bytes: usize,
    /// No fewer than the unflushed entries in the cache, all of which are at its end.
    unflushed_entries: usize,
    first: u64,
    commit_hint: u64,
    cache: VecDeque<Entry>,
    cached_bytes: usize,
    cache_limit: usize,
}

impl Contents {
    /// `index` has no record that is purged whole. The entries below `commit_hint` are committed.
    pub fn restore(index: Index, purged: Option<LogId>, commit_hint: u64, cache_limit: usize) -> io::Result<Contents> {
        let stored = index.indexes().unwrap_or(0..0);
        let first = stored.start.max(purged.next_index());
        let id_before = |end: u64| -> io::Result<Option<LogId>> {
            if end <= first {
                return Ok(purged);
            }
            let places: Vec<_> = index.places(end - 1).take(1).collect();
            Ok(load(&places)?.iter().map(|entry| entry.log_id).find(|id| id.index == end - 1))
        };
        let commit_hint = commit_hint.min(stored.end);
        Ok(Contents {
            last: id_before(stored.end)?,
            committed: id_before(commit_hint)?,
            index,
            purged,
            truncations: 0,
            unflushed_bytes: 0,
            unflushed_entries: 0,
            first,
            commit_hint,
            cache: VecDeque::new(),
            cached_bytes: 0,
            cache_limit,
        })
    }

    pub fn next_index(&self) -> u64 {
        self.last.next_index()
    }

    /// The part of `range` that the log has.
    pub fn clamp(&self, range: Range<u64>) -> Range<u64> {
        range.start.max(self.first)..range.end.min(self.next_index())
    }

    pub fn first_cached(&self) -> u64 {
        self.next_index() - self.cache.len() as u64
    }

    /// The entries of `range` that are in memory. It must not reach past the log's end.
    pub fn cached(&self, range: Range<u64>) -> impl Iterator<Item = &Entry> {
        let slot = |index: u64| index.saturating_sub(self.first_cached()) as usize;
        self.cache.range(slot(range.start)..slot(range.end))
    }

    /// Returns the entries' size, which counts as unflushed until `note_flushed`.
    pub fn append(&mut self, entries: &[Entry]) -> io::Result<usize> {
        let Some(head) = entries.first() else { return Ok(0) };
        let start = self.last.map_or(head.log_id.index, |last| last.index + 1);
        let mut bytes = 0;
        for (expected, entry) in (start..).zip(entries) {
            let refuse = |why| Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{}: {why}", entry.log_id)));
            if entry.log_id.index != expected {
                return refuse(format!("the log's next index is {expected}"));
            }
            if entry_size(entry) > MAX_ENTRY_BYTES {
                return refuse(format!("an entry may have at most {MAX_ENTRY_BYTES} bytes"));
            }
            bytes += entry_size(entry);
        }
        if self.last.is_none() {
            self.first = start;
        }
        self.last = entries.last().map(|entry| entry.log_id);
        self.cache.extend(entries.iter().cloned());
        self.cached_bytes += bytes;
        self.unflushed_entries += entries.len();
        self.unflushed_bytes += bytes;
        Ok(bytes)
    }

    pub fn note_flushed(&mut self, entries: usize, bytes: usize) {
        self.unflushed_entries -= entries;
        self.unflushed_bytes -= bytes;
        while self.cached_bytes > self.cache_limit && self.cache.len() > self.unflushed_entries {
            self.cached_bytes -= self.cache.pop_front().as_ref().map_or(0, entry_size);
        }
    }

    /// Returns the first index dropped, if any was.
    pub fn truncate_after(&mut self, last: Option<LogId>) -> Option<u64> {
        let from = last.next_index().max(self.first);
        if from >= self.next_index() {
            return None;
        }
        let kept = from.saturating_sub(self.first_cached()) as usize;
        self.cached_bytes -= self.cache.drain(kept..).map(|entry| entry_size(&entry)).sum::<usize>();
        self.last = if from > self.first { last } else { self.purged };
        self.commit_hint = self.commit_hint.min(from);
        self.truncations += 1;
        Some(from)
    }

    /// Returns whether this goes beyond earlier purges.
    pub fn purge(&mut self, last: LogId) -> bool {
        if last.index < self.purged.next_index() {
            return false;
        }
        let dropped = self.cache.partition_point(|entry| entry.log_id.index <= last.index);
        self.cached_bytes -= self.cache.drain(..dropped).map(|entry| entry_size(&entry)).sum::<usize>();
        if last.index + 1 >= self.next_index() {
            self.last = Some(last);
        }
        self.purged = Some(last);
        self.first = self.first.max(last.index + 1);
        true
    }

    /// The index below which this log's entries are known to be committed.
    pub fn commit_hint(&mut self) -> u64 {
        // A commit that is ahead of the log came with a snapshot, and says nothing of the entries that are here.
        if self.committed <= self.last && self.committed.next_index() <= self.next_index() {
            self.commit_hint = self.committed.next_index();
        }
        self.commit_hint
    }

    pub fn bytes_after(&self, index: Option<u64>) -> u64 {
        self.index.bytes_from(index.map_or(0, |index| index.saturating_add(1)).max(self.first))
    }

    pub fn purge_point(&self, upto: u64, keep_bytes: u64) -> Option<u64> {
        let point = match keep_bytes {
            0 => upto,
            _ => upto.min(self.index.start_of_last(keep_bytes)?.checked_sub(1)?),
        };
        (point >= self.purged.next_index()).then_some(point)
    }
}
