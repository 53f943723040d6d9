//! The members of one round, the means to hurt them, and a journal of what was done.

use std::fmt::Display;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Instant;

use zookery_harness::{Member, eventually, eventually_some};
use zookery_peer::Tcp;
use zookery_workload::four_letter_word;

use crate::firewall;

/// An ensemble of three has two spares to grow by.
pub const POOL: usize = 5;

/// Methods speak in indexes of `members`, which are one below the server ids.
pub struct Cluster {
    pub members: Vec<Member>,
    /// Those that belong to the ensemble, in order. The others are stopped.
    pub seated: Vec<usize>,
    pub uses_reconfig: bool,
    pub journal: Vec<String>,
    started: Instant,
}

impl Cluster {
    /// Starts the first `size` members, and does not wait for them.
    pub fn launch(binary: &Path, size: usize, uses_reconfig: bool) -> Cluster {
        let members = (1..=POOL as u64).map(|id| Member::new(binary, id)).collect();
        let (seated, journal): (Vec<_>, _) = ((0..size).collect(), Vec::new());
        let mut cluster = Cluster { members, seated: seated.clone(), uses_reconfig, journal, started: Instant::now() };
        for member in &cluster.members {
            // The least allowed: a second or two of absence then takes a snapshot to make up.
            member.set("snapshotLogBytes", 65536);
            member.set("reconfigEnabled", uses_reconfig);
            member.set("skipACL", "yes");
        }
        for &index in &seated {
            cluster.list(index, &seated);
            cluster.start(index);
        }
        cluster
    }

    pub fn note(&mut self, what: impl Display) {
        self.journal.push(format!("{:.4}s {what}\n", self.started.elapsed().as_secs_f64()));
    }

    pub fn server_line(&self, index: usize) -> String {
        format!("server.{}={}", self.members[index].id, self.members[index].server_spec())
    }

    /// Makes one member's zoo.cfg list exactly these servers.
    pub fn list(&self, index: usize, servers: &[usize]) {
        let config = self.members[index].config();
        let kept = config.lines().filter(|line| !line.starts_with("server.") && !line.starts_with("dynamicConfigFile"));
        let lines = kept.map(String::from).chain(servers.iter().map(|server| self.server_line(*server)));
        self.members[index].write_config(&lines.map(|line| line + "\n").collect::<String>());
    }

    /// Notes an act on a member, which must not have exited by itself.
    fn victim(&mut self, act: &str, index: usize) -> &mut Member {
        self.note(format_args!("{act} server {}", index + 1));
        let member = &mut self.members[index];
        assert!(member.is_running(), "server {} exited by itself: {:?}", index + 1, member.process().status());
        member
    }

    pub fn start(&mut self, index: usize) {
        self.note(format_args!("start server {}", index + 1));
        let member = &mut self.members[index];
        member.start_with(member.command("serve").gid(firewall::group_of(member)));
    }

    pub fn kill(&mut self, index: usize) {
        self.victim("kill", index).kill();
    }

    pub async fn terminate(&mut self, index: usize) {
        let status = self.victim("terminate", index).terminate().await;
        assert!(status.success(), "server {} answered SIGTERM with {status}", index + 1);
    }

    pub fn pause(&mut self, index: usize) {
        self.victim("pause", index).pause();
    }

    pub fn resume(&mut self, index: usize) {
        self.victim("resume", index).resume();
    }

    /// Blocks the calls of each in `from` to each in `to`.
    pub fn cut(&mut self, from: &[usize], to: &[usize]) {
        let ids = |side: &[usize]| side.iter().map(|index| index + 1).collect::<Vec<_>>();
        self.note(format_args!("cut servers {:?} -> {:?}", ids(from), ids(to)));
        let links = from.iter().flat_map(|from| to.iter().map(move |to| (*from, *to)));
        firewall::cut(links.map(|(from, to)| (&self.members[from], &self.members[to])));
    }

    pub fn heal(&mut self) {
        self.note("heal the network");
        firewall::heal();
    }

    pub fn address(&self, index: usize) -> String {
        self.members[index].address().to_string()
    }

    async fn ask(&self, index: usize, word: &str) -> String {
        four_letter_word(&Tcp, &self.address(index), word).await.unwrap_or_default()
    }

    /// Waits for a member that says it leads.
    pub async fn leader(&self) -> usize {
        eventually_some("a leader", async || {
            for &index in &self.seated {
                if self.ask(index, "srvr").await.contains("Mode: leader") {
                    return Some(index);
                }
            }
            None
        })
        .await
    }

    /// The voters as one member publishes them, and the version of that list. Nothing unless it serves.
    pub async fn published(&self, index: usize) -> Option<(Vec<usize>, i64)> {
        let answer = self.ask(index, "conf").await;
        let version = i64::from_str_radix(answer.split_once("\nversion=")?.1.trim(), 16).ok()?;
        let listed = (0..POOL).filter(|index| answer.contains(&format!("\nserver.{}=", index + 1)));
        Some((listed.collect(), version))
    }

    /// Waits until all seated members serve, and know themselves to be the ensemble.
    pub async fn await_health(&mut self) {
        for index in self.seated.clone() {
            self.members[index].serving().await;
            let what = format!("server {} to list the members at indexes {:?}", index + 1, self.seated);
            eventually(&what, async || self.published(index).await.is_some_and(|(listed, _)| listed == self.seated))
                .await;
        }
    }
}
