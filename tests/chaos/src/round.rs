//! One round: a new ensemble, load, every fault in a seeded order, and the verdict.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use futures_util::FutureExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use zookery_harness::eventually;
use zookery_peer::Tcp;
use zookery_workload::{History, Options, Summary, Workload, check, digests_agree};

use crate::cluster::{Cluster, POOL};
use crate::{faults, firewall};

/// So many new writes show that the ensemble works again.
const PROOF_OF_LIFE: u64 = 50;

#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    pub size: usize,
    uses_reconfig: bool,
}

impl Plan {
    /// Four seeds in a row pair each size with each way to change the members.
    pub fn new(seed: u64, size: Option<usize>) -> Plan {
        Plan { seed, size: size.unwrap_or([3, 5][seed as usize % 2]), uses_reconfig: matches!(seed % 4, 1 | 2) }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let way = if self.uses_reconfig { "reconfig" } else { "files" };
        write!(out, "seed {}, {} members by {way}", self.seed, self.size)
    }
}

pub struct Report {
    pub summary: Summary,
    duration: Duration,
    /// What the faults came to, from the journal and the members' logs.
    tally: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (seconds, faults) = (self.duration.as_secs(), faults::ALL.len());
        write!(out, "{seconds} s, {faults} faults ({}), {}", self.tally.join(", "), self.summary)
    }
}

pub struct Failure {
    pub why: String,
    pub folder: PathBuf,
}

pub async fn play(binary: &Path, plan: Plan) -> Result<Report, Failure> {
    let (started, mut rng) = (Instant::now(), StdRng::seed_from_u64(plan.seed));
    let mut cluster = Cluster::launch(binary, plan.size, plan.uses_reconfig);
    let addresses = (0..POOL).map(|index| cluster.address(index)).collect();
    let (session_timeout, pause) = (faults::SESSION_TIMEOUT, Duration::from_millis(20));
    let options = Options { session_timeout, pause, ..Options::default() };
    let workload = Workload::start(Arc::new(Tcp), addresses, rng.random(), options);
    cluster.note("the history starts");

    // The harness panics when a member exits or stays stuck. The history is still worth checking then.
    let survived = AssertUnwindSafe(inject_all(&mut cluster, &workload, &mut rng)).catch_unwind().await;
    cluster.heal();
    let dropped_packets = firewall::take_dropped_packets();
    let history = workload.finish().await;
    let verdict = async {
        let summary = check(&history).map_err(|violation| violation.to_string())?;
        survived.map_err(|panic| panic.downcast_ref::<String>().cloned().unwrap_or("see the panic above".into()))?;
        let seated: Vec<_> = cluster.seated.iter().map(|index| cluster.address(*index)).collect();
        digests_agree(Arc::new(Tcp), &seated).await.map_err(|violation| violation.to_string())?;
        Ok(Report { summary, duration: started.elapsed(), tally: tally(&cluster, dropped_packets)? })
    };
    verdict.await.map_err(|why: String| {
        let folder = keep_evidence(plan, &cluster, &history, &why);
        Failure { folder: folder.unwrap_or_else(|error| panic!("cannot keep the logs ({error}) of: {why}")), why }
    })
}

async fn inject_all(cluster: &mut Cluster, workload: &Workload, rng: &mut StdRng) {
    let mut order = faults::ALL;
    order.shuffle(rng);
    await_recovery(cluster, workload).await;
    for fault in order {
        faults::inject(fault, cluster, rng).await;
        // Otherwise the next fault strikes while this one is still being made good.
        if rng.random_bool(0.7) {
            await_recovery(cluster, workload).await;
        }
    }
    await_recovery(cluster, workload).await;
}

async fn await_recovery(cluster: &mut Cluster, workload: &Workload) {
    cluster.await_health().await;
    let goal = workload.acknowledged_writes() + PROOF_OF_LIFE;
    eventually("writes to succeed", async || workload.acknowledged_writes() >= goal).await;
}

/// A count of 0 means that some fault did nothing, and so that the round proved less than it claims.
fn tally(cluster: &Cluster, dropped_packets: u64) -> Result<Vec<String>, String> {
    let logs: String = cluster.members.iter().map(|member| member.log()).collect();
    let counts = [
        ("kills", cluster.journal.iter().filter(|line| line.contains(" kill ")).count()),
        ("packets dropped", dropped_packets as usize),
        ("elections", logs.matches("leading the ensemble").count()),
        ("snapshots sent", logs.matches("from the leader's snapshot").count()),
    ];
    let describe = |(what, count)| match count {
        0 => Err(format!("the faults had too little effect: no {what}")),
        _ => Ok(format!("{count} {what}")),
    };
    counts.into_iter().map(describe).collect()
}

fn keep_evidence(plan: Plan, cluster: &Cluster, history: &History, why: &str) -> io::Result<PathBuf> {
    let folder = tempfile::TempDir::with_prefix(format!("zookery-chaos-{}-", plan.seed))?.keep();
    fs::write(folder.join("failure"), format!("{plan}: {why}\n"))?;
    fs::write(folder.join("faults"), cluster.journal.concat())?;
    fs::write(folder.join("history"), history.to_string())?;
    for member in &cluster.members {
        fs::write(folder.join(format!("server-{}.log", member.id)), member.log())?;
        fs::write(folder.join(format!("server-{}.cfg", member.id)), member.config())?;
    }
    Ok(folder)
}
