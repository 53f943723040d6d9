//! One client's connection, as its own task and the state machine both see it.

use std::collections::{HashSet, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::time::Instant;
use zookery_replica::Ticket;
use zookery_tree::{Caller, Holder, Reply};
use zookery_wire::{ErrorCode, Notification, ReplyHeader};

use crate::auth::Standing;
use crate::limits;
use crate::output::Output;
use crate::share::Share;
use crate::traffic::Traffic;

pub struct Connection {
    pub id: Ticket,
    pub from: SocketAddr,
    pub established: SystemTime,
    pub state: Mutex<State>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Open,
    /// Nothing more is read or answered. It ends when the output is sent.
    Closing {
        since: Instant,
    },
    Closed,
}

/// What the handshake gave.
#[derive(Clone, Copy)]
pub struct Grant {
    /// Absent for a read-only client, whose session no other member knows.
    pub holder: Option<Holder>,
    pub timeout: Duration,
    /// The leader's timer for the session started no earlier.
    pub asked_at: Instant,
}

/// A request whose reply must wait, since replies keep their order.
pub enum Pending {
    Handshake,
    Write {
        xid: i32,
        bytes: usize,
        received: Instant,
    },
    /// To be answered here, right after the write before it is applied.
    Local {
        frame: Box<[u8]>,
        received: Instant,
    },
}

pub struct State {
    pub phase: Phase,
    pub grant: Option<Grant>,
    /// The state machine's answer to the handshake.
    pub verdict: Option<Reply>,
    pub caller: Caller<'static>,
    pub standing: Standing,
    pub is_read_only: bool,
    /// The task is not reading, because it waits for the ensemble.
    pub is_parked: bool,

    pending: VecDeque<Pending>,
    pending_bytes: usize,
    pending_reads: usize,
    pub share: Share,

    pub output: Output,
    /// How much of `output` is notifications.
    pub event_bytes: usize,
    /// What the task holds: output that it took and has not yet sent, and its input buffer.
    pub sending_bytes: usize,
    pub input_bytes: usize,
    /// The task's, while it waits.
    pub waker: Option<Waker>,

    pub watched: HashSet<Arc<str>>,
    pub watch_bytes: usize,

    /// The client has shown life since housekeeping last looked.
    pub is_heard: bool,
    pub heard_at: Instant,
    /// How much of a word's answer was unsent when housekeeping last looked.
    pub answer_bytes: usize,
    pub traffic: Traffic,
}

impl Connection {
    pub fn new(id: Ticket, from: SocketAddr) -> Connection {
        let state = State {
            phase: Phase::Open,
            grant: None,
            verdict: None,
            caller: Caller { address: from.ip(), identities: Vec::new(), unchecked: false },
            standing: Standing::default(),
            is_read_only: false,
            is_parked: false,
            pending: VecDeque::new(),
            pending_bytes: 0,
            pending_reads: 0,
            share: Share::default(),
            output: Output::default(),
            event_bytes: 0,
            sending_bytes: 0,
            input_bytes: 0,
            waker: None,
            watched: HashSet::new(),
            watch_bytes: 0,
            is_heard: false,
            heard_at: Instant::now(),
            answer_bytes: 0,
            traffic: Traffic::default(),
        };
        Connection { id, from, established: SystemTime::now(), state: Mutex::new(state) }
    }

    /// The id that its client was given.
    pub fn session(&self, state: &State) -> Option<i64> {
        state.holder().map(|holder| holder.session).or(state.is_read_only.then_some(self.id as i64))
    }
}

impl State {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.phase == Phase::Open
    }

    pub fn holder(&self) -> Option<Holder> {
        self.grant?.holder
    }

    /// Sends what is queued, then closes.
    pub fn finish(&mut self) {
        if self.is_open() {
            self.phase = Phase::Closing { since: Instant::now() };
        }
        self.wake();
    }

    pub fn abort(&mut self) {
        self.phase = Phase::Closed;
        self.output = Output::default();
        self.wake();
    }

    fn wake(&mut self) {
        self.waker.take().into_iter().for_each(Waker::wake);
    }

    #[inline]
    pub fn unsent_bytes(&self) -> usize {
        self.output.len() + self.sending_bytes
    }

    pub fn buffered_bytes(&self) -> usize {
        self.unsent_bytes() + self.input_bytes + self.pending_bytes
    }

    #[inline]
    pub fn pending_count(&self) -> usize {
        self.pending.len()
    }

    pub fn is_waiting_for_us(&self) -> bool {
        self.is_parked || !self.pending.is_empty()
    }

    #[inline]
    pub fn can_take_more(&self) -> bool {
        self.pending.len() < self.share.requests
            && self.pending_bytes < limits::PENDING_BYTES
            && self.pending_reads < limits::PENDING_READS
            && self.unsent_bytes() < limits::UNSENT_BYTES
    }

    #[inline]
    pub fn enqueue(&mut self, request: Pending) {
        self.pending_bytes += request.bytes();
        self.pending_reads += usize::from(request.is_local());
        self.pending.push_back(request);
    }

    #[inline]
    pub fn dequeue_if(&mut self, wanted: impl FnOnce(&Pending) -> bool) -> Option<Pending> {
        let request = self.pending.pop_front_if(|request| wanted(request))?;
        self.pending_bytes -= request.bytes();
        self.pending_reads -= usize::from(request.is_local());
        Some(request)
    }

    /// Queues a reply. If `body` fails, the reply is that error alone.
    #[inline]
    pub fn reply(&mut self, xid: i32, zxid: i64, body: impl FnOnce(&mut State) -> Result<(), ErrorCode>) {
        let mut mark = self.output.begin_frame();
        self.output.put(ReplyHeader { xid, zxid, err: 0 });
        if let Err(error) = body(self) {
            self.output.abandon_frame(mark);
            mark = self.output.begin_frame();
            self.output.put(ReplyHeader { xid, zxid, err: error as i32 });
        }
        let length = self.output.end_frame(mark);
        self.traffic.reply_bytes.record(length as u64);
        self.traffic.sent += 1;
        // Pings and the like have fixed negative xids.
        if xid >= 0 {
            (self.traffic.last_xid, self.traffic.last_zxid) = (xid, zxid);
        }
    }

    #[inline]
    pub fn notify(&mut self, notification: Notification) {
        let mark = self.output.begin_frame();
        self.output.put(notification);
        self.event_bytes += self.output.end_frame(mark);
        self.traffic.sent += 1;
    }
}

impl Pending {
    #[inline]
    pub fn is_local(&self) -> bool {
        matches!(self, Pending::Local { .. })
    }

    #[inline]
    fn bytes(&self) -> usize {
        match self {
            Pending::Handshake => 0,
            Pending::Write { bytes, .. } => *bytes,
            Pending::Local { frame, .. } => frame.len(),
        }
    }
}
