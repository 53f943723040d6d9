//! What the clients sent and received, connection by connection.

use std::fmt;
use std::time::Duration;

pub type Key = usize;
/// Each write carries a value of its own, so a value names its write. Keys start at 0.
pub type Value = u64;

/// `order` tells apart moments that a coarse or virtual clock cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub order: i64,
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Creates a node that the others need, unless it exists.
    Prepare(String),
    /// A setData, or with several keys a multi. `if_version` guards the first key.
    Set {
        keys: Vec<Key>,
        value: Value,
        if_version: Option<i32>,
    },
    Get {
        key: Key,
        watch: bool,
    },
    Sync,
    /// A sequential create, with the value in its name.
    Append(Value),
    ListAppends,
    /// A persistent watch on one key, or a recursive one over all.
    AddWatch(Option<Key>),
    SetWatches {
        seen_zxid: i64,
        once: Vec<Key>,
        persistent: Vec<Option<Key>>,
    },
    Lock,
    Unlock,
    GetLockOwner,
    Ping,
}

impl Op {
    pub fn value(&self) -> Option<Value> {
        match self {
            Op::Set { value, .. } | Op::Append(value) => Some(*value),
            _ => None,
        }
    }

    pub fn is_write(&self) -> bool {
        matches!(self, Op::Prepare(_) | Op::Set { .. } | Op::Append(_) | Op::Lock | Op::Unlock)
    }
}

/// One state of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    pub key: Key,
    pub version: i32,
    pub mzxid: i64,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Done,
    Error(i32),
    /// What a `Get` read, or a `Set` made.
    Revisions(Vec<Revision>),
    /// The sequence number of an `Append`.
    Appended(u64),
    /// Sequence numbers and values, in order.
    Appends(Vec<(u64, Value)>),
    Owner(i64),
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub at: Moment,
    pub zxid: i64,
    pub answer: Answer,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub op: Op,
    pub sent: Moment,
    pub reply: Option<Reply>,
}

impl Call {
    pub fn answer(&self) -> Option<&Answer> {
        self.reply.as_ref().map(|reply| &reply.answer)
    }

    pub fn revisions(&self) -> &[Revision] {
        match self.answer() {
            Some(Answer::Revisions(revisions)) => revisions,
            _ => &[],
        }
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.answer(), Some(Answer::Error(_)))
    }

    pub fn has_succeeded(&self) -> bool {
        self.reply.is_some() && !self.is_refused()
    }
}

/// A notification that a key's data changed.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub at: Moment,
    pub key: Key,
    /// -1 if a setWatches fired it.
    pub zxid: i64,
}

/// A connection whose handshake succeeded.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub client: usize,
    pub session: i64,
    pub member: String,
    pub timeout: Duration,
    /// Just before the handshake was sent.
    pub dialed: Moment,
    pub closed: Option<Moment>,
    /// In the order sent. Those with a reply come first.
    pub calls: Vec<Call>,
    pub events: Vec<Event>,
}

/// Everything that the clients of one run saw. It prints as text, for reading after a failure.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub(crate) connections: Vec<Connection>,
    /// When a client was told that this session had expired.
    pub(crate) expiries: Vec<(i64, Moment)>,
    /// When the faults were over.
    pub(crate) healed: Moment,
    /// Replies that broke the protocol.
    pub(crate) garbled: Vec<String>,
    /// What could not be done even after the faults.
    pub(crate) unfinished: Vec<String>,
}

/// A call, and where it was made.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub connection: &'a Connection,
    pub call: &'a Call,
}

impl Connection {
    pub fn placed(&self) -> impl Iterator<Item = Placed<'_>> {
        self.calls.iter().map(|call| Placed { connection: self, call })
    }
}

impl History {
    /// Each client's calls come in the order that it made them.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Placed<'_>> {
        self.connections.iter().flat_map(Connection::placed)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.4}s", self.time.as_secs_f64())
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "client {} (session {:#x} on {})", self.client, self.session, self.member)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {:?} -> ", self.sent, self.op)?;
        match &self.reply {
            None => write!(out, "no reply"),
            Some(Reply { at, zxid, answer: Answer::Appends(all) }) => {
                write!(out, "{at} zxid {zxid} {} nodes", all.len())
            }
            Some(Reply { at, zxid, answer }) => write!(out, "{at} zxid {zxid} {answer:?}"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} event for key {} with zxid {}", self.at, self.key, self.zxid)
    }
}

impl fmt::Display for Placed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.connection, self.call)
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![(self.healed, "the faults are over".to_string())];
        for connection in &self.connections {
            lines.push((connection.dialed, format!("{connection}: {} dialed", connection.dialed)));
            lines.extend(connection.placed().map(|placed| (placed.call.sent, placed.to_string())));
            lines.extend(connection.events.iter().map(|event| (event.at, format!("{connection}: {event}"))));
            lines.extend(connection.closed.map(|at| (at, format!("{connection}: {at} closed"))));
        }
        lines.extend(self.expiries.iter().map(|(session, at)| (*at, format!("session {session:#x}: {at} expired"))));
        lines.sort();
        lines.iter().try_for_each(|(_, line)| writeln!(out, "{line}"))
    }
}
