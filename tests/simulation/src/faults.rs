//! What can go wrong, and how a seed chooses among it. Faults last a while, so they overlap.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use tracing::info;
use zookery_config::Server;
use zookery_replica::Role;

use crate::drive::Drive;
use crate::machine::{Ending, Machine};
use crate::network::{CLIENTS, Host};
use crate::os::{self, Millis};
use crate::plan::pick;
use crate::world::{Crash, World};
use crate::{Verdict, health};

const DAY: i64 = 86_400_000;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash(Ending),
    CrashInDiskOperation(Ending),
    CleanStop,
    Pause,
    Partition,
    OneWayPartition,
    BrokenLink,
    BrokenConnections,
    SlowDisk,
    FullDisk,
    FailedFlush,
    Wipe,
    Reconfig,
    WallClockJump,
}

const FAULTS: [Fault; 16] = [
    Fault::Crash(Ending::PowerCut),
    Fault::Crash(Ending::Kill),
    Fault::CrashInDiskOperation(Ending::PowerCut),
    Fault::CrashInDiskOperation(Ending::Kill),
    Fault::CleanStop,
    Fault::Pause,
    Fault::Partition,
    Fault::OneWayPartition,
    Fault::BrokenLink,
    Fault::BrokenConnections,
    Fault::SlowDisk,
    Fault::FullDisk,
    Fault::FailedFlush,
    Fault::Wipe,
    Fault::Reconfig,
    Fault::WallClockJump,
];

pub struct Schedule {
    rng: StdRng,
    /// Each seed leaves some faults out, so that the others meet more often.
    menu: Vec<Fault>,
    longest_gap: Millis,
}

impl Schedule {
    pub fn new(mut rng: StdRng, world: &World) -> Schedule {
        let is_possible = |fault: &Fault| match fault {
            Fault::Wipe => world.plan.voters > 1,
            Fault::Reconfig => world.plan.reconfig_enabled,
            _ => true,
        };
        let mut menu: Vec<_> = FAULTS.into_iter().filter(is_possible).collect();
        menu.shuffle(&mut rng);
        menu.truncate(rng.random_range(2..=menu.len()));
        menu.extend(world.plan.reconfig_enabled.then_some(Fault::Reconfig));
        Schedule { longest_gap: pick(&mut rng, &[700, 1500, 3000]), rng, menu }
    }

    pub fn run(&mut self, world: &mut World, time: Millis) -> Verdict {
        // The first start and the forming are over too soon for a fault at a random moment to find them.
        for _ in 0..self.rng.random_range(0..3) {
            let ending = pick(&mut self.rng, &[Ending::PowerCut, Ending::PowerCut, Ending::Kill]);
            self.inject(world, Fault::CrashInDiskOperation(ending))?;
        }
        let end = os::now() + time;
        while os::now() < end {
            let gap = if self.rng.random_bool(0.25) { 30 } else { self.longest_gap };
            world.run_for(self.rng.random_range(0..gap))?;
            let fault = pick(&mut self.rng, &self.menu);
            self.inject(world, fault)?;
        }
        world.run_for(self.rng.random_range(0..self.longest_gap))
    }

