//! Runs many seeds on all cores, each in a process of its own.

use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::process::Command;
use std::thread;

use parking_lot::Mutex;

use crate::{LOG, SEEDS};

/// Prints a line for each seed, and returns those that failed.
pub fn sweep(seeds: Range<u64>) -> Vec<u64> {
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || seeds.lock().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    if !passes(seed).expect("this program can start itself") {
                        failed.lock().push(seed);
                    }
                }
            });
        }
    });
    let mut failed = failed.into_inner();
    failed.sort_unstable();
    failed
}

fn passes(seed: u64) -> io::Result<bool> {
    let output = Command::new(std::env::current_exe()?).env(SEEDS, seed.to_string()).env(LOG, "off").output()?;
    let (verdict, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match verdict.is_empty() {
        true => println!("{complaints}seed {seed} FAILED: {}", output.status),
        false => print!("{complaints}{verdict}"),
    }
    Ok(output.status.success())
}
