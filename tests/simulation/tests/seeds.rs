//! Runs a few seeds, or those in `ZOOKERY_SEEDS`, and shows that a seed replays.

use std::env;
use std::process::{Command, Stdio};

fn simulation(seeds: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zookery-simulation"));
    command.env("ZOOKERY_SEEDS", seeds);
    command
}

#[test]
fn seeds_pass() {
    let seeds = env::var("ZOOKERY_SEEDS").unwrap_or("0..4".into());
    assert!(simulation(&seeds).status().unwrap().success());
}

#[test]
fn a_seed_replays_exactly_with_logs_or_without() {
    for seed in ["0", "2"] {
        let runs = ["off", "zookery=info"]
            .map(|log| simulation(seed).env("ZOOKERY_LOG", log).stdout(Stdio::piped()).stderr(Stdio::null()).spawn());
        let [quiet, logged] =
            runs.map(|run| String::from_utf8(run.unwrap().wait_with_output().unwrap().stdout).unwrap());
        assert!(quiet.contains(", trace "), "{quiet}");
        assert_eq!(quiet, logged);
    }
}
