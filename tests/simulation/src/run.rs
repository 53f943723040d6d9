//! One seed's run, from the first start to the verdict.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tracing::info;
use zookery_workload::{History, Options, Workload};

use crate::faults::Schedule;
use crate::network::{CLIENTS, address};
use crate::os::{self, Millis};
use crate::plan::{CLIENT_PORT, Plan, pick};
use crate::world::World;
use crate::{Verdict, health, timing, trace};

const FAULT_TIME: Millis = 15_000;
const CLIENT_PATIENCE: Duration = Duration::from_secs(30);
const LEAST_WRITES: u64 = 100;
const CONVERGENCE_LIMIT: Millis = 5000;

/// Returns a line that sums the run up. There can be only one run in a process.
pub fn run(seed: u64) -> Verdict<String> {
    os::take_over(seed);
    let mut rng = StdRng::seed_from_u64(!seed);
    let plan = Plan::new(&mut rng);
    info!("{plan:?}");
    let mut world = World::new(plan, &mut rng);
    // The other seeds have faults while the ensemble forms.
    if seed.is_multiple_of(3) && timing::applies_to(&world.plan) {
        timing::check(&mut world, &mut rng)?;
    }
    let (finish, mut finished) = start_clients(&world, &mut rng);

    Schedule::new(rng, &world).run(&mut world, FAULT_TIME)?;
    health::heal(&mut world)?;
    finish.send(()).expect("the clients wait for this");
    // The clients give up by themselves, and their history then says so.
    while finished.is_empty() {
        world.run_for(1)?;
    }
    let history = finished.try_recv().expect("it has arrived");
    let summary = zookery_workload::check(&history).map_err(|violation| violation.to_string())?;
    converge(&mut world)?;
    Ok(format!("{} members, {} ms, trace {:016x}, {summary}", world.machines.len(), os::now(), trace::hash()))
}

/// Returns a way to tell the clients to finish, and the history that they then hand in.
fn start_clients(world: &World, rng: &mut StdRng) -> (oneshot::Sender<()>, oneshot::Receiver<History>) {
    let options = Options {
        writers: rng.random_range(2..=4),
        keys: rng.random_range(2..=6),
        value_bytes: pick(rng, &[16, 128, 128, 1500]),
        pause: Duration::from_millis(pick(rng, &[50, 150, 400])),
        // Members report contact less often for the longest.
        session_timeout: Duration::from_secs(pick(rng, &[3, 4, 6])),
        patience: CLIENT_PATIENCE,
    };
    info!("{options:?}");
    let addresses = world.plan.hosts().into_iter().map(|host| address(host, CLIENT_PORT).to_string()).collect();
    let (network, seed, (finish, told)) = (world.net.interface(CLIENTS), rng.random(), oneshot::channel());
    let history = world.clients.spawn(async move {
        let workload = Workload::start(network, addresses, seed, options);
        told.await.ok();
        // A harsh schedule can leave too short a history for the checks to mean anything.
        let deadline = Instant::now() + CLIENT_PATIENCE;
        while workload.acknowledged_writes() < LEAST_WRITES && Instant::now() < deadline {
            sleep(Duration::from_millis(100)).await;
        }
        workload.finish().await
    });
    (finish, history)
}

/// Requires all members to reach one zxid, with one digest.
fn converge(world: &mut World) -> Verdict {
    let zxids =
        |world: &World| -> Vec<_> { world.machines.iter().map(|it| Some(it.replica()?.tree().zxid())).collect() };
    if !world
        .run_until(CONVERGENCE_LIMIT, |world| zxids(world).iter().all(|it| it.is_some() && *it == zxids(world)[0]))?
    {
        return Err(format!("the members stay at different zxids: {:?}", zxids(world)));
    }
    world.inspect()
}
