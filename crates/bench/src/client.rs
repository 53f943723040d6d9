//! One connection's part in a run, from its first handshake to its last.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use zookery_wire::{ErrorCode, Read, Request};

use crate::Error;
use crate::args::Workload;
use crate::load::{Load, Place};
use crate::session::{Dialer, Incoming, Session, Ticket};
use crate::tally::Tally;

/// Short, because it adds to the gap that a failover is measured by.
const RETRY_PAUSE: Duration = Duration::from_millis(5);
/// Below the backlog of ZooKeeper's listening socket, which is 50.
const HANDSHAKES_AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Phase {
    Connecting,
    Running,
    /// Nothing new is sent, but replies still count towards latency: the slowest may be among them.
    Draining,
    Closing,
}

/// What the clients share with their supervisor.
pub(crate) struct Run {
    pub load: Load,
    pub dialer: Dialer,
    pub phase: watch::Sender<Phase>,
    /// How many clients have yet to finish connecting, or running.
    pub busy: watch::Sender<u32>,
    /// A tally is too large to have one for each connection, and threads would queue for a single one.
    pub tallies: Vec<Mutex<Tally>>,
    handshakes: Semaphore,
}

impl Run {
    pub fn new(load: Load, dialer: Dialer) -> Self {
        Run {
            phase: watch::Sender::new(Phase::Connecting),
            busy: watch::Sender::new(load.args.connections),
            tallies: (0..8 * load.args.threads - 7).map(|_| Mutex::new(Tally::new())).collect(),
            handshakes: Semaphore::new(HANDSHAKES_AT_ONCE),
            load,
            dialer,
        }
    }

    fn is_running(&self) -> bool {
        *self.phase.borrow() == Phase::Running
    }

    fn check_in(&self) {
        self.busy.send_if_modified(|busy| {
            *busy -= 1;
            *busy == 0
        });
    }
}

pub(crate) struct Client {
    run: Arc<Run>,
    index: u32,
    /// Picks the server.
    turn: usize,
    last_success: Instant,
}

impl Client {
    pub fn new(run: Arc<Run>, index: u32) -> Self {
        Client { run, index, turn: index as usize, last_success: Instant::now() }
    }

    /// Returns before [`Phase::Closing`] only with an error that spoils the run.
    pub async fn play(mut self) -> Result<(), Error> {
        let mut session = self.connect().await?;
        self.run.check_in();
        self.rest(&mut session, Phase::Running).await?;

        self.last_success = Instant::now();
        let mut session = self.work(session).await?;
        self.run.check_in();

        if let Some(held) = &mut session
            && self.rest(held, Phase::Closing).await.is_err()
        {
            self.tally().dropped_connections += 1;
            session = None;
        }
        let _ = self.run.phase.subscribe().wait_for(|&phase| phase == Phase::Closing).await;
        if let Some(session) = session {
            // If this fails, the session expires by itself.
            let _ = session.close().await;
        }
        Ok(())
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.run.tallies[self.index as usize % self.run.tallies.len()].lock()
    }

    async fn connect(&self) -> Result<Session, Error> {
        let _permit = self.run.handshakes.acquire().await;
        let mut session = self.run.dialer.open(self.turn, Ticket::default()).await?;
        session.sync().await?;
        self.run.load.watch(&mut session).await?;
        Ok(session)
    }

    /// Keeps the session alive until the run reaches `until`.
    async fn rest(&self, session: &mut Session, until: Phase) -> Result<(), Error> {
        let mut phase = self.run.phase.subscribe();
        while timeout(session.ping_interval, phase.wait_for(|&phase| phase >= until)).await.is_err() {
            session.call(&Request::Read(Read::Ping), "ping").await?;
        }
        Ok(())
    }

    /// Returns the session, if it is still connected.
    async fn work(&mut self, mut session: Session) -> Result<Option<Session>, Error> {
        let workload = self.run.load.args.workload;
        match workload {
            Workload::Sessions => return self.churn(session).await.map(|()| None),
            Workload::Resume => return self.drop_and_resume(session).await,
            _ => {}
        }
        let mut place = self.run.load.place(self.index);
        loop {
            let outcome = match workload {
                Workload::Idle => self.rest(&mut session, Phase::Draining).await,
                _ => self.pipeline(&mut session, &mut place).await,
            };
            match outcome {
                Ok(()) => return Ok(Some(session)),
                Err(error) if error.is_connection_loss() => self.count_drop(session.in_flight()),
                Err(error) => return Err(error),
            }
            self.turn += 1;
            let resumed = if self.run.load.args.reconnect { self.resume(session).await? } else { None };
            let Some(resumed) = resumed else {
                // An outage that outlasts the run is a gap too.
                self.tally().note_gap(self.last_success.elapsed());
                return Ok(None);
            };
            session = resumed;
        }
    }

