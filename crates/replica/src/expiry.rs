//! The leader's session timers.
//!
//! They run on a clock that advances only while a quorum answers the leader promptly. So an outage, a
//! stall of the leader itself and a jump of the wall clock all count against nobody.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use openraft::Instant as _;
use tokio::time::{Instant, sleep};
use tracing::info;
use zookery_raft::LeaderId;
use zookery_tree::{Command, Holder, Session, Tree};

use crate::forward;
use crate::node::Node;
use crate::status::Expiries;

const TICK: Duration = Duration::from_millis(100);
/// Members report contact in batches, so news of it can be this late when the session is near its end.
const REPORT_DELAY: Duration = Duration::from_millis(200);
const REPEAT_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(node: &Node, term: LeaderId) {
    let shared = &node.shared;
    let mut timers = Timers::new(shared.config.leader_timeout * 2 / 9 + TICK, shared.config.leader_timeout + TICK);
    // A ZooKeeper that has lost its quorum can keep its clients for this long.
    timers.import_grace = shared.config.tick_time * shared.config.sync_limit;
    let (mut applied, mut silent) = (shared.applied.subscribe(), node.silent_members());
    loop {
        while shared.tree.read().sessions().len() == 0 {
            applied.changed().await.expect("we hold the sender");
        }
        match node.is_only_voter() {
            true => sleep(TICK).await,
            // The clock advances only with a quorum's answer.
            false => shared.pulse.between(TICK, TICK * 4).await,
        }
        let answered_at = match node.is_only_voter() {
            true => Some(Instant::now()),
            false => node.metrics(|metrics| metrics.last_quorum_acked).map(|at| Instant::now() - at.elapsed()),
        };
        let Some(answered_at) = answered_at else { continue };
        let silent_before = std::mem::replace(&mut silent, node.silent_members());
        timers.may_have_missed_contact = !silent.is_subset(&silent_before);
        let expired = {
            let tree = shared.tree.read();
            timers.tick(Instant::now(), answered_at, node.contacts.lock().drain(), tree.sessions())
        };
        shared.gauges.sessions_expired.fetch_add(std::mem::take(&mut timers.newly_expired), Relaxed);
        for question in shared.gauges.expiry_questions.lock().drain(..) {
            question.send(timers.remaining(&shared.tree.read())).ok();
        }
        forward::decree(node, term, expired.into_iter().map(Command::Close).collect()).await;
    }
}

struct Timers {
    /// A longer gap between a quorum's answers is a stall, and counts as one tick, which `REPORT_DELAY` covers.
    stall: Duration,
    /// After a longer gap clients may have lost their connections, so all get a full timeout again.
    outage: Duration,
    import_grace: Duration,
    /// A member has just fallen silent, perhaps with contact that it had yet to report.
    may_have_missed_contact: bool,
    answered_at: Option<Instant>,
    clock: Duration,
    ticks: u64,
    newly_expired: u64,
    by_session: foldhash::HashMap<i64, Timer>,
}

struct Timer {
    holder: Holder,
    /// The last contact, or a later moment at which one may have been missed.
    heard: Duration,
    reported: Duration,
    /// When its expiry was last proposed. The decision stands, since that entry may be in the log.
    expired: Option<Duration>,
    seen_at_tick: u64,
}

impl Timer {
    fn deadline(&self, timeout_ms: i32) -> Duration {
        self.heard + Duration::from_millis(timeout_ms as u64) + REPORT_DELAY
    }
}

impl Timers {
    fn new(stall: Duration, outage: Duration) -> Timers {
        Timers {
            stall,
            outage,
            import_grace: Duration::ZERO,
            may_have_missed_contact: false,
            answered_at: None,
            clock: Duration::ZERO,
            ticks: 0,
            newly_expired: 0,
            by_session: Default::default(),
        }
    }

    fn remaining(&self, tree: &Tree) -> Expiries {
        let remaining = |session: &Session| {
            let deadline = self.by_session.get(&session.holder.session)?.deadline(session.timeout_ms);
            Some((session.holder.session, deadline.saturating_sub(self.clock)))
        };
        tree.sessions().filter_map(remaining).collect()
    }

    /// Returns the sessions whose expiry should be proposed now.
    fn tick<'a>(
        &mut self,
        now: Instant,
        answered_at: Instant,
        contacts: impl Iterator<Item = i64>,
        sessions: impl ExactSizeIterator<Item = &'a Session>,
    ) -> Vec<Holder> {
        let gap = self.answered_at.replace(answered_at).map_or(Duration::ZERO, |earlier| answered_at - earlier);
        if gap <= self.stall {
            self.clock += gap;
        } else if gap > self.outage {
            self.by_session.retain(|_, timer| timer.expired.is_some());
        } else {
            // On a network so slow that every gap is this long, sessions must still expire.
            self.clock += TICK;
        }
        // The clock trails real time by the age of the last answer, and may yet make that up.
        let present = self.clock + (now - answered_at).min(self.stall);
        for session in contacts {
            self.by_session.entry(session).and_modify(|timer| (timer.heard, timer.reported) = (present, present));
        }

        self.ticks += 1;
        let (mut due, count) = (Vec::new(), sessions.len());
        for session @ &Session { holder, timeout_ms, .. } in sessions {
            let grace = if session.is_imported() { self.import_grace } else { Duration::ZERO };
            let fresh = || Timer { holder, heard: present + grace, reported: present, expired: None, seen_at_tick: 0 };
            let timer = self.by_session.entry(holder.session).or_insert_with(fresh);
            if timer.holder != holder {
                *timer = fresh();
            }
            if self.may_have_missed_contact {
                // Bounded, or a member that keeps failing would keep dead sessions alive.
                let latest = timer.reported + Duration::from_millis(timeout_ms as u64);
                timer.heard = timer.heard.max(present.min(latest));
            }
            timer.seen_at_tick = self.ticks;
            let deadline = timer.deadline(timeout_ms);
            if self.clock > timer.expired.map_or(deadline, |proposed| proposed + REPEAT_INTERVAL) {
                if timer.expired.replace(self.clock).is_none() {
                    self.newly_expired += 1;
                    info!("session {:#x} expired after {timeout_ms} ms of silence", holder.session);
                }
                due.push(holder);
            }
        }
        if self.by_session.len() > count {
            self.by_session.retain(|_, timer| timer.seen_at_tick == self.ticks);
        }
        due.sort_unstable_by_key(|holder| holder.session);
        due
    }
}

