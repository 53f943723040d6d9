//! The run did enough for the other checks to mean something, and everything worked again after the faults.

use std::fmt;

use super::{Guarantee, Violation};
use crate::history::{Call, History, Op};

const LEAST_WRITES: usize = 20;

/// How much was checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub operations: usize,
    pub acknowledged_writes: usize,
    /// Writes that got no reply.
    pub doubtful_writes: usize,
    pub synced_reads: usize,
    pub events: usize,
    pub locks: usize,
    pub connections: usize,
    pub expiries: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} operations ({} writes, ", self.operations, self.acknowledged_writes)?;
        write!(out, "{} in doubt, {} synced reads, ", self.doubtful_writes, self.synced_reads)?;
        write!(out, "{} locks), {} events, ", self.locks, self.events)?;
        write!(out, "{} connections, {} expiries", self.connections, self.expiries)
    }
}

pub fn check(history: &History) -> Result<Summary, Violation> {
    if !history.unfinished.is_empty() {
        return Err(Violation::new(Guarantee::Progress, "the ensemble did not recover", &history.unfinished));
    }
    let count = |is_counted: &dyn Fn(&Call) -> bool| history.calls().filter(|placed| is_counted(placed.call)).count();
    let is_acknowledged = |call: &Call| call.op.value().is_some() && call.has_succeeded();
    let summary = Summary {
        operations: count(&|call| call.op != Op::Ping),
        acknowledged_writes: count(&is_acknowledged),
        doubtful_writes: count(&|call| call.op.is_write() && call.reply.is_none()),
        synced_reads: count(&|call| call.op == Op::Sync && call.has_succeeded()),
        events: history.connections.iter().map(|connection| connection.events.len()).sum(),
        locks: count(&|call| call.op == Op::Lock && call.has_succeeded()),
        connections: history.connections.len(),
        expiries: history.expiries.len(),
    };
    let early_writes = count(&|call| is_acknowledged(call) && call.sent < history.healed);
    if early_writes < LEAST_WRITES || [summary.synced_reads, summary.events, summary.locks].contains(&0) {
        let problem = format!("the run did too little: {early_writes} writes succeeded before the faults ended");
        return Err(Violation::new(Guarantee::Progress, problem, [summary]));
    }
    Ok(summary)
}
