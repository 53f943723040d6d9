//! Where the flushed entries are, record by record.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::segment::Segment;

/// A change to the log that is on the disk.
pub enum Edit {
    /// Records go into this segment from now on.
    Segment(Arc<Segment>),
    Entries {
        first: u64,
        count: u8,
        offset: u64,
        bytes: u32,
    },
    Truncate {
        from: u64,
    },
}

/// One record of entries.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    /// Counts bytes across segments, so that one subtraction measures any stretch of the log.
    position: u64,
    bytes: u32,
    /// Fewer than the record holds, after a truncation.
    count: u8,
}

impl Run {
    fn end(&self) -> u64 {
        self.first + u64::from(self.count)
    }
}

/// All that it takes to read one record, with no lock held.
pub struct Place {
    pub segment: Arc<Segment>,
    pub offset: u64,
    pub bytes: usize,
    pub indexes: Range<u64>,
}

#[derive(Default)]
pub struct Index {
    runs: VecDeque<Run>,
    /// Each with the position of its offset 0.
    segments: VecDeque<(u64, Arc<Segment>)>,
    /// The position after the last run that was written.
    end: u64,
}

impl Index {
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Segment(segment) => self.segments.push_back((self.end, segment)),
            Edit::Entries { first, count, offset, bytes } => {
                let (base, _) = self.segments.back().expect("a record is in a segment");
                let position = base + offset;
                self.runs.push_back(Run { first, position, bytes, count });
                self.end = position + u64::from(bytes);
            }
            Edit::Truncate { from } => {
                self.runs.truncate(self.runs.partition_point(|run| run.first < from));
                if let Some(run) = self.runs.back_mut().filter(|run| run.end() > from) {
                    run.count = (from - run.first) as u8;
                }
            }
        }
    }

    /// The entries that the records hold. The first few may have been purged.
    pub fn indexes(&self) -> Option<Range<u64>> {
        Some(self.runs.front()?.first..self.runs.back()?.end())
    }

    /// The first segment that a purge through `last` leaves.
    pub fn first_segment_after(&self, last: u64) -> u64 {
        let position = self.runs_from(last + 1).next().map_or(u64::MAX, |run| run.position);
        self.segment_at(position).1.sequence
    }

    /// Forgets the records that hold nothing after `last`. Returns the segments that are no longer needed.
    pub fn purge(&mut self, last: u64) -> Vec<Arc<Segment>> {
        let first_kept = self.first_segment_after(last);
        self.forget_before(last + 1);
        let garbage = self.segments.partition_point(|(_, segment)| segment.sequence < first_kept);
        self.segments.drain(..garbage).map(|(_, segment)| segment).collect()
    }

    pub fn forget_before(&mut self, index: u64) {
        self.runs.drain(..self.runs.partition_point(|run| run.end() <= index));
    }

    /// The records from the one that holds `index` on.
    pub fn places(&self, index: u64) -> impl Iterator<Item = Place> {
        self.runs_from(index).map(|run| {
            let (base, segment) = self.segment_at(run.position);
            let (offset, bytes) = (run.position - base, run.bytes as usize);
            Place { segment: segment.clone(), offset, bytes, indexes: run.first..run.end() }
        })
    }

    pub fn bytes_from(&self, index: u64) -> u64 {
        self.runs_from(index).next().map_or(0, |run| self.end - run.position)
    }

    /// The first index of the last record from which on the log has `bytes`.
    pub fn start_of_last(&self, bytes: u64) -> Option<u64> {
        let long_enough = self.runs.partition_point(|run| self.end - run.position >= bytes);
        Some(self.runs[long_enough.checked_sub(1)?].first)
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.segments.iter().map(|(_, segment)| segment.size).sum()
    }

    fn runs_from(&self, index: u64) -> impl Iterator<Item = &Run> {
        self.runs.range(self.runs.partition_point(|run| run.end() <= index)..)
    }

    fn segment_at(&self, position: u64) -> &(u64, Arc<Segment>) {
        &self.segments[self.segments.partition_point(|(base, _)| *base <= position) - 1]
    }
}
