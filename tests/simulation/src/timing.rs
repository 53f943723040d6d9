//! Holds an idle ensemble to the times that it promises. Only a virtual clock can do that without flaking.

use rand::RngExt;
use rand::rngs::StdRng;
use zookery_replica::Role;

use crate::machine::Ending;
use crate::network::Host;
use crate::os::{self, Millis};
use crate::plan::Plan;
use crate::world::World;
use crate::{Verdict, health};

const LEADER_TIMEOUT: Millis = 900;
/// The promised 400 ms, less a round trip.
const HARMLESS_STALL: Millis = 385;

/// The times leave little room for slow links.
pub fn applies_to(plan: &Plan) -> bool {
    plan.voters >= 3 && plan.latency.most <= 3
}

pub fn check(world: &mut World, rng: &mut StdRng) -> Verdict {
    health::heal(world)?;
    let elected @ (term, leader) = latest_leader(world).ok_or("nobody leads")?;
    let followers: Vec<_> = world.plan.hosts().into_iter().filter(|&host| host != leader).collect();
    for &follower in &followers {
        world[follower].end(Ending::Kill, 0);
        health::heal(world)?;
    }
    let pauses = followers.iter().map(|&follower| (follower, 2 * LEADER_TIMEOUT));
    for (host, time) in pauses.chain([(leader, HARMLESS_STALL); 3]) {
        world[host].paused_until = os::now() + time;
        world.run_for(time + rng.random_range(LEADER_TIMEOUT..2 * LEADER_TIMEOUT))?;
        if latest_leader(world) != Some(elected) {
            return Err(format!("member {host} paused for {time} ms, and member {leader} lost the lead"));
        }
    }

    world[leader].paused_until = os::now() + LEADER_TIMEOUT;
    world.run_for(LEADER_TIMEOUT - 1)?;
    match latest_leader(world) {
        Some((later, _)) if later > term => Ok(()),
        _ => Err(format!("member {leader} has hung for {LEADER_TIMEOUT} ms, and nobody has replaced it")),
    }
}

/// With its term first.
fn latest_leader(world: &World) -> Option<(u64, Host)> {
    let statuses = world.machines.iter().filter_map(|machine| Some((machine.replica()?.status(), machine.host)));
    statuses.filter(|(status, _)| status.role == Some(Role::Leader)).map(|(status, host)| (status.term, host)).max()
}
