//! The machines, the clients and the network between them, moved on one millisecond at a time.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use rand::RngExt;
use rand::rngs::StdRng;
use tracing::info;

use crate::drive::Drive;
use crate::executor::Executor;
use crate::machine::{Ending, Machine};
use crate::network::{CLIENTS, Host, Net};
use crate::os::{self, Millis};
use crate::plan::{Plan, pick};
use crate::{Verdict, trace};

const INSPECTION_INTERVAL: Millis = 50;

pub struct World {
    pub plan: Plan,
    pub net: Net,
    pub machines: Vec<Machine>,
    pub clients: Executor,
    /// Each blocked direction, and when it opens.
    blocks: Vec<(Host, Host, Millis)>,
    /// What happens when a host's disk has done its last operation.
    fuses: BTreeMap<Host, Crash>,
    /// The first digest seen at each zxid, and where.
    digests: BTreeMap<i64, (u64, Host)>,
}

#[derive(Clone, Debug)]
pub struct Crash {
    pub ending: Ending,
    /// Each with its downtime.
    pub victims: Vec<(Host, Millis)>,
}

impl World {
    pub fn new(plan: Plan, rng: &mut StdRng) -> World {
        let net = Net::new(rng.random(), plan.latency);
        let latest_start = pick(rng, &[0, 20, 500, 4000]);
        let machine = |host| {
            let (drive, start) = (Drive::new(rng.random()), rng.random_range(0..=latest_start));
            Machine::new(host, plan.config(host), net.clone(), drive, start)
        };
        let machines = plan.hosts().into_iter().map(machine).collect();
        let (blocks, fuses, digests) = Default::default();
        World { plan, net, machines, clients: Executor::new(), blocks, fuses, digests }
    }

    pub fn run_for(&mut self, time: Millis) -> Verdict {
        (0..time).try_for_each(|_| self.step())
    }

    /// Whether `is_done` came true within `limit`.
    pub fn run_until(&mut self, limit: Millis, mut is_done: impl FnMut(&World) -> bool) -> Verdict<bool> {
        let deadline = os::now() + limit;
        while !is_done(self) {
            if os::now() >= deadline {
                return Ok(false);
            }
            self.run_for(INSPECTION_INTERVAL)?;
        }
        Ok(true)
    }

    fn step(&mut self) -> Verdict {
        os::advance();
        for (from, to, _) in self.blocks.extract_if(.., |(_, _, until)| *until <= os::now()) {
            self.net.unblock(from, to);
        }
        self.net.step();
        for index in 0..self.machines.len() {
            let machine = &mut self.machines[index];
            machine.step()?;
            if let Some(crash) = machine.drive.disk.is_dead().then(|| self.fuses.remove(&machine.host)).flatten() {
                info!("the last disk operation of member {} is done: {crash:?}", machine.host);
                self.crash(&crash);
            }
        }
        trace::on_host(CLIENTS, || self.clients.step());
        if os::now().is_multiple_of(INSPECTION_INTERVAL) { self.inspect() } else { Ok(()) }
    }

    /// Checks what must hold at every moment.
    pub fn inspect(&mut self) -> Verdict {
        for machine in &self.machines {
            let host = machine.host;
            if machine.drive.has_files_set_aside() {
                return Err(format!("member {host} took its files for damaged, though nothing damaged them"));
            }
            let Some(replica) = machine.replica().filter(|replica| replica.has_tree()) else { continue };
            let tree = replica.tree();
            let (zxid, digest) = (tree.zxid(), tree.view().digest());
            trace::record((host, zxid, digest));
            let (first, witness) = *self.digests.entry(zxid).or_insert((digest, host));
            if first != digest {
                return Err(format!(
                    "at zxid {zxid:#x} the tree of member {host} differs from what {witness} once had"
                ));
            }
        }
        Ok(())
    }

    pub fn crash(&mut self, crash: &Crash) {
        for &(host, downtime) in &crash.victims {
            self[host].end(crash.ending, downtime);
        }
    }

    /// The first victim's disk counts the operations.
    pub fn crash_after(&mut self, operations: u64, crash: Crash) {
        let (host, _) = crash.victims[0];
        self[host].drive.disk.die_after(operations);
        self.fuses.insert(host, crash);
    }

    pub fn block(&mut self, from: Host, to: Host, time: Millis) {
        self.net.block(from, to);
        self.blocks.push((from, to, os::now() + time));
    }

    /// Ends every fault that lasts. A flush that is set to fail still will.
    pub fn lift_faults(&mut self) {
        info!("all faults are lifted");
        self.blocks.iter_mut().for_each(|(_, _, until)| *until = 0);
        self.fuses.clear();
        for machine in &mut self.machines {
            machine.drive.disk.die_after(u64::MAX);
            machine.drive.slow_down(0, 0);
            (machine.down_until, machine.paused_until) = (0, 0);
            machine.full_until = machine.full_until.min(os::now());
        }
    }
}

impl Index<Host> for World {
    type Output = Machine;

    fn index(&self, host: Host) -> &Machine {
        &self.machines[usize::from(host) - 1]
    }
}

impl IndexMut<Host> for World {
    fn index_mut(&mut self, host: Host) -> &mut Machine {
        &mut self.machines[usize::from(host) - 1]
    }
}
