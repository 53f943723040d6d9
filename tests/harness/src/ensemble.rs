//! Members that list each other.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use crate::{Member, eventually_some};

/// Derefs to its members, so `ensemble[0]` is the first. Methods speak in those indexes, not in server ids.
pub struct Ensemble {
    pub members: Vec<Member>,
}

impl Ensemble {
    /// Stopped members with the ids 1 to `size`. One alone is a standalone server.
    pub fn new(binary: impl AsRef<Path>, size: u64) -> Ensemble {
        Ensemble::with_ids(binary, 1..=size)
    }

    pub fn with_ids(binary: impl AsRef<Path>, ids: impl IntoIterator<Item = u64>) -> Ensemble {
        let ensemble = Ensemble { members: ids.into_iter().map(|id| Member::new(&binary, id)).collect() };
        for member in ensemble.iter() {
            ensemble.set(&format!("server.{}", member.id), member.server_spec());
        }
        ensemble
    }

    /// Members that all serve, with `settings` added to each zoo.cfg.
    pub async fn launch(binary: impl AsRef<Path>, size: u64, settings: &[(&str, &str)]) -> Ensemble {
        let mut ensemble = Ensemble::new(binary, size);
        settings.iter().for_each(|(key, value)| ensemble.set(key, value));
        ensemble.start().await;
        ensemble
    }

    /// Adds or replaces a line of every zoo.cfg.
    pub fn set(&self, key: &str, value: impl Display) {
        self.iter().for_each(|member| member.set(key, &value));
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        for member in self.iter_mut() {
            member.env.insert(name.into(), value.into());
        }
    }

    /// Starts those that are stopped, and waits until all serve.
    pub async fn start(&mut self) {
        for member in self.iter_mut() {
            if !member.is_running() {
                member.start();
            }
        }
        for member in self.iter_mut() {
            member.serving().await;
        }
    }

    /// As kill -9 of all that run.
    pub fn kill(&mut self) {
        for member in self.iter_mut() {
            if member.is_running() {
                member.kill();
            }
        }
    }

    pub fn connect_string(&self) -> String {
        self.iter().map(|member| member.address().to_string()).collect::<Vec<_>>().join(",")
    }

    /// Waits until exactly one member says that it leads, or is standalone.
    pub async fn leader(&self) -> usize {
        eventually_some("one leader", async || {
            let leaders = self.in_mode(&["leader", "standalone"]).await;
            (leaders.len() == 1).then(|| leaders[0])
        })
        .await
    }

    /// Waits until some member says that it follows.
    pub async fn follower(&self) -> usize {
        eventually_some("a follower", async || self.in_mode(&["follower"]).await.pop()).await
    }

    async fn in_mode(&self, modes: &[&str]) -> Vec<usize> {
        let mut found = Vec::new();
        for (index, member) in self.iter().enumerate() {
            found.extend(member.mode().await.filter(|mode| modes.contains(&mode.as_str())).map(|_| index));
        }
        found
    }

    /// Waits until all members that are awake serve the same zxid and digest, and returns that answer to `hash`.
    /// Two digests for one zxid fail at once.
    pub async fn converged(&mut self) -> String {
        eventually_some("the members to hold the same tree", async || {
            let mut hashes = Vec::new();
            for member in self.iter_mut() {
                if member.is_awake() {
                    member.mode().await?;
                    hashes.push(member.word("hash").await?);
                }
            }
            hashes.sort();
            hashes.dedup();
            for pair in hashes.windows(2) {
                assert_ne!(pair[0].split(':').next(), pair[1].split(':').next(), "the trees differ: {pair:?}");
            }
            hashes.pop().filter(|_| hashes.is_empty())
        })
        .await
    }
}

impl Deref for Ensemble {
    type Target = Vec<Member>;

    fn deref(&self) -> &Vec<Member> {
        &self.members
    }
}

impl DerefMut for Ensemble {
    fn deref_mut(&mut self) -> &mut Vec<Member> {
        &mut self.members
    }
}
