//! Brings the ensemble back to what the plan says, and requires it to get there in time.

use tracing::info;
use zookery_config::Server;
use zookery_replica::Role;
use zookery_wire::Reconfig;

use crate::Verdict;
use crate::machine::Machine;
use crate::os::{self, Millis};
use crate::world::World;

const RECOVERY_LIMIT: Millis = 20_000;
/// Longer than a member goes on serving without a quorum, and than any segment waits to be retransmitted.
const STEADY_TIME: Millis = 2000;
const RECONFIG_RETRY: Millis = 1000;

/// Returns once every member has served in its planned role, without a break, for a while.
pub fn heal(world: &mut World) -> Verdict {
    world.lift_faults();
    let deadline = os::now() + RECOVERY_LIMIT;
    loop {
        if world.run_until(RECONFIG_RETRY, is_healthy)? && !world.run_until(STEADY_TIME, |it| !is_healthy(it))? {
            info!("all members serve");
            return Ok(());
        }
        if os::now() > deadline {
            let complaints: Vec<_> = world.machines.iter().filter_map(|machine| complaint(world, machine)).collect();
            return Err(format!("{RECOVERY_LIMIT} ms after the last fault, {}", complaints.join(", and ")));
        }
        restore_members(world);
    }
}

fn is_healthy(world: &World) -> bool {
    world.machines.iter().all(|machine| complaint(world, machine).is_none())
}

fn complaint(world: &World, machine: &Machine) -> Option<String> {
    let (host, plan) = (machine.host, &world.plan);
    let Some(replica) = machine.replica() else { return Some(format!("member {host} is down")) };
    let (status, members) = (replica.status(), replica.published().borrow().clone());
    match status.role {
        None => Some(format!("member {host} does not serve")),
        Some(Role::Standalone) => None,
        Some(role) if (role == Role::Observer) != plan.server(host).observer => {
            Some(format!("member {host} serves as {role:?}"))
        }
        _ if status.voters != usize::from(plan.voters) => {
            Some(format!("member {host} counts {} voters", status.voters))
        }
        _ if members.servers() != plan.servers() => Some(format!("member {host} lists {:?}", members.text())),
        _ => None,
    }
}

/// Undoes reconfigs, and only those: a wiped or late member must get its seat without help.
fn restore_members(world: &World) {
    let planned = world.plan.servers();
    let serving = world.machines.iter().filter(|machine| machine.replica().is_some_and(|it| it.is_serving()));
    let mut changed = serving.filter(|it| it.replica().is_some_and(|it| it.published().borrow().servers() != planned));
    if let Some(machine) = changed.next() {
        reconfigure(machine, &planned);
    }
}

/// Asks a member for these servers, and does not wait for the answer.
pub fn reconfigure(machine: &Machine, servers: &[Server]) {
    let lines = servers.iter().map(Server::to_string).collect::<Vec<_>>().join(",");
    machine.spawn(async move |replica| {
        // With the version, a request that was held up cannot undo a later one.
        let from_version = replica.published().borrow().version as i64;
        let change = Reconfig { joining: None, leaving: None, new_members: Some(lines.as_str().into()), from_version };
        let answer = replica.reconfig(&change, true).await;
        info!("reconfig to {lines}: {answer:?}");
    });
}
