//! The result of a run, for people and for programs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::Args;
use crate::error::code_name;
use crate::tally::Tally;

/// The work that was finished while the clock ran.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub elapsed: Duration,
    pub count: u64,
}

#[derive(Serialize)]
pub(crate) struct Report {
    workload: String,
    connections: u32,
    depth: u32,
    keys: u32,
    value_bytes: u32,
    /// Opening the sessions and setting their watches.
    connect_seconds: f64,
    seconds: f64,
    unit: &'static str,
    pub count: u64,
    per_second: f64,
    p50_ms: f64,
    p99_ms: f64,
    p999_ms: f64,
    max_ms: f64,
    longest_gap_ms: f64,
    errors: u64,
    errors_by_name: BTreeMap<String, u64>,
    dropped_connections: u64,
    unanswered: u64,
}

impl Report {
    pub fn new(args: &Args, connecting: Duration, window: Window, tally: &Tally) -> Self {
        let latency_ms = |quantile| tally.latency.value_at_quantile(quantile) as f64 / 1e6;
        Report {
            workload: args.workload.to_string(),
            connections: args.connections,
            depth: if args.workload.is_pipelined() { args.depth } else { 1 },
            keys: args.keys,
            value_bytes: args.value_bytes,
            connect_seconds: connecting.as_secs_f64(),
            seconds: window.elapsed.as_secs_f64(),
            unit: args.workload.unit(),
            count: window.count,
            per_second: window.count as f64 / window.elapsed.as_secs_f64(),
            p50_ms: latency_ms(0.5),
            p99_ms: latency_ms(0.99),
            p999_ms: latency_ms(0.999),
            max_ms: latency_ms(1.0),
            longest_gap_ms: tally.longest_gap.as_secs_f64() * 1e3,
            errors: tally.errors.values().sum(),
            errors_by_name: tally.errors.iter().map(|(&code, &count)| (code_name(code), count)).collect(),
            dropped_connections: tally.dropped_connections,
            unanswered: tally.unanswered,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report is plain data")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Report { workload, connections, depth, seconds, unit, p50_ms, p99_ms, p999_ms, max_ms, .. } = self;
        let (rate, count) = (grouped(self.per_second.round() as u64), grouped(self.count));
        writeln!(f, "workload     {workload}, {connections} connections with {depth} in flight each")?;
        writeln!(f, "throughput   {rate} {unit}/s ({count} in {seconds:.2} s)")?;
        writeln!(f, "latency      p50 {p50_ms:.3}, p99 {p99_ms:.3}, p99.9 {p999_ms:.3}, max {max_ms:.3} ms")?;
        writeln!(f, "longest gap  {:.3} ms", self.longest_gap_ms)?;
        write!(f, "errors       {}", grouped(self.errors))?;
        for (name, &count) in &self.errors_by_name {
            write!(f, ", {name} {}", grouped(count))?;
        }
        write!(f, "\ndropped      {} connections, {} requests unanswered", self.dropped_connections, self.unanswered)
    }
}

/// With commas between the thousands.
pub(crate) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