#[cfg(test)]
mod tests {
    use zookery_tree::{Outcome, Reply, Stamp};

    use super::*;

    const TIMEOUT_MS: u64 = 4000;

    /// One session under a leader whose time is given in ms.
    struct Leader {
        timers: Timers,
        tree: Tree,
        start: Instant,
        holder: Holder,
        now_ms: u64,
    }

    impl Leader {
        fn new() -> Leader {
            let timers = Timers::new(Duration::from_millis(300), Duration::from_millis(1000));
            let mut leader =
                Leader { timers, tree: Tree::default(), start: Instant::now(), holder: Holder::default(), now_ms: 0 };
            leader.take(Command::Open { server: 1, timeout_ms: TIMEOUT_MS as i32, password: [0; 16] });
            leader.tick(0, 0, false);
            leader
        }

        fn take(&mut self, command: Command) {
            let mut outcome = Outcome::default();
            self.tree.apply(Stamp { zxid: self.tree.zxid() + 1, time: 0 }, &command, &mut outcome);
            let Reply::Session(holder) = outcome.reply else { panic!("refused: {:?}", outcome.reply) };
            self.holder = holder;
        }

        fn tick(&mut self, after_ms: u64, answer_age_ms: u64, is_heard: bool) -> Vec<Holder> {
            self.now_ms += after_ms;
            let at = |ms| self.start + Duration::from_millis(ms);
            let contacts = is_heard.then_some(self.holder.session).into_iter();
            self.timers.tick(at(self.now_ms), at(self.now_ms - answer_age_ms), contacts, self.tree.sessions())
        }

        fn run(&mut self, ms: u64, is_heard: bool) {
            (0..ms / 100).for_each(|_| assert_eq!(self.tick(100, 0, is_heard), []));
        }

        fn lose_a_member(&mut self) {
            self.timers.may_have_missed_contact = true;
            self.run(100, false);
            self.timers.may_have_missed_contact = false;
        }

        /// Runs in silence until the expiry is proposed, and returns how long that took.
        fn ms_until_expiry(&mut self) -> u64 {
            100 * (1..100).find(|_| self.tick(100, 0, false) == [self.holder]).expect("it expires")
        }
    }

    #[test]
    fn silence_expires_a_session_just_after_its_timeout_and_the_expiry_is_repeated() {
        let mut leader = Leader::new();
        leader.run(3 * TIMEOUT_MS, true);
        assert_eq!(leader.ms_until_expiry(), TIMEOUT_MS + 300);
        assert_eq!(leader.ms_until_expiry(), 1100);
    }

    #[test]
    fn a_stall_of_the_leader_is_not_counted() {
        let mut leader = Leader::new();
        leader.run(3500, false);
        assert_eq!(leader.tick(900, 0, false), []);
        assert_eq!(leader.ms_until_expiry(), 700);
    }

    #[test]
    fn losing_a_member_starts_a_timer_again_but_at_most_doubles_it() {
        let mut leader = Leader::new();
        leader.run(5 * TIMEOUT_MS, true);
        for _ in 0..2 {
            leader.run(1400, false);
            leader.lose_a_member();
        }
        assert_eq!(leader.ms_until_expiry(), TIMEOUT_MS + 300);

        let mut leader = Leader::new();
        for _ in 0..2 {
            leader.run(2900, false);
            leader.lose_a_member();
        }
        assert_eq!(6000 + leader.ms_until_expiry(), 2 * TIMEOUT_MS + 300);
    }

    #[test]
    fn sessions_expire_even_if_every_answer_is_slow() {
        let mut leader = Leader::new();
        assert_eq!((1..100).find(|_| leader.tick(500, 0, false) == [leader.holder]), Some(43));
    }

    #[test]
    fn an_outage_expires_nothing_and_is_followed_by_a_full_timeout() {
        let mut leader = Leader::new();
        leader.run(3500, false);
        (1..=600).for_each(|ticks| assert_eq!(leader.tick(100, 100 * ticks, false), []));
        assert_eq!(leader.tick(100, 0, false), []);
        assert_eq!(leader.ms_until_expiry(), TIMEOUT_MS + 300);
    }

    #[test]
    fn a_resume_outranks_an_expiry_that_was_proposed_for_the_old_holder() {
        let mut leader = Leader::new();
        leader.ms_until_expiry();
        leader.take(Command::Resume { seen: leader.holder, timeout_ms: TIMEOUT_MS as i32, password: [0; 16] });
        assert_eq!(leader.ms_until_expiry(), TIMEOUT_MS + 400);
    }
}
