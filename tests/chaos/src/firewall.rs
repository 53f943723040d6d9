//! Partitions between members that share one loopback.
//!
//! Each member runs under a group id of its own, by which nftables knows the sockets that it dials from. Packets
//! vanish as on a real network, and a dead member still refuses a dial, neither of which a proxy could imitate.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs};

use zookery_harness::Member;

/// Holds the name of the namespace that this process has left.
const OUTER_NAMESPACE: &str = "ZOOKERY_CHAOS_OUTER_NAMESPACE";
const FIRST_GROUP: u32 = 61000;

/// Marks on the way out and drops on the way in, since the kernel tells a sender of a drop on the way out.
const TABLE: &str = "table ip chaos
    delete table ip chaos
    table ip chaos {
        counter dropped {}
        chain cut { type filter hook output priority 0; }
        chain sink { type filter hook input priority 0; meta mark 1 counter name dropped drop; }
    }";

/// Starts this program again in a new network namespace, unless it is there already.
pub fn isolate() -> Result<(), String> {
    let namespace = fs::read_link("/proc/self/ns/net").map_err(|error| format!("no network namespaces: {error}"))?;
    if env::var_os(OUTER_NAMESPACE).is_none_or(|outer| outer == namespace) {
        let program = env::current_exe().map_err(|error| error.to_string())?;
        let mut unshare = Command::new("unshare");
        let error =
            unshare.arg("--net").arg(program).args(env::args_os().skip(1)).env(OUTER_NAMESPACE, namespace).exec();
        return Err(format!("cannot run unshare: {error}"));
    }
    run("ip", &["link", "set", "lo", "up"]).and_then(|_| run("nft", &[TABLE])).map(drop)
}

fn run(program: &str, args: &[&str]) -> Result<String, String> {
    match Command::new(program).args(args).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr))),
        Err(error) => Err(format!("cannot run {program}: {error}\nhelp: install nftables and iproute2")),
    }
}

fn nft(script: &str) -> String {
    run("nft", &[script]).unwrap_or_else(|why| panic!("the test itself is broken: {why}"))
}

pub fn group_of(member: &Member) -> u32 {
    FIRST_GROUP + member.id as u32
}

/// Silences the connections that the first of each pair dials to the second. Those dialed the other way still work.
pub fn cut<'a>(links: impl Iterator<Item = (&'a Member, &'a Member)>) {
    let rules = links.map(|(from, to)| {
        let (group, port) = (group_of(from), to.peer_port.number);
        format!("add rule ip chaos cut meta skgid {group} tcp dport {port} meta mark set 1\n")
    });
    nft(&rules.collect::<String>());
}

pub fn heal() {
    nft("flush chain ip chaos cut");
}

/// Since the last call.
pub fn take_dropped_packets() -> u64 {
    let counter = nft("reset counter ip chaos dropped");
    let count = counter.split_whitespace().skip_while(|word| *word != "packets").nth(1);
    count.and_then(|count| count.parse().ok()).expect("nft prints a counter")
}
