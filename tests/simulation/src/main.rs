//! Whole members and their clients on a virtual clock, network and disk, under faults that follow from a seed.
//!
//! Promise: a seed gives the same run every time, with logs or without, and a run that fails prints its seed.
//! A run passes if no member panics, exits without cause or takes a crash for damage, if all serve again soon
//! after the faults end, if trees at one zxid are equal, and if the clients' history keeps ZooKeeper's promises.
//!
//! ```text
//! ZOOKERY_SEEDS=0..300 cargo run --release -p zookery-simulation    # many seeds, on all cores
//! ZOOKERY_SEEDS=17 cargo run --release -p zookery-simulation        # one seed, with logs
//! ZOOKERY_SEEDS=17 ZOOKERY_LOG=info,openraft=debug cargo run -p zookery-simulation
//! ```
//!
//! This is not built on turmoil, whose partitions drop TCP segments and never send them again, whose crashes
//! close sockets that a power cut would leave silent, and whose clock is tokio's alone, while h2 reads std's.

mod drive;
mod executor;
mod faults;
mod health;
mod machine;
mod network;
mod os;
mod plan;
mod run;
mod sweep;
mod timing;
mod trace;
mod world;

use std::process::{self, ExitCode};
use std::{env, panic};

use rustix::process::{Resource, Rlimit, setrlimit};

const SEEDS: &str = "ZOOKERY_SEEDS";
const LOG: &str = "ZOOKERY_LOG";
/// A task that never yields stops the virtual clock, so only the kernel can end its run.
const CPU_SECONDS_PER_SEED: u64 = 120;

/// The error says which promise was broken.
type Verdict<T = ()> = Result<T, String>;

fn main() -> ExitCode {
    let seeds = env::var(SEEDS).unwrap_or_default();
    match (seeds.parse(), seeds.split_once("..").map(|(first, end)| (first.parse(), end.parse()))) {
        (Ok(seed), _) => one(seed),
        (_, Some((Ok(first), Ok(end)))) if first < end => many(first, end),
        _ => {
            eprintln!("error: {SEEDS} is {seeds:?}\nhelp: set it to one seed, such as 17, or a range, such as 0..300");
            ExitCode::FAILURE
        }
    }
}

fn one(seed: u64) -> ExitCode {
    let Ok(filter) = env::var(LOG).as_deref().unwrap_or("zookery=info").parse() else {
        eprintln!("error: {LOG} is malformed\nhelp: write it like info,openraft=debug");
        return ExitCode::FAILURE;
    };
    trace::print_logs(filter);
    let limit = Some(CPU_SECONDS_PER_SEED);
    setrlimit(Resource::Cpu, Rlimit { current: limit, maximum: limit }).ok();

    // tokio would catch a task's panic, and carry on without that task.
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        fail(seed, "it panicked")
    }));
    match run::run(seed) {
        Ok(summary) => println!("seed {seed} passed: {summary}"),
        Err(why) => fail(seed, &why),
    }
    ExitCode::SUCCESS
}

fn fail(seed: u64, why: &str) -> ! {
    println!("seed {seed} FAILED at {}: {why}", trace::stamp().trim());
    process::exit(1)
}

fn many(first: u64, end: u64) -> ExitCode {
    let failed = sweep::sweep(first..end);
    let Some(seed) = failed.first() else {
        println!("all {} seeds passed", end - first);
        return ExitCode::SUCCESS;
    };
    println!("{} of {} seeds failed: {failed:?}", failed.len(), end - first);
    println!("replay one with logs: {SEEDS}={seed} cargo run --release -p zookery-simulation");
    ExitCode::FAILURE
}
