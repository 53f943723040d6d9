//! Takes a run through its phases, keeps its time and tells of its progress.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::args::Workload;
use crate::client::{Client, Phase, Run};
use crate::load::Load;
use crate::report::{Report, Window, grouped};
use crate::session::{Dialer, Session};
use crate::tally::Tally;
use crate::{Args, Error};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Publishes the report before cleaning up, which can take long and can fail.
pub(crate) async fn run(args: Args, publish: impl FnOnce(&Report) -> Result<(), Error>) -> Result<(), Error> {
    let dialer = Dialer::new(&args)?;
    let run = Arc::new(Run::new(Load::new(args)?, dialer));
    let Load { args, scratch, .. } = &run.load;

    let mut session = run.dialer.open_anywhere().await?;
    let interrupts = signal(SignalKind::interrupt()).map_err(Error::Start)?;
    scratch.claim(&mut session).await?;

    let mut supervisor = Supervisor { run: run.clone(), clients: JoinSet::new(), interrupts };
    let outcome = supervisor.conduct(session).await.and_then(|report| {
        publish(&report)?;
        if report.count == 0 && args.workload != Workload::Idle { Err(Error::NothingDone) } else { Ok(()) }
    });
    supervisor.clients.shutdown().await;

    if args.keep {
        say(&format!("keeping {}", scratch.root));
        return outcome;
    }
    let removal = supervisor.remove_scratch().await;
    let removal = removal.map_err(|cause| Error::LeftBehind { path: scratch.root.clone(), cause: cause.into() });
    if let (Err(_), Err(left_behind)) = (&outcome, &removal) {
        say(&left_behind.to_string());
    }
    outcome.and(removal)
}

/// A closed stderr is no reason to leave znodes behind, so this cannot fail.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

struct Supervisor {
    run: Arc<Run>,
    clients: JoinSet<Result<(), Error>>,
    interrupts: Signal,
}

#[derive(PartialEq)]
enum Woken {
    TimeUp,
    AllCheckedIn,
    Interrupted,
}

impl Supervisor {
    async fn conduct(&mut self, mut session: Session) -> Result<Report, Error> {
        let run = self.run.clone();
        let Load { args, scratch, .. } = &run.load;
        say(&format!("preparing {}", scratch.root));
        tokio::select! {
            furnished = scratch.furnish(&mut session, args.workload.needs_keys()) => furnished?,
            _ = self.interrupts.recv() => return Err(Error::Interrupted),
        }
        let _ = session.close().await;

        let start = Instant::now();
        for index in 0..args.connections {
            self.clients.spawn(Client::new(run.clone(), index).play());
        }
        // Each step of connecting has its own timeout.
        if self.wait(Duration::MAX).await? == Woken::Interrupted {
            return Err(Error::Interrupted);
        }
        let connecting = start.elapsed();

        run.busy.send_replace(args.connections);
        run.phase.send_replace(Phase::Running);
        if !args.workload.is_finite() && !args.warmup.is_zero() {
            say(&format!("warming up for {:?}", args.warmup));
            if self.wait(args.warmup).await? == Woken::Interrupted {
                return Err(Error::Interrupted);
            }
            run.tallies.iter().for_each(|tally| tally.lock().end_warmup());
        }
        let window = self.measure().await?;

        run.phase.send_replace(Phase::Draining);
        match self.wait(args.timeout).await? {
            Woken::AllCheckedIn => {}
            Woken::TimeUp => return Err(Error::Silent(args.timeout)),
            Woken::Interrupted => return Err(Error::Interrupted),
        }
        let mut total = Tally::new();
        run.tallies.iter().for_each(|tally| total.absorb(&tally.lock()));

        run.phase.send_replace(Phase::Closing);
        let _ = timeout(args.timeout, async { while self.clients.join_next().await.is_some() {} }).await;
        Ok(Report::new(args, connecting, window, &total))
    }

    async fn measure(&mut self) -> Result<Window, Error> {
        let Args { workload, duration, timeout, .. } = self.run.load.args;
        let limit = if workload.is_finite() { Duration::MAX } else { duration };
        say(&format!("measuring {workload}"));
        let start = Instant::now();
        let mut previous = Window { elapsed: Duration::ZERO, count: 0 };
        let mut last_progress = start;
        loop {
            let woken = self.wait(PROGRESS_INTERVAL.min(limit.saturating_sub(start.elapsed()))).await?;
            let window = Window { elapsed: start.elapsed(), count: self.count() };
            if woken != Woken::TimeUp || window.elapsed >= limit {
                return Ok(window);
            }
            if window.count > previous.count {
                last_progress = Instant::now();
            } else if workload.is_finite() && last_progress.elapsed() > timeout {
                return Err(Error::Silent(timeout));
            }
            let rate = (window.count - previous.count) as f64 / (window.elapsed - previous.elapsed).as_secs_f64();
            let (seconds, rate, count) = (window.elapsed.as_secs(), grouped(rate as u64), grouped(window.count));
            say(&format!("{seconds:>4} s {rate:>11} {}/s {count:>13} in all", workload.unit()));
            previous = window;
        }
    }

    fn count(&self) -> u64 {
        let counts_events = self.run.load.args.workload == Workload::Watch;
        let tallies = self.run.tallies.iter().map(|tally| tally.lock());
        tallies.map(|tally| if counts_events { tally.events } else { tally.succeeded }).sum()
    }

    async fn wait(&mut self, at_most: Duration) -> Result<Woken, Error> {
        let mut busy = self.run.busy.subscribe();
        tokio::select! {
            Some(Ok(Err(error))) = self.clients.join_next() => Err(error),
            _ = busy.wait_for(|&busy| busy == 0) => Ok(Woken::AllCheckedIn),
            _ = self.interrupts.recv() => Ok(Woken::Interrupted),
            () = sleep(at_most) => Ok(Woken::TimeUp),
        }
    }

    async fn remove_scratch(&mut self) -> Result<(), Error> {
        let Run { load, dialer, .. } = &*self.run;
        say(&format!("removing {}", load.scratch.root));
        let removal = async {
            let mut session = dialer.open_anywhere().await?;
            load.scratch.remove(&mut session).await?;
            let _ = session.close().await;
            Ok(())
        };
        tokio::select! {
            outcome = removal => outcome,
            _ = self.interrupts.recv() => Err(Error::Interrupted),
        }
    }
}
