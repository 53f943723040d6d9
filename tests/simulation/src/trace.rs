//! What a run did: a hash to compare two runs by, and logs stamped with virtual time and member.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::prelude::*;

use crate::network::{CLIENTS, Host};
use crate::os;

thread_local! {
    static HASHER: RefCell<DefaultHasher> = RefCell::default();
    static RUNNING: Cell<Option<Host>> = const { Cell::new(None) };
}

pub fn record(event: impl Hash) {
    HASHER.with_borrow_mut(|hasher| (os::now(), event).hash(hasher));
}

pub fn hash() -> u64 {
    HASHER.with_borrow(Hasher::finish)
}

/// Puts whatever `work` logs, or a panic in it, down to `host`.
pub fn on_host<T>(host: Host, work: impl FnOnce() -> T) -> T {
    let outer = RUNNING.replace(Some(host));
    let output = work();
    RUNNING.set(outer);
    output
}

pub fn stamp() -> String {
    let who = match RUNNING.get() {
        None => "world".to_owned(),
        Some(CLIENTS) => "clients".to_owned(),
        Some(member) => format!("member {member}"),
    };
    format!("{:3}.{:03} {who:8}", os::now() / 1000, os::now() % 1000)
}

pub fn print_logs(filter: Targets) {
    let timer: fn(&mut Writer<'_>) -> fmt::Result = |out| out.write_str(&stamp());
    let lines = tracing_subscriber::fmt::layer().with_timer(timer).with_target(false).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(filter).init();
}
