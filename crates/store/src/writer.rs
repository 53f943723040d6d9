//! Carries out queued tasks, in order, with one flush for all the appends among them.
//!
//! A task that fails for lack of space stays at the head of the queue, and takes up where it stopped.

use std::collections::VecDeque;
use std::io;
use std::mem;

use openraft::storage::IOFlushed;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use zookery_raft::{Entry, LogId, Types, Vote};

use crate::log::Tail;
use crate::metadata::{Identity, Metadata, MetadataStore};
use crate::queue::State;
use crate::snapshot::Snapshot;

pub type Reply<T> = oneshot::Sender<io::Result<T>>;

pub enum Task {
    Append(Append),
    /// Drops the entries from this index on.
    Truncate {
        from: u64,
    },
    /// Writes, without flushing it, a record that vouches for all before it.
    Seal {
        committed: u64,
    },
    Change(Change, Option<Reply<Metadata>>),
    /// Follows a saved change. It puts the new revision in the log before anyone relies on it, so that metadata that
    /// falls back to an older one is noticed.
    Confirm(Option<Reply<Metadata>>),
    Flush(Option<Reply<()>>),
}

pub enum Change {
    /// Saves the metadata as it is.
    Nothing,
    Identity(Identity),
    Boot {
        floor: u64,
    },
    Vote(Vote),
    Purge(LogId),
    Snapshot(Snapshot),
}

pub struct Append {
    pub entries: VecDeque<Entry>,
    /// The commit hint as of these entries. A later one could count entries that are yet to replace them.
    pub committed: u64,
    pub receipts: Vec<Receipt>,
}

/// What is due once one call's entries are flushed.
pub struct Receipt {
    pub callback: IOFlushed<Types>,
    pub entries: usize,
    pub bytes: usize,
}

impl Append {
    pub fn extend(&mut self, mut more: Append) {
        self.entries.append(&mut more.entries);
        self.committed = more.committed;
        self.receipts.append(&mut more.receipts);
    }
}

impl Task {
    pub fn fail(self, error: &io::Error) {
        match self {
            Task::Append(append) => fail_receipts(append.receipts, error),
            Task::Change(_, reply) | Task::Confirm(reply) => answer(reply, Err(copy(error))),
            Task::Flush(reply) => answer(reply, Err(copy(error))),
            Task::Truncate { .. } | Task::Seal { .. } => {}
        }
    }
}

fn copy(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

fn answer<T>(reply: Option<Reply<T>>, result: io::Result<T>) {
    if let Some(reply) = reply {
        // The caller may have stopped waiting.
        let _ = reply.send(result);
    }
}

fn fail_receipts(receipts: Vec<Receipt>, error: &io::Error) {
    for receipt in receipts {
        receipt.callback.io_completed(Err(copy(error)));
    }
}

pub struct Writer {
    pub tasks: VecDeque<Task>,
    tail: Tail,
    metadata_store: MetadataStore,
    metadata: Metadata,
    /// For entries that the tail has taken but not flushed.
    receipts: Vec<Receipt>,
}

impl Writer {
    pub fn new(tail: Tail, metadata_store: MetadataStore, metadata: Metadata) -> Writer {
        Writer { tasks: VecDeque::new(), tail, metadata_store, metadata, receipts: Vec::new() }
    }

    pub fn run(&mut self, state: &Mutex<State>) -> io::Result<()> {
        while let Some(mut task) = self.tasks.pop_front() {
            if let Err(error) = self.perform(&mut task, state) {
                self.tasks.push_front(task);
                return Err(error);
            }
        }
        self.acknowledge(state)
    }

    /// Tells everyone who waits that their change is not known to be durable.
    pub fn fail(&mut self, error: &io::Error) {
        fail_receipts(mem::take(&mut self.receipts), error);
        self.tasks.drain(..).for_each(|task| task.fail(error));
    }

    fn perform(&mut self, task: &mut Task, state: &Mutex<State>) -> io::Result<()> {
        match task {
            Task::Append(append) => {
                self.tail.append(&mut append.entries, append.committed)?;
                self.receipts.append(&mut append.receipts);
            }
            Task::Truncate { from } => self.tail.truncate(*from)?,
            Task::Seal { committed } => {
                self.acknowledge(state)?;
                self.tail.seal(*committed)?;
            }
            Task::Change(change, reply) => {
                self.acknowledge(state)?;
                self.change(change, state)?;
                self.tasks.push_front(Task::Confirm(reply.take()));
            }
            Task::Confirm(reply) => {
                self.tail.seal(0)?;
                answer(reply.take(), Ok(self.metadata.clone()));
            }
            Task::Flush(reply) => {
                self.tail.flush()?;
                self.acknowledge(state)?;
                answer(reply.take(), Ok(()));
            }
        }
        Ok(())
    }

    /// Flushes the appends and truncations taken so far, shows them to readers and reports them.
    fn acknowledge(&mut self, state: &Mutex<State>) -> io::Result<()> {
        let edits = self.tail.flush_edits()?;
        let mut state = state.lock();
        edits.for_each(|edit| state.log.index.apply(edit));
        for receipt in &self.receipts {
            state.log.note_flushed(receipt.entries, receipt.bytes);
        }
        drop(state);
        // Newest first, so that openraft is woken once: two wake-ups in a row make it sleep for a timer tick.
        for receipt in self.receipts.drain(..).rev() {
            receipt.callback.io_completed(Ok(()));
        }
        Ok(())
    }

    fn change(&mut self, change: &Change, state: &Mutex<State>) -> io::Result<()> {
        let mut metadata = self.metadata.clone();
        match change {
            Change::Nothing => {}
            Change::Identity(identity) => metadata.identity = identity.clone(),
            Change::Boot { floor } => metadata.boots = metadata.boots.max(*floor) + 1,
            Change::Vote(vote) => metadata.vote = Some(*vote),
            Change::Purge(last) => {
                metadata.purged = Some(*last);
                metadata.first_segment = state.lock().log.index.first_segment_after(last.index);
            }
            Change::Snapshot(snapshot) => {
                let current = state.lock().snapshot.as_ref().map(|current| current.meta().last_log_id);
                if current >= Some(snapshot.meta().last_log_id) {
                    return Ok(());
                }
                // Before the save, which may take effect even if it fails.
                snapshot.set_kept(true);
                metadata.snapshot = Some(snapshot.id());
            }
        }
        metadata.revision += 1;
        metadata.log_flushed = self.tail.flushed();
        self.metadata_store.save(&metadata)?;
        self.tail.set_revision(metadata.revision);
        self.metadata = metadata;
        self.publish(change, state);
        Ok(())
    }

    /// Shows a saved change to readers, and lets go of the files that it made garbage.
    fn publish(&self, change: &Change, state: &Mutex<State>) {
        let mut state = state.lock();
        state.metadata = self.metadata.clone();
        match change {
            Change::Purge(last) => {
                let garbage = state.log.index.purge(last.index);
                drop(state);
                self.tail.discard(garbage);
            }
            Change::Snapshot(snapshot) => {
                let old = state.snapshot.replace(snapshot.clone());
                drop(state);
                old.inspect(|old| old.set_kept(false));
            }
            _ => {}
        }
    }
}
