//! The store's promises, tested through its public API.

mod crashes;
mod damage;
mod faults;
mod real_disk;
mod suite;
mod support;
mod usage;
