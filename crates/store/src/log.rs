//! The log, as openraft sees it.

mod contents;
mod index;
mod reader;
mod record;
mod scan;
mod segment;
mod tail;

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{LogState, RaftLogReader};
use zookery_raft::{Entry, LogId, Types, Vote};

use crate::queue::Shared;
use crate::writer::{Append, Change, Receipt, Task};
pub(crate) use contents::Contents;
use reader::Reader;
pub(crate) use scan::{is_blank, scan};
pub(crate) use segment::Segment;
pub(crate) use tail::Tail;

/// Past this, `append` waits for the disk.
const MAX_UNFLUSHED_BYTES: usize = 64 << 20;
const LIMITED_READ_BYTES: usize = 1 << 20;

/// Appends, truncations and purges show at once, and reach the disk in that same order.
pub struct Log {
    shared: Arc<Shared>,
    reader: Reader,
}

impl Log {
    pub(crate) fn new(shared: Arc<Shared>) -> Log {
        Log { shared, reader: Reader::default() }
    }
}

impl Clone for Log {
    fn clone(&self) -> Log {
        Log::new(self.shared.clone())
    }
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<Entry>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => u64::MAX,
        };
        self.reader.read(&self.shared, start..end, usize::MAX).await
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.reader.read(&self.shared, start..end, LIMITED_READ_BYTES).await
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.shared.state.lock().metadata.vote)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Log;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let state = self.shared.state.lock();
        Ok(LogState { last_purged_log_id: state.log.purged, last_log_id: state.log.last })
    }

    async fn get_log_reader(&mut self) -> Log {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        self.shared.change(Change::Vote(*vote)).await.map(drop)
    }

    /// Only noted. It reaches the disk with the next record.
    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        self.shared.state.lock().log.committed = committed;
        Ok(())
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogId>> {
        Ok(self.shared.state.lock().log.committed)
    }

    async fn append<I>(&mut self, entries: I, callback: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + Send,
        I::IntoIter: Send,
    {
        let entries: Vec<Entry> = entries.into_iter().collect();
        let backlog = {
            let mut state = self.shared.state.lock();
            let bytes = state.log.append(&entries)?;
            let receipts = vec![Receipt { callback, entries: entries.len(), bytes }];
            let append = Append { entries: entries.into(), committed: state.log.commit_hint(), receipts };
            let backlog = state.log.unflushed_bytes;
            self.shared.submit(state, Task::Append(append))?;
            backlog
        };
        if backlog > MAX_UNFLUSHED_BYTES {
            self.shared.flush().await?;
        }
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        let mut state = self.shared.state.lock();
        match state.log.truncate_after(last) {
            Some(from) => self.shared.submit(state, Task::Truncate { from }),
            None => Ok(()),
        }
    }

    /// Does not wait for the disk: a purge that a crash undoes is simply done again.
    async fn purge(&mut self, last: LogId) -> io::Result<()> {
        let mut state = self.shared.state.lock();
        match state.log.purge(last) {
            true => self.shared.submit(state, Task::Change(Change::Purge(last), None)),
            false => Ok(()),
        }
    }
}
