//! A load generator for any server that speaks ZooKeeper's protocol.
//!
//! Only a reply that came in order and without an error counts as work. A run stays under a znode of its own, and
//! stops by itself. The loop is closed, and cheap enough to share cores with the servers: a batch of replies costs
//! one read, one write and one reading of the clock, and a request allocates nothing.

mod args;
mod client;
mod error;
mod link;
mod load;
mod report;
mod scratch;
mod session;
mod supervisor;
mod tally;
mod template;

use std::io::{self, Write};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;

pub use args::Args;
pub use error::Error;

/// Runs one workload, with progress on stderr and the result on stdout. Blocks until it is over.
pub fn run(args: Args) -> Result<(), Error> {
    allow_many_sockets();
    let mut builder = if args.threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = builder.worker_threads(args.threads as usize).enable_all().build().map_err(Error::Start)?;
    let json = args.json;
    runtime.block_on(supervisor::run(args, |report| {
        let text = if json { report.to_json() } else { report.to_string() };
        writeln!(io::stdout(), "{text}").map_err(Error::Print)
    }))
}

/// Best effort: if the limit stays too low, the connection that meets it says so.
fn allow_many_sockets() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}
