//! The queue between callers and the writer, and the state that they share.
//!
//! Every change goes through this one queue, so changes reach the disk in the order in which they were made.
//! A writer job exists only while there is work.

use std::collections::VecDeque;
use std::io;
use std::mem;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{oneshot, watch};
use tokio::time::sleep;

use crate::error::is_full;
use crate::layout::Folders;
use crate::log::Contents;
use crate::metadata::Metadata;
use crate::snapshot::Snapshot;
use crate::writer::{Change, Reply, Task, Writer};

const SEAL_AFTER: Duration = Duration::from_millis(10);
const RETRY_WHEN_FULL: Duration = Duration::from_millis(200);

pub struct Shared {
    /// Never held during I/O.
    pub state: Mutex<State>,
    writer: Mutex<Writer>,
    /// Last, so that the locks outlive the open files.
    pub folders: Folders,
}

pub struct State {
    pub log: Contents,
    /// As last flushed.
    pub metadata: Metadata,
    pub snapshot: Option<Snapshot>,
    pub closing: bool,
    tasks: VecDeque<Task>,
    /// A writer job is running, or is about to.
    writing: bool,
    /// Counts tasks, so that the sealing timer can tell that none has come.
    submitted: u64,
    seal_timer_running: bool,
    disk_full: bool,
    pub failure: watch::Sender<Option<String>>,
}

impl State {
    pub fn new(log: Contents, metadata: Metadata, snapshot: Option<Snapshot>) -> State {
        State {
            log,
            metadata,
            snapshot,
            closing: false,
            tasks: VecDeque::new(),
            writing: false,
            submitted: 0,
            seal_timer_running: false,
            disk_full: false,
            failure: watch::Sender::new(None),
        }
    }

    /// Refuses all changes from now on, because what is on the disk is no longer known.
    pub fn poison(&mut self, error: &io::Error) {
        self.failure.send_modify(|failure| _ = failure.get_or_insert_with(|| error.to_string()));
    }

    pub fn require_healthy(&self) -> io::Result<()> {
        self.failure.borrow().as_deref().map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}

impl Shared {
    pub fn new(state: State, writer: Writer, folders: Folders) -> Arc<Shared> {
        Arc::new(Shared { state: Mutex::new(state), writer: Mutex::new(writer), folders })
    }

    /// Performs tasks on this thread, before anyone else has the store.
    pub fn perform_now(&self, tasks: impl IntoIterator<Item = Task>) -> io::Result<()> {
        let mut writer = self.writer.lock();
        writer.tasks.extend(tasks);
        writer.run(&self.state)
    }

    /// Queues `task` under the lock in which the caller changed `state`, so that both see the same order.
    pub fn submit(self: &Arc<Self>, mut state: MutexGuard<'_, State>, task: Task) -> io::Result<()> {
        if let Err(error) = state.require_healthy() {
            drop(state);
            task.fail(&error);
            return Err(error);
        }
        state.submitted += 1;
        let submitted = state.submitted;
        let start_timer = matches!(task, Task::Append(_) | Task::Truncate { .. })
            && !mem::replace(&mut state.seal_timer_running, true);
        match (state.tasks.back_mut(), task) {
            (Some(Task::Append(waiting)), Task::Append(more)) => waiting.extend(more),
            (_, task) => state.tasks.push_back(task),
        }
        let start_writer = !mem::replace(&mut state.writing, true);
        drop(state);

        if start_writer {
            self.start_writer();
        }
        if start_timer {
            tokio::spawn(seal_when_idle(Arc::downgrade(self), submitted));
        }
        Ok(())
    }

    /// Saves a change to the metadata, once everything before it is flushed.
    pub async fn change(self: &Arc<Self>, change: Change) -> io::Result<Metadata> {
        self.ask(|reply| Task::Change(change, Some(reply))).await
    }

    pub async fn flush(self: &Arc<Self>) -> io::Result<()> {
        self.ask(|reply| Task::Flush(Some(reply))).await
    }

    async fn ask<T>(self: &Arc<Self>, task: impl FnOnce(Reply<T>) -> Task) -> io::Result<T> {
        let (reply, answer) = oneshot::channel();
        self.submit(self.state.lock(), task(reply))?;
        answer.await.map_err(|_| io::Error::other("the log's writer has stopped"))?
    }

    fn start_writer(self: &Arc<Self>) {
        // Weak, so that a job that has not begun does not keep the directories locked.
        let shared = Arc::downgrade(self);
        self.folders.log.disk.spawn(Box::new(move || {
            if let Some(shared) = shared.upgrade() {
                while shared.write_batch() {}
            }
        }));
    }

    /// Performs all that is waiting. Returns whether more has come since.
    fn write_batch(self: &Arc<Self>) -> bool {
        let mut writer = self.writer.lock();
        let healthy = {
            let mut state = self.state.lock();
            writer.tasks.append(&mut state.tasks);
            state.require_healthy()
        };
        let outcome = healthy.and_then(|()| writer.run(&self.state));

        let mut state = self.state.lock();
        match outcome {
            Ok(()) if mem::take(&mut state.disk_full) => tracing::info!("the disk has room again"),
            Ok(()) => {}
            Err(error) if is_full(&error) && !state.closing => {
                if !mem::replace(&mut state.disk_full, true) {
                    tracing::warn!("writes wait until space is freed: {error}");
                }
                tokio::spawn(retry_later(Arc::downgrade(self)));
                return false;
            }
            Err(error) => {
                state.poison(&error);
                MutexGuard::unlocked(&mut state, || writer.fail(&error));
            }
        }
        // Released first, so that the next job never waits for this one.
        drop(writer);
        state.writing = !state.tasks.is_empty();
        state.writing
    }
}

async fn retry_later(shared: Weak<Shared>) {
    sleep(RETRY_WHEN_FULL).await;
    if let Some(shared) = shared.upgrade() {
        shared.start_writer();
    }
}

/// One timer serves a whole burst of writes, so that a write does not pay for resetting it.
async fn seal_when_idle(shared: Weak<Shared>, mut submitted: u64) {
    loop {
        sleep(SEAL_AFTER).await;
        let Some(shared) = shared.upgrade() else { return };
        let mut state = shared.state.lock();
        if mem::replace(&mut submitted, state.submitted) == state.submitted && !state.writing {
            state.seal_timer_running = false;
            let committed = state.log.commit_hint();
            // A poisoned store has already told whoever was waiting.
            let _ = shared.submit(state, Task::Seal { committed });
            return;
        }
    }
}
