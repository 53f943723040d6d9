//! Turns each applied write into notifications and a reply, while the tree is still locked.

use std::sync::Arc;
use std::task::Waker;

use tokio::time::Instant;
use tracing::warn;
use zookery_replica::{Observer, Ticket};
use zookery_tree::{Command, Event, Outcome, Reply, Step, Tree};
use zookery_wire::{ErrorCode, MultiHeader, Notification, opcode};

use crate::connection::{Connection, Pending, State};
use crate::history::History;
use crate::output::Output;
use crate::reads::Reading;
use crate::traffic::Batched;
use crate::watches::Recipient;
use crate::{Hub, audit, limits, requests};

pub struct Messenger {
    hub: Arc<Hub>,
    /// Held back until the run ends, so that one system call sends all of a connection's replies.
    wakers: Vec<Waker>,
    recipients: Vec<Recipient>,
    /// Writes come in runs from one connection.
    recent: Option<Arc<Connection>>,
    now: Option<Instant>,
    reads: Batched,
    writes: Batched,
}

impl Observer for Messenger {
    fn applied(&mut self, tree: &Tree, command: Option<&Command>, outcome: &Outcome, ticket: Option<Ticket>) {
        self.hub.history.lock().record(tree.zxid(), outcome.events());
        if let Some(command) = command {
            audit::record(&self.hub, tree.zxid(), command, outcome, ticket);
        }
        if self.hub.watches.count() > 0 {
            outcome.events().for_each(|event| self.announce(tree.zxid(), event));
        }
        if let Some(ticket) = ticket {
            self.answer(tree, outcome, ticket);
        }
        if let Some(holder) = outcome.evicted
            && let Some(connection) = self.hub.registry.lock().held_by(holder)
        {
            connection.state.lock().finish();
        }
    }

    fn flush(&mut self) {
        (self.recent, self.now) = (None, None);
        self.wakers.drain(..).for_each(Waker::wake);
        self.hub.changed.notify_waiters();
        self.reads.flush(self.hub.latencies.read_timer());
        self.writes.flush(&self.hub.latencies.writes);
    }

    fn reset(&mut self, tree: &Tree) {
        audit::record_snapshot(&self.hub, tree.zxid());
        *self.hub.history.lock() = History::new(self.hub.config.change_history_bytes, tree.zxid());
        for connection in self.hub.registry.lock().all() {
            let mut state = connection.state.lock();
            // One that has asked for no session, such as a health check, has missed nothing.
            if state.grant.is_some() {
                state.finish();
            }
        }
    }
}

impl Messenger {
    pub fn new(hub: Arc<Hub>) -> Messenger {
        let (wakers, recipients, reads, writes) = Default::default();
        Messenger { hub, wakers, recipients, recent: None, now: None, reads, writes }
    }

    fn announce(&mut self, zxid: i64, event: Event) {
        self.hub.watches.fire(event.kind, event.path, &mut self.recipients);
        for Recipient { connection, is_spent } in self.recipients.drain(..) {
            let mut state = connection.state.lock();
            if is_spent {
                self.hub.watches.forget(&mut state, event.path);
            }
            if !state.is_open() || !event.is_visible_to(&state.caller) {
                continue;
            }
            state.notify(Notification { zxid, kind: event.kind, path: event.path });
            self.wakers.extend(state.waker.take());
            if state.event_bytes > limits::UNSENT_EVENT_BYTES {
                warn!("closing the connection from {}: it does not read its watch events", connection.from);
                state.abort();
            }
        }
    }

    fn answer(&mut self, tree: &Tree, outcome: &Outcome, ticket: Ticket) {
        if let Reply::Session(holder) = outcome.reply {
            return self.seat(ticket, holder);
        }
        if self.recent.as_ref().is_none_or(|recent| recent.id != ticket) {
            self.recent = self.hub.registry.lock().get(ticket).cloned();
        }
        let Some(connection) = &self.recent else { return };
        if let Some(path) = &outcome.over_quota {
            warn!("a write from {} took {path:?} past its soft quota", connection.from);
        }
        let now = *self.now.get_or_insert_with(Instant::now);
        let mut state = connection.state.lock();
        self.wakers.extend(state.waker.take());
        let mut next = state.dequeue_if(|_| true);
        while let Some(request) = next.filter(|_| state.is_open()) {
            match request {
                Pending::Handshake => state.verdict = Some(outcome.reply),
                Pending::Write { xid, received, .. } => {
                    state.reply(xid, tree.zxid(), |state| put_result(state, outcome));
                    let (latency, is_followed) = (now - received, state.pending_count() > 0);
                    state.share.note_write(tree.zxid(), now, latency, is_followed);
                    self.writes.push(&mut state.traffic, latency);
                }
                // Here it sees its connection's earlier writes, and none of its later ones.
                Pending::Local { frame, received } => {
                    let (header, request) = requests::decode(&frame).expect("it was decoded when it was queued");
                    let reading = Reading { tree, watches: &self.hub.watches, connection };
                    requests::answer_locally(&reading, &mut state, header, request);
                    self.reads.push(&mut state.traffic, now - received);
                }
            }
            next = state.dequeue_if(Pending::is_local);
        }
    }

    /// Registers the session's new holder at once, since the very next entry may evict it.
    fn seat(&mut self, ticket: Ticket, holder: zookery_tree::Holder) {
        let mut registry = self.hub.registry.lock();
        let Some(connection) = registry.get(ticket).cloned() else { return };
        registry.hold(holder, connection.clone());
        let mut state = connection.state.lock();
        state.dequeue_if(|_| true);
        state.verdict = Some(Reply::Session(holder));
        if let Some(grant) = &mut state.grant {
            grant.holder = Some(holder);
        }
        self.wakers.extend(state.waker.take());
    }
}

#[inline]
fn put_result(state: &mut State, outcome: &Outcome) -> Result<(), ErrorCode> {
    let output = &mut state.output;
    match outcome.reply {
        Reply::Failed(error) => return Err(error),
        Reply::Done | Reply::Session(_) => {}
        Reply::One => outcome.steps().for_each(|step| put_step(output, step)),
        Reply::Multi => {
            for step in outcome.steps() {
                let is_special = matches!(step.opcode, opcode::CREATE_CONTAINER | opcode::CREATE_TTL);
                output.put(MultiHeader::step(if is_special { opcode::CREATE2 } else { step.opcode }));
                put_step(output, step);
            }
            output.put(MultiHeader::END);
        }
        Reply::MultiFailed { at, error, steps } => {
            for step in 0..steps {
                let rest = (step > at).then_some(ErrorCode::RuntimeInconsistency);
                output.put(MultiHeader::failure(if step == at { Some(error) } else { rest }));
            }
            output.put(MultiHeader::END);
        }
    }
    Ok(())
}

#[inline]
fn put_step(output: &mut Output, step: Step) {
    match step.opcode {
        opcode::CREATE => output.put(step.path),
        opcode::CREATE2 | opcode::CREATE_CONTAINER | opcode::CREATE_TTL => output.put((step.path, step.stat)),
        opcode::SET_DATA | opcode::SET_ACL => output.put(step.stat),
        _ => {}
    }
}
