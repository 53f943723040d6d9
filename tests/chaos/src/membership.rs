//! Grows and shrinks the ensemble the way its operator would: by `reconfig`, or by editing files.

use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use tokio::time::{sleep, timeout};
use zookery_harness::{Client, eventually};
use zookery_wire::{ErrorCode, Reconfig, Request};

use crate::cluster::{Cluster, POOL};

const RECONFIG_TIMEOUT: Duration = Duration::from_secs(5);

/// From three members to five, or from five to any three.
pub async fn resize(cluster: &mut Cluster, rng: &mut StdRng) {
    let (old, mut new) = (cluster.seated.clone(), Vec::from_iter(0..POOL));
    if old.len() == POOL {
        new = old.sample(rng, 3).copied().collect();
        new.sort();
    }
    cluster.await_health().await;
    cluster.note(format_args!("change the members to {:?}", new.iter().map(|index| index + 1).collect::<Vec<_>>()));
    if cluster.uses_reconfig {
        by_reconfig(cluster, rng, &new).await;
    } else {
        by_files(cluster, rng, &new).await;
    }
    cluster.seated = new.clone();
    cluster.await_health().await;
    for index in old.into_iter().filter(|index| !new.contains(index)) {
        cluster.terminate(index).await;
    }
}

/// Edits and restarts one member after another, with the newcomers anywhere in the order.
async fn by_files(cluster: &mut Cluster, rng: &mut StdRng, new: &[usize]) {
    let mut order = new.to_vec();
    order.shuffle(rng);
    for index in order {
        let was_seated = cluster.seated.contains(&index);
        if was_seated {
            cluster.terminate(index).await;
        }
        cluster.list(index, new);
        cluster.start(index);
        if was_seated {
            cluster.members[index].serving().await;
        }
    }
}

/// At times the leader is killed in the middle, and the request is repeated until the change shows.
async fn by_reconfig(cluster: &mut Cluster, rng: &mut StdRng, new: &[usize]) {
    let (staying, joining): (Vec<usize>, Vec<usize>) = new.iter().partition(|index| cluster.seated.contains(index));
    for &index in &joining {
        cluster.list(index, new);
        cluster.start(index);
    }
    let lines = |servers: &[usize]| servers.iter().map(|index| cluster.server_line(*index)).collect::<Vec<_>>();
    let leaving = cluster.seated.iter().filter(|index| !new.contains(index)).map(|index| (index + 1).to_string());
    let text = |items: Vec<String>| (!items.is_empty()).then(|| items.join(",").into());
    let is_whole = rng.random_bool(0.5);
    let change = Reconfig {
        joining: text(lines(&joining)).filter(|_| !is_whole),
        leaving: text(leaving.collect()).filter(|_| !is_whole),
        new_members: text(lines(new)).filter(|_| is_whole),
        from_version: -1,
    };
    let asked = *staying.choose(rng).expect("three members stay");
    let mut kill_after = rng.random_bool(0.5).then(|| Duration::from_millis(rng.random_range(0..40)));

    eventually("the reconfig to take effect", async || {
        let Some((listed, from_version)) = cluster.published(asked).await else { return false };
        if listed == new {
            return true;
        }
        // With a version, a request that was given up on cannot undo a later change.
        let request = Request::Reconfig(Reconfig { from_version, ..change.clone() });
        let (address, leader) = (cluster.members[asked].address(), cluster.leader().await);
        let call = timeout(RECONFIG_TIMEOUT, async { Client::open(address).await?.try_call(request).await });
        let sabotage = async {
            if let Some(delay) = kill_after.take() {
                sleep(delay).await;
                cluster.kill(leader);
                cluster.start(leader);
            }
        };
        let error = tokio::join!(call, sabotage).0.ok().flatten().map(|reply| reply.err);
        cluster.note(format_args!("reconfig on server {} gave the error code {error:?}", asked + 1));
        let passing = [ErrorCode::BadVersion, ErrorCode::NewConfigNoQuorum, ErrorCode::ReconfigInProgress];
        let is_passing = |error| error == 0 || passing.map(|code| code as i32).contains(&error);
        assert!(error.is_none_or(is_passing), "a sound reconfig was refused with {error:?}");
        false
    })
    .await;
}
