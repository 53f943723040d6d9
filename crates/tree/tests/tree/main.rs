//! The tree's tests: stories in `tests/scripts`, and properties over seeded histories.

mod damage;
mod extremes;
mod harness;
mod history;
mod model;
mod rollback;
mod script;
mod snapshots;
mod stored;