    fn inject(&mut self, world: &mut World, fault: Fault) -> Verdict {
        let (mut victims, time) = (self.victims(world), self.time());
        if matches!(fault, Fault::Wipe | Fault::Reconfig | Fault::BrokenLink) {
            victims.truncate(1);
        }
        let (first, until) = (victims[0], os::now() + time);
        info!("FAULT {fault:?} on {victims:?}, for {time} ms");
        match fault {
            Fault::Crash(ending) => {
                world.crash(&self.crash(ending, &victims, time));
                // Again, while it recovers or catches up.
                if self.rng.random_bool(0.3) {
                    let ending = pick(&mut self.rng, &[Ending::PowerCut, Ending::Kill]);
                    world.crash_after(self.operations(), self.crash(ending, &[first], time));
                }
            }
            Fault::CrashInDiskOperation(ending) => {
                world.crash_after(self.operations(), self.crash(ending, &victims, time));
            }
            Fault::CleanStop => victims.iter().for_each(|&host| world[host].stop(time)),
            Fault::Pause => victims.iter().for_each(|&host| world[host].paused_until = until),
            Fault::Partition => self.partition(world, &victims, (true, true), time),
            Fault::OneWayPartition => {
                let is_outward = self.rng.random();
                self.partition(world, &victims, (is_outward, !is_outward), time);
            }
            Fault::BrokenLink => {
                let others = world.plan.hosts().into_iter().chain([CLIENTS]).filter(|&host| host != first);
                let other = pick(&mut self.rng, &others.collect::<Vec<_>>());
                info!("hosts {first} and {other} cannot reach each other");
                world.block(first, other, time);
                world.block(other, first, time);
            }
            Fault::BrokenConnections => victims.iter().for_each(|&host| world.net.break_connections(host, 0.6)),
            Fault::SlowDisk => {
                let longest_wait = pick(&mut self.rng, &[20, 200, 2000]);
                victims.iter().for_each(|&host| world[host].drive.slow_down(longest_wait, time));
            }
            Fault::FullDisk => victims.iter().for_each(|&host| world[host].full_until = until),
            Fault::FailedFlush => victims.iter().for_each(|&host| world[host].drive.disk.fail_next_flush()),
            Fault::Wipe => {
                // Losing a disk is survivable only while the others hold all the data and all the votes.
                health::heal(world)?;
                info!("member {first} loses its disk");
                world[first].end(Ending::PowerCut, time);
                world[first].drive = Drive::new(self.rng.random());
            }
            Fault::Reconfig => health::reconfigure(&world[first], &self.servers(world)),
            Fault::WallClockJump => {
                let jump = self.rng.random_range(-DAY..DAY) / pick(&mut self.rng, &[1, 10_000]);
                victims.iter().for_each(|&host| world[host].shift_wall_clock(jump));
            }
        }
        Ok(())
    }

    /// One member, several or all, and often the leader first.
    fn victims(&mut self, world: &World) -> Vec<Host> {
        let leads = |machine: &Machine| machine.replica().is_some_and(|it| it.status().role == Some(Role::Leader));
        let mut hosts = world.plan.hosts();
        hosts.shuffle(&mut self.rng);
        if self.rng.random_bool(0.4) {
            hosts.sort_by_key(|&host| !leads(&world[host]));
        }
        let several = self.rng.random_range(1..=hosts.len());
        hosts.truncate(pick(&mut self.rng, &[1, 1, 1, 1, several, hosts.len()]));
        hosts
    }

    /// From less than a heartbeat to more than a session's timeout.
    fn time(&mut self) -> Millis {
        let longest = pick(&mut self.rng, &[50, 500, 2000, 2000, 6000]);
        self.rng.random_range(1..longest)
    }

    fn operations(&mut self) -> u64 {
        let most = pick(&mut self.rng, &[10, 50, 50, 150]);
        let operations = self.rng.random_range(0..most);
        info!("the crash comes after {operations} disk operations");
        operations
    }

    fn crash(&mut self, ending: Ending, victims: &[Host], time: Millis) -> Crash {
        Crash { ending, victims: victims.iter().map(|&host| (host, self.rng.random_range(time / 2..=time))).collect() }
    }

    /// Clients usually still reach both sides, which is what tempts a cut-off member to answer wrongly.
    fn partition(&mut self, world: &mut World, inside: &[Host], (outward, inward): (bool, bool), time: Millis) {
        let hosts = world.plan.hosts();
        let is_everyone = inside.len() == hosts.len();
        let mut outside: Vec<_> = hosts.into_iter().filter(|host| is_everyone || !inside.contains(host)).collect();
        outside.extend(self.rng.random_bool(0.2).then_some(CLIENTS));
        info!("{inside:?} are cut off from {outside:?}, outward: {outward}, inward: {inward}");
        for (one, other) in inside.iter().flat_map(|&one| outside.iter().map(move |&other| (one, other))) {
            if outward && one != other {
                world.block(one, other, time);
            }
            if inward && one != other {
                world.block(other, one, time);
            }
        }
    }

    /// Some of the planned servers, of which at least two vote.
    fn servers(&mut self, world: &World) -> Vec<Server> {
        let mut servers = world.plan.servers();
        servers.shuffle(&mut self.rng);
        servers.truncate(self.rng.random_range(2..=servers.len()));
        for (position, server) in servers.iter_mut().enumerate() {
            server.observer = position >= 2 && self.rng.random_bool(0.3);
        }
        servers
    }
}
