//! TCP between simulated machines.
//!
//! As with real TCP, a partition delays bytes and never drops some from the middle of a stream. A killed process's
//! sockets close, while those of a machine that loses power fall silent until it is back to reset them.

mod socket;
mod stream;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::os::{self, Millis};
use crate::trace;
use socket::Interface;
use stream::{End, Segment, State};

/// A member's host is its server id.
pub type Host = u8;

pub const CLIENTS: Host = 100;

pub fn address(host: Host, port: u16) -> SocketAddr {
    ([10, 0, 0, host], port).into()
}

#[derive(Clone, Copy, Debug)]
pub struct Latency {
    pub least: Millis,
    pub most: Millis,
}

#[derive(Clone)]
pub struct Net(Arc<Mutex<Wires>>);

struct Wires {
    rng: StdRng,
    latency: Latency,
    /// The two ends of a connection have ids that differ only in the lowest bit.
    ends: BTreeMap<u64, End>,
    next_id: u64,
    /// The ends that have segments in flight.
    sending: BTreeSet<u64>,
    listeners: BTreeMap<(Host, u16), Backlog>,
    /// Counts the partitions that block each direction, since they may overlap.
    blocked: BTreeMap<(Host, Host), usize>,
    unpowered: BTreeSet<Host>,
}

#[derive(Default)]
struct Backlog {
    ends: VecDeque<u64>,
    acceptor: Option<Waker>,
}

impl Net {
    pub fn new(seed: u64, latency: Latency) -> Net {
        let (ends, sending, listeners, blocked, unpowered) = Default::default();
        let rng = StdRng::seed_from_u64(seed);
        Net(Arc::new(Mutex::new(Wires { rng, latency, ends, next_id: 0, sending, listeners, blocked, unpowered })))
    }

    pub fn interface(&self, host: Host) -> Arc<Interface> {
        Arc::new(Interface { net: self.clone(), host })
    }

    /// Delivers what is due.
    pub fn step(&self) {
        let mut wires = self.0.lock();
        for id in std::mem::take(&mut wires.sending) {
            wires.transmit(id);
        }
    }

    pub fn block(&self, from: Host, to: Host) {
        *self.0.lock().blocked.entry((from, to)).or_default() += 1;
    }

    pub fn unblock(&self, from: Host, to: Host) {
        self.0.lock().blocked.entry((from, to)).and_modify(|count| *count -= 1);
    }

    /// Resets each of this host's connections with these odds.
    pub fn break_connections(&self, host: Host, odds: f64) {
        let mut wires = self.0.lock();
        for id in wires.ends_on(host) {
            if wires.rng.random_bool(odds) {
                wires.ends.entry(id).and_modify(End::reset);
                wires.send(id, Segment::Reset);
            }
        }
    }

    /// Closes what a process that has ended left open.
    pub fn end_process(&self, host: Host) {
        let mut wires = self.0.lock();
        wires.listeners.retain(|(owner, _), _| *owner != host);
        wires.ends_on(host).into_iter().for_each(|id| wires.close(id));
    }

    pub fn power_off(&self, host: Host) {
        let mut wires = self.0.lock();
        wires.unpowered.insert(host);
        wires.ends.values_mut().filter(|end| end.host == host).for_each(|end| end.state = State::Vanished);
    }

    pub fn power_on(&self, host: Host) {
        self.0.lock().unpowered.remove(&host);
    }
}

impl Wires {
    fn delay(&mut self) -> Millis {
        self.rng.random_range(self.latency.least..=self.latency.most)
    }

    fn reaches(&self, from: Host, to: Host) -> bool {
        !self.unpowered.contains(&to) && self.blocked.get(&(from, to)).is_none_or(|&count| count == 0)
    }

    fn ends_on(&self, host: Host) -> Vec<u64> {
        self.ends.iter().filter(|(_, end)| end.host == host).map(|(&id, _)| id).collect()
    }

    /// The dialler's end, if something listens.
    fn connect(&mut self, from: Host, to: Host, port: u16) -> Option<u64> {
        let (backlog, id) = (self.listeners.get_mut(&(to, port))?, self.next_id);
        self.next_id += 2;
        self.ends.extend([(id, End::new(from, to)), (id + 1, End::new(to, from))]);
        backlog.ends.push_back(id + 1);
        backlog.acceptor.take().into_iter().for_each(Waker::wake);
        Some(id)
    }

    fn send(&mut self, id: u64, segment: Segment) {
        let due = os::now() + self.delay();
        if let Some(end) = self.ends.get_mut(&id) {
            end.in_flight.push_back((due, segment));
            self.sending.insert(id);
        }
    }

    fn close(&mut self, id: u64) {
        let Some(end) = self.ends.get_mut(&id) else { return };
        match end.close() {
            Some(farewell) => self.send(id, farewell),
            None => self.forget_if_over(id),
        }
    }

    fn forget_if_over(&mut self, id: u64) {
        if [id, id ^ 1].iter().all(|id| self.ends.get(id).is_some_and(End::is_over)) {
            self.ends.remove(&id);
            self.ends.remove(&(id ^ 1));
        }
    }

    fn transmit(&mut self, id: u64) {
        let Some(end) = self.ends.get(&id) else { return };
        let is_reachable = self.reaches(end.host, end.peer);
        while let Some(segment) = self.ends.get_mut(&id).and_then(|end| end.next_arrival(is_reachable)) {
            trace::record((id, segment.size()));
            if self.ends.get_mut(&(id ^ 1)).is_some_and(|peer| !peer.receive(segment)) {
                self.send(id ^ 1, Segment::Reset);
            }
        }
        if self.ends[&id].in_flight.is_empty() {
            self.forget_if_over(id);
        } else {
            self.sending.insert(id);
        }
    }
}
