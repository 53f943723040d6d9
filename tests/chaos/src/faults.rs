//! The faults. Each undoes itself, so that it ends with all members running on a whole network.

use std::ops::Range;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::membership;

pub const SESSION_TIMEOUT: Duration = Duration::from_secs(3);
/// In milliseconds: from less than a leader's timeout to more than a session's.
const OUTAGE: Range<u64> = 300..4500;
const BRIEF_OUTAGE: Range<u64> = 0..2000;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillLeaders,
    KillAnyone,
    Terminate,
    Pause,
    Partition,
    OneWayPartition,
    /// One follower is cut off for long. Each election restarts the sessions' timers, so this is when they run out.
    Exile,
    Wipe,
    RestartAll,
    ChangeMembers,
    /// A partition, a pause and a kill at once, which may leave no quorum.
    Storm,
}

pub const ALL: [Fault; 11] = [
    Fault::KillLeaders,
    Fault::KillAnyone,
    Fault::Terminate,
    Fault::Pause,
    Fault::Partition,
    Fault::OneWayPartition,
    Fault::Exile,
    Fault::Wipe,
    Fault::RestartAll,
    Fault::ChangeMembers,
    Fault::Storm,
];

pub async fn inject(fault: Fault, cluster: &mut Cluster, rng: &mut StdRng) {
    cluster.note(format_args!("-- {fault:?}"));
    match fault {
        Fault::KillLeaders => {
            for _ in 0..4 {
                let leader = cluster.leader().await;
                rest(rng, 0..200).await;
                cluster.kill(leader);
                rest(rng, 0..300).await;
                cluster.start(leader);
            }
        }
        Fault::KillAnyone => {
            let victim = anyone(cluster, rng);
            cluster.kill(victim);
            rest(rng, BRIEF_OUTAGE).await;
            cluster.start(victim);
            // Again, while it reads its files or takes in a snapshot.
            rest(rng, 0..100).await;
            cluster.kill(victim);
            cluster.start(victim);
        }
        Fault::Terminate => {
            // Only a member that is up has its signal handler.
            cluster.await_health().await;
            let victim = likely_leader(cluster, rng).await;
            cluster.terminate(victim).await;
            rest(rng, 0..500).await;
            cluster.start(victim);
        }
        Fault::Pause => {
            let victim = likely_leader(cluster, rng).await;
            cluster.pause(victim);
            rest(rng, OUTAGE).await;
            cluster.resume(victim);
        }
        Fault::Partition => {
            let (few, many) = sides(cluster, rng).await;
            // At times one member still reaches both sides.
            let many = &many[usize::from(rng.random_bool(0.3))..];
            cluster.cut(&few, many);
            cluster.cut(many, &few);
            rest(rng, OUTAGE).await;
            cluster.heal();
        }
        Fault::OneWayPartition => {
            let mut sides = <[_; 2]>::from(sides(cluster, rng).await);
            sides.shuffle(rng);
            cluster.cut(&sides[0], &sides[1]);
            rest(rng, OUTAGE).await;
            cluster.heal();
        }
        Fault::Exile => {
            cluster.await_health().await;
            let (leader, mut others) = (cluster.leader().await, cluster.seated.clone());
            others.shuffle(rng);
            let exile = others.remove(usize::from(others[0] == leader));
            cluster.cut(&[exile], &others);
            cluster.cut(&others, &[exile]);
            sleep(SESSION_TIMEOUT * 2).await;
            cluster.heal();
        }
        Fault::Wipe => {
            // Losing a disk while another member is missing can lose writes, in any system.
            cluster.await_health().await;
            let victim = likely_leader(cluster, rng).await;
            cluster.kill(victim);
            cluster.note(format_args!("wipe server {}", victim + 1));
            cluster.members[victim].wipe();
            cluster.start(victim);
            cluster.await_health().await;
        }
        Fault::RestartAll => {
            let mut order = cluster.seated.clone();
            order.iter().for_each(|index| cluster.kill(*index));
            order.shuffle(rng);
            rest(rng, BRIEF_OUTAGE).await;
            for index in order {
                cluster.start(index);
                rest(rng, 0..200).await;
            }
        }
        Fault::ChangeMembers => {
            membership::resize(cluster, rng).await;
            rest(rng, 0..1000).await;
            membership::resize(cluster, rng).await;
        }
        Fault::Storm => {
            let (few, many) = sides(cluster, rng).await;
            let [paused, killed] = cluster.seated.sample_array(rng).expect("there are three members");
            cluster.cut(&few, &many);
            cluster.cut(&many, &few);
            rest(rng, 0..1500).await;
            cluster.pause(paused);
            cluster.kill(killed);
            rest(rng, 0..1000).await;
            cluster.start(killed);
            cluster.heal();
            rest(rng, 0..1000).await;
            cluster.resume(paused);
        }
    }
}

pub async fn rest(rng: &mut StdRng, millis: Range<u64>) {
    sleep(Duration::from_millis(rng.random_range(millis))).await;
}

fn anyone(cluster: &Cluster, rng: &mut StdRng) -> usize {
    *cluster.seated.choose(rng).expect("there are members")
}

async fn likely_leader(cluster: &Cluster, rng: &mut StdRng) -> usize {
    if rng.random_bool(0.6) { cluster.leader().await } else { anyone(cluster, rng) }
}

/// The largest minority, likely with the leader in it, and the rest.
async fn sides(cluster: &Cluster, rng: &mut StdRng) -> (Vec<usize>, Vec<usize>) {
    let (first, mut few) = (likely_leader(cluster, rng).await, cluster.seated.clone());
    few.shuffle(rng);
    few.sort_by_key(|index| *index != first);
    let many = few.split_off(few.len() / 2);
    (few, many)
}
