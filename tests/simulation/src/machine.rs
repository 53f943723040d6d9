//! One member's machine: its disk, its clock, and a supervisor that starts the member again when it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::info;
use zookery::{Config, Error, Machinery, Member};
use zookery_replica::{Error as ReplicaError, Replica};
use zookery_store::OpenError;

use crate::drive::Drive;
use crate::executor::Executor;
use crate::network::{Host, Net};
use crate::os::{self, Millis};
use crate::{Verdict, trace};

const WALL_CLOCK_AT_START: i64 = 1_800_000_000_000;
const RESTART_DELAY: Millis = 300;
const STOP_LIMIT: Millis = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    PowerCut,
    Kill,
}

pub struct Machine {
    pub host: Host,
    pub drive: Arc<Drive>,
    config: Config,
    net: Net,
    clock_error: Arc<AtomicI64>,
    process: Option<Process>,
    /// The supervisor starts no process before this time.
    pub down_until: Millis,
    /// As by SIGSTOP: the kernel still takes connections and bytes.
    pub paused_until: Millis,
    /// When the disk was last full, since a member may refuse to start on a full disk.
    pub full_until: Millis,
}

struct Process {
    executor: Executor,
    replica: Replica,
    started_at: Millis,
    stop: Option<oneshot::Sender<()>>,
    /// How long it has run since it was told to stop.
    stopping_for: Millis,
    exit: oneshot::Receiver<Result<(), Error>>,
}

impl Machine {
    pub fn new(host: Host, config: Config, net: Net, drive: Arc<Drive>, down_until: Millis) -> Machine {
        let (clock_error, process) = Default::default();
        Machine { host, drive, config, net, clock_error, process, down_until, paused_until: 0, full_until: 0 }
    }

    pub fn replica(&self) -> Option<&Replica> {
        self.process.as_ref().map(|process| &process.replica)
    }

    /// Runs a task inside the member's process, if there is one.
    pub fn spawn<F: Future + 'static>(&self, task: impl FnOnce(Replica) -> F) -> Option<oneshot::Receiver<F::Output>> {
        self.process.as_ref().map(|process| process.executor.spawn(task(process.replica.clone())))
    }

    pub fn step(&mut self) -> Verdict {
        self.drive.disk.set_full(os::now() < self.full_until);
        if self.process.is_none() && os::now() >= self.down_until {
            self.start()?;
        }
        let Some(process) = self.process.as_mut().filter(|_| os::now() >= self.paused_until) else { return Ok(()) };
        trace::on_host(self.host, || process.executor.step());
        process.stopping_for += Millis::from(process.stop.is_none());
        let (was_told_to_stop, started_at) = (process.stop.is_none(), process.started_at);
        match process.exit.try_recv() {
            Err(_) if process.stopping_for > STOP_LIMIT => return Err(format!("member {} does not stop", self.host)),
            Err(_) => return Ok(()),
            Ok(Ok(())) if was_told_to_stop => info!("member {} has stopped", self.host),
            Ok(Ok(())) => return Err(format!("member {} stopped unasked", self.host)),
            Ok(Err(error)) if self.explains(&error, started_at) => info!("member {} exits: {error}", self.host),
            Ok(Err(error)) => return Err(format!("member {} exited: {error}", self.host)),
        }
        // A disk that died takes its machine down in the way that the fault prescribes.
        if !self.drive.disk.is_dead() {
            self.end(Ending::Kill, RESTART_DELAY);
        }
        Ok(())
    }

    /// Whether a fault that was injected gives the member a right to exit like this. None is ever damage.
    fn explains(&self, error: &Error, started_at: Millis) -> bool {
        match error {
            Error::Replica(ReplicaError::Open(OpenError::Damaged { .. }) | ReplicaError::NobodyToHealFrom(_)) => false,
            _ if self.drive.disk.is_dead() => true,
            Error::Replica(ReplicaError::Open(OpenError::Io { .. })) => started_at < self.full_until,
            // The operator must be shown the cause.
            _ => error.to_string().contains("simulated I/O error"),
        }
    }

    fn start(&mut self) -> Verdict {
        info!("member {} starts", self.host);
        self.net.power_on(self.host);
        let clock_error = self.clock_error.clone();
        let machinery = Machinery {
            disk: self.drive.clone(),
            network: self.net.interface(self.host),
            wall_clock: Arc::new(move || WALL_CLOCK_AT_START + os::now() as i64 + clock_error.load(Relaxed)),
        };
        let member = Member::new(self.config.clone(), machinery).map_err(|error| error.to_string())?;
        let (executor, replica, (stop, stopped)) = (Executor::new(), member.replica().clone(), oneshot::channel());
        let exit = executor.spawn(async move { member.run(&Handle::current(), async { _ = stopped.await }).await });
        let (started_at, stop) = (os::now(), Some(stop));
        self.process = Some(Process { executor, replica, started_at, stop, stopping_for: 0, exit });
        Ok(())
    }

    pub fn end(&mut self, ending: Ending, downtime: Millis) {
        // The disk and the network go first, so that destructors cannot tidy up.
        match ending {
            Ending::Kill => self.drive.disk.kill(),
            Ending::PowerCut => {
                self.drive.disk.power_cut();
                self.net.power_off(self.host);
            }
        }
        self.net.end_process(self.host);
        trace::on_host(self.host, || self.process = None);
        self.down_until = self.down_until.max(os::now() + downtime);
        self.paused_until = 0;
    }

    /// As by SIGTERM.
    pub fn stop(&mut self, downtime: Millis) {
        if let Some(stop) = self.process.as_mut().and_then(|process| process.stop.take()) {
            stop.send(()).ok();
            self.down_until = os::now() + downtime;
        }
    }

    pub fn shift_wall_clock(&self, milliseconds: i64) {
        self.clock_error.fetch_add(milliseconds, Relaxed);
    }
}
