//! Judges a history. Each guarantee has a module of its own.

mod durability;
mod expiry;
mod facts;
mod linearizability;
mod lock;
mod order;
mod progress;
mod replies;
#[cfg(test)]
mod tests;
mod watches;

use std::fmt;

use crate::history::History;
use facts::Facts;
pub use progress::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    ValidReplies,
    ExactlyOnce,
    Durability,
    SessionOrder,
    Linearizability,
    Watches,
    MutualExclusion,
    SessionLifetime,
    Progress,
    Agreement,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Guarantee::ValidReplies => "valid replies",
            Guarantee::ExactlyOnce => "exactly-once writes",
            Guarantee::Durability => "durability",
            Guarantee::SessionOrder => "session order",
            Guarantee::Linearizability => "linearizability",
            Guarantee::Watches => "watch delivery",
            Guarantee::MutualExclusion => "mutual exclusion",
            Guarantee::SessionLifetime => "session lifetime",
            Guarantee::Progress => "progress",
            Guarantee::Agreement => "agreement",
        })
    }
}

/// A broken guarantee, with the operations that show it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{guarantee} violated: {problem}{}", evidence.iter().flat_map(|line| ["\n  ", line]).collect::<String>())]
pub struct Violation {
    pub guarantee: Guarantee,
    problem: String,
    evidence: Vec<String>,
}

impl Violation {
    pub(crate) fn new(
        guarantee: Guarantee,
        problem: impl Into<String>,
        evidence: impl IntoIterator<Item = impl ToString>,
    ) -> Violation {
        let mut evidence: Vec<_> = evidence.into_iter().map(|line| line.to_string()).collect();
        // A write is often its own witness.
        evidence.dedup();
        Violation { guarantee, problem: problem.into(), evidence }
    }
}

/// One fault often breaks several guarantees, so the checks that name a cause best come first.
pub fn check(history: &History) -> Result<Summary, Violation> {
    expiry::check(history)?;
    let facts = Facts::gather(history)?;
    durability::check(history, &facts)?;
    replies::check(history)?;
    order::check(history, &facts)?;
    linearizability::check(history, &facts)?;
    watches::check(history, &facts)?;
    lock::check(history)?;
    progress::check(history)
}
