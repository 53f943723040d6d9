//! One end of a TCP connection, as its kernel sees it.

use std::collections::VecDeque;
use std::task::Waker;

use super::Host;
use crate::os::{self, Millis};

const FIRST_RETRANSMISSION: Millis = 200;
const LONGEST_RETRANSMISSION: Millis = 1600;

pub enum Segment {
    Data(Vec<u8>),
    Fin,
    Reset,
}

impl Segment {
    pub fn size(&self) -> usize {
        if let Segment::Data(bytes) = self { bytes.len() } else { 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Open,
    /// Its owner has yet to hear that the connection is broken.
    Reset,
    Closed,
    /// Lost with the machine's power, so nothing is retransmitted.
    Vanished,
}

pub struct End {
    pub host: Host,
    pub peer: Host,
    pub state: State,
    /// Each with the time at which it arrives, unless one before it is late.
    pub in_flight: VecDeque<(Millis, Segment)>,
    backoff: Millis,
    /// Sent, and not yet read by the peer's owner.
    pub outstanding: usize,
    pub has_sent_fin: bool,
    pub received: VecDeque<u8>,
    pub has_received_fin: bool,
    pub reader: Option<Waker>,
    pub writer: Option<Waker>,
}

impl End {
    pub fn new(host: Host, peer: Host) -> End {
        End {
            host,
            peer,
            state: State::Open,
            in_flight: VecDeque::new(),
            backoff: FIRST_RETRANSMISSION,
            outstanding: 0,
            has_sent_fin: false,
            received: VecDeque::new(),
            has_received_fin: false,
            reader: None,
            writer: None,
        }
    }

    /// The next of this end's segments that gets to the peer now.
    pub fn next_arrival(&mut self, is_reachable: bool) -> Option<Segment> {
        let (due, _) = self.in_flight.front_mut().filter(|(due, _)| *due <= os::now())?;
        if is_reachable {
            self.backoff = FIRST_RETRANSMISSION;
            return self.in_flight.pop_front().map(|(_, segment)| segment);
        }
        *due = os::now() + self.backoff;
        self.backoff = (self.backoff * 2).min(LONGEST_RETRANSMISSION);
        if self.state == State::Vanished {
            self.in_flight.clear();
        }
        None
    }

    /// False if the sender must be told that nobody is here.
    pub fn receive(&mut self, segment: Segment) -> bool {
        match (segment, self.state) {
            (Segment::Reset, _) => self.reset(),
            (Segment::Data(bytes), State::Open) => self.received.extend(bytes),
            (Segment::Data(_), _) => return false,
            (Segment::Fin, _) => self.has_received_fin = true,
        }
        self.reader.take().into_iter().for_each(Waker::wake);
        true
    }

    pub fn reset(&mut self) {
        self.in_flight.clear();
        if self.state == State::Open {
            self.state = State::Reset;
        }
        self.reader.take().into_iter().chain(self.writer.take()).for_each(Waker::wake);
    }

    /// Returns what the peer is told.
    pub fn close(&mut self) -> Option<Segment> {
        let farewell = match self.state {
            State::Vanished => return None,
            State::Open if self.received.is_empty() => Some(Segment::Fin),
            State::Open => Some(Segment::Reset),
            State::Reset | State::Closed => None,
        };
        self.state = State::Closed;
        farewell
    }

    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Closed | State::Vanished) && self.in_flight.is_empty()
    }
}
