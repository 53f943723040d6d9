//! What the connections have seen so far.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;

pub(crate) struct Tally {
    /// Of successes only, in nanoseconds.
    pub latency: Histogram<u64>,
    pub succeeded: u64,
    pub events: u64,
    /// The longest that any one connection went without a success.
    pub longest_gap: Duration,
    /// By error code.
    pub errors: BTreeMap<i32, u64>,
    pub dropped_connections: u64,
    /// Requests that were in flight on a dropped connection.
    pub unanswered: u64,
}

impl Tally {
    pub fn new() -> Self {
        Tally {
            latency: Histogram::new(3).expect("three digits are allowed"),
            succeeded: 0,
            events: 0,
            longest_gap: Duration::ZERO,
            errors: BTreeMap::new(),
            dropped_connections: 0,
            unanswered: 0,
        }
    }

    #[inline]
    pub fn succeed(&mut self, count: u32, latency: Duration) {
        if count > 0 {
            self.succeeded += u64::from(count);
            self.latency.record_n(latency.as_nanos() as u64, count.into()).expect("the histogram grows to fit");
        }
    }

    pub fn fail(&mut self, code: i32) {
        *self.errors.entry(code).or_default() += 1;
    }

    pub fn note_gap(&mut self, gap: Duration) {
        self.longest_gap = self.longest_gap.max(gap);
    }

    /// Forgets the warm-up's work, but none of its failures.
    pub fn end_warmup(&mut self) {
        self.latency.reset();
        (self.succeeded, self.events, self.longest_gap) = (0, 0, Duration::ZERO);
    }

    pub fn absorb(&mut self, other: &Tally) {
        self.latency.add(&other.latency).expect("the histogram grows to fit");
        self.succeeded += other.succeeded;
        self.events += other.events;
        self.note_gap(other.longest_gap);
        for (&code, count) in &other.errors {
            *self.errors.entry(code).or_default() += count;
        }
        self.dropped_connections += other.dropped_connections;
        self.unanswered += other.unanswered;
    }
}
