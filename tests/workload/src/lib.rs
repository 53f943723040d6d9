//! Clients that record a history under faults, and the checks of that history.
//!
//! A history that [`check`] rejects shows a broken promise, whatever the faults were: a request with no reply
//! may or may not have taken effect, and a plain read may be stale.
//!
//! Servers are reached only through a [`zookery_peer::Network`]. Nothing here uses a thread, the wall clock
//! or hash order, so under a simulation one seed gives one history.

mod check;
mod client;
mod digests;
mod history;
mod protocol;
mod roles;
mod workload;

pub use check::{Guarantee, Summary, Violation, check};
pub use digests::{digests_agree, four_letter_word};
pub use history::History;
pub use workload::{Options, Workload};
