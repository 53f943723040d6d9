//! Breaks real Zookery processes under load, and checks what their clients saw.
//!
//! Promise: each round injects every kind of fault. It passes only if no member exits by itself, all serve again
//! after each fault, the history keeps ZooKeeper's promises and the trees end up equal. A seed fixes the faults and
//! their order, but not how real processes interleave.
//!
//! Everything runs on the loopback of a network namespace of its own, which takes root, `nft` and `ip`.

mod cluster;
mod faults;
mod firewall;
mod membership;
mod round;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::signal::unix::{SignalKind, signal};

use round::Plan;

/// Breaks real Zookery processes under load, and checks what their clients saw.
#[derive(Parser)]
struct Args {
    /// The zookery program to test
    #[arg(long)]
    binary: PathBuf,
    /// Start no round after this long, once each size has had one. A round takes about 30 seconds
    #[arg(long, default_value_t = 3600)]
    seconds: u64,
    /// The seed of the first round; later rounds count up from it [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// The size of the ensemble [default: 3 for even seeds, 5 for odd ones]
    #[arg(long, value_parser = PossibleValuesParser::new(["3", "5"]).try_map(|size| size.parse::<usize>()))]
    members: Option<usize>,
}

fn main() -> ExitCode {
    let mut args = Args::parse();
    // Members run in folders of their own.
    let prepared = args.binary.canonicalize().map_err(|error| format!("{}: {error}", args.binary.display()));
    match prepared.and_then(|binary| firewall::isolate().map(|()| binary)) {
        Ok(binary) => args.binary = binary,
        Err(why) => {
            eprintln!("error: {why}");
            return ExitCode::FAILURE;
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async {
        let [mut interrupt, mut terminate] =
            [SignalKind::interrupt(), SignalKind::terminate()].map(|kind| signal(kind).expect("a signal handler"));
        // Dropping a round stops its members.
        tokio::select! {
            code = play_rounds(&args) => code,
            _ = interrupt.recv() => ExitCode::FAILURE,
            _ = terminate.recv() => ExitCode::FAILURE,
        }
    })
}

async fn play_rounds(args: &Args) -> ExitCode {
    // From a multiple of four, two rounds cover both sizes and both ways to change the members.
    let first_seed = args.seed.unwrap_or_else(|| u64::from(rand::random::<u32>()) * 4);
    let least_rounds = if args.members.is_some() { 1 } else { 2 };
    let (started, mut rounds, mut operations) = (Instant::now(), 0, 0);
    while rounds < least_rounds || started.elapsed() < Duration::from_secs(args.seconds) {
        let plan = Plan::new(first_seed.wrapping_add(rounds), args.members);
        match round::play(&args.binary, plan).await {
            Ok(report) => {
                println!("{plan}: {report}");
                (rounds, operations) = (rounds + 1, operations + report.summary.operations);
            }
            Err(failure) => {
                println!("{plan} FAILED: {}", failure.why);
                println!("logs, faults and history are in {}", failure.folder.display());
                println!("same faults again: tests/chaos/run 0 --seed {} --members {}", plan.seed, plan.size);
                return ExitCode::FAILURE;
            }
        }
    }
    println!("{rounds} rounds passed in {} s, with {operations} operations checked", started.elapsed().as_secs());
    ExitCode::SUCCESS
}