    /// The measured loop: every reply makes room for one more request.
    async fn pipeline(&mut self, session: &mut Session, place: &mut Place) -> Result<(), Error> {
        // When each batch in flight was queued, and how much of it is unanswered.
        let mut batches = VecDeque::new();
        let mut now = Instant::now();
        loop {
            let queued = if self.run.is_running() { self.run.load.top_up(place, session) } else { 0 };
            if queued > 0 {
                batches.push_back((now, queued));
            } else if batches.is_empty() {
                return Ok(());
            }
            session.link.exchange().await?;
            now = Instant::now();
            if self.count_replies(session, &mut batches, now)? {
                self.last_success = now;
            }
        }
    }

    /// Returns whether any was a success.
    fn count_replies(
        &self,
        session: &mut Session,
        batches: &mut VecDeque<(Instant, u32)>,
        now: Instant,
    ) -> Result<bool, Error> {
        let mut tally = self.tally();
        let before = tally.succeeded;
        // Replies to one batch that arrive together have one latency, so they are recorded together.
        let mut alike = 0;
        while let Some(incoming) = session.next_incoming()? {
            let Incoming::Reply { err, body } = incoming else {
                tally.events += 1;
                continue;
            };
            match self.run.load.error_in(err, body)? {
                0 => alike += 1,
                code => tally.fail(code),
            }
            let (queued_at, unanswered) = batches.front_mut().expect("the session checked that a reply was due");
            *unanswered -= 1;
            if *unanswered == 0 {
                tally.succeed(std::mem::take(&mut alike), now - *queued_at);
                batches.pop_front();
            }
        }
        if let Some(&(queued_at, _)) = batches.front() {
            tally.succeed(alike, now - queued_at);
        }
        let succeeded = tally.succeeded > before;
        if succeeded || batches.is_empty() {
            tally.note_gap(now - self.last_success);
        }
        Ok(succeeded)
    }

    async fn churn(&mut self, first: Session) -> Result<(), Error> {
        first.close().await?;
        while self.run.is_running() {
            let start = Instant::now();
            match async { self.run.dialer.open(self.turn, Ticket::default()).await?.close().await }.await {
                Ok(()) => self.count_success(start),
                Err(Error::Refused { code, .. }) => self.tally().fail(code),
                Err(error) if error.is_connection_loss() => {
                    self.count_drop(1);
                    sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn drop_and_resume(&mut self, session: Session) -> Result<Option<Session>, Error> {
        let (start, id) = (Instant::now(), session.ticket.id);
        self.turn += 1;
        let resumed = self.resume(session).await?;
        if resumed.as_ref().is_some_and(|session| session.ticket.id == id) {
            self.count_success(start);
        }
        Ok(resumed)
    }

    /// Tries the servers in turn for as long as the run lasts. An expired session is counted and replaced.
    async fn resume(&mut self, old: Session) -> Result<Option<Session>, Error> {
        let mut ticket = old.ticket;
        drop(old);
        while self.run.is_running() {
            let attempt = async {
                let mut session = self.run.dialer.open(self.turn, ticket).await?;
                self.run.load.watch(&mut session).await.map(|()| session)
            };
            match attempt.await {
                Ok(session) => return Ok(Some(session)),
                Err(Error::Expired) => {
                    self.tally().fail(ErrorCode::SessionExpired as i32);
                    ticket = Ticket::default();
                }
                Err(error) if error.is_connection_loss() => self.turn += 1,
                Err(error) => return Err(error),
            }
            sleep(RETRY_PAUSE).await;
        }
        Ok(None)
    }

    fn count_success(&mut self, start: Instant) {
        let now = Instant::now();
        let gap = now - std::mem::replace(&mut self.last_success, now);
        let mut tally = self.tally();
        tally.succeed(1, now - start);
        tally.note_gap(gap);
    }

    fn count_drop(&self, unanswered: u32) {
        let mut tally = self.tally();
        tally.dropped_connections += 1;
        tally.unanswered += u64::from(unanswered);
    }
}
