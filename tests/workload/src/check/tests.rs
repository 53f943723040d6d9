//! Each check against a small history that breaks its guarantee, and a close one that does not.

use std::time::Duration;

use super::{Guarantee, check};
use crate::history::{Answer, Call, Connection, Event, History, Key, Moment, Op, Reply, Revision, Value};

const A: usize = 0;
const B: usize = 1;
const AUDITOR: usize = 2;

/// Three clients with a timeout of 6 s. Each step takes a millisecond.
struct Story {
    history: History,
    now: Moment,
}

fn story() -> Story {
    let timeout = Duration::from_secs(6);
    let connections = (0..3).map(|client| Connection { client, session: client as i64, timeout, ..Default::default() });
    Story { history: History { connections: connections.collect(), ..History::default() }, now: Moment::default() }
}

fn set(value: Value) -> Op {
    Op::Set { keys: vec![0], value, if_version: None }
}

fn set_if(version: i32, value: Value) -> Op {
    Op::Set { keys: vec![0], value, if_version: Some(version) }
}

/// In these stories version N is made at zxid 10 N.
fn revision(key: Key, version: i32, value: Value) -> Answer {
    Answer::Revisions(vec![Revision { key, version, mzxid: i64::from(version) * 10, value }])
}

impl Story {
    fn wait(mut self, millis: u64) -> Story {
        self.now = Moment { order: self.now.order + 1, time: self.now.time + Duration::from_millis(millis) };
        self
    }

    fn unanswered(mut self, client: usize, op: Op) -> Story {
        self.history.connections[client].calls.push(Call { op, sent: self.now, reply: None });
        self.wait(1)
    }

    fn call(self, client: usize, op: Op, zxid: i64, answer: Answer) -> Story {
        let mut story = self.unanswered(client, op);
        story.history.connections[client].calls.last_mut().unwrap().reply = Some(Reply { at: story.now, zxid, answer });
        story.wait(1)
    }

    fn done(self, client: usize, op: Op, zxid: i64) -> Story {
        self.call(client, op, zxid, Answer::Done)
    }

    fn wrote(self, client: usize, version: i32, value: Value) -> Story {
        self.call(client, set(value), i64::from(version) * 10, revision(0, version, value))
    }

    fn read(self, client: usize, version: i32, value: Value) -> Story {
        self.call(client, Op::Get { key: 0, watch: false }, i64::from(version) * 10, revision(0, version, value))
    }

    fn synced_read(self, client: usize, version: i32, value: Value) -> Story {
        self.done(client, Op::Sync, i64::from(version) * 10).read(client, version, value)
    }

    fn watched(self, client: usize) -> Story {
        self.call(client, Op::Get { key: 0, watch: true }, 0, revision(0, 0, 0))
    }

    fn listed(self, appends: &[(u64, Value)]) -> Story {
        self.call(AUDITOR, Op::ListAppends, 1000, Answer::Appends(appends.to_vec()))
    }

    fn event(mut self, client: usize, zxid: i64) -> Story {
        self.history.connections[client].events.push(Event { at: self.now, key: 0, zxid });
        self.wait(1)
    }

    fn pings(self, client: usize, seconds: usize) -> Story {
        (0..seconds).fold(self, |story, _| story.wait(1000).done(client, Op::Ping, 1))
    }

    fn closed(mut self, client: usize) -> Story {
        self.history.connections[client].closed = Some(self.now);
        self.wait(1)
    }

    fn expired(mut self, client: usize) -> Story {
        self.history.expiries.push((client as i64, self.now));
        self
    }

    #[track_caller]
    fn breaks(self, guarantee: Guarantee, words: &str) {
        let violation = check(&self.history).unwrap_err();
        assert!(violation.guarantee == guarantee && violation.to_string().contains(words), "{violation}");
    }

    /// Progress is checked last, and no story is long enough for it.
    #[track_caller]
    fn passes(self) {
        self.breaks(Guarantee::Progress, "too little");
    }
}

#[test]
fn only_a_read_without_a_sync_may_be_stale() {
    story().wrote(A, 1, 7).read(B, 0, 0).synced_read(B, 1, 7).passes();
    story().wrote(A, 1, 7).synced_read(B, 0, 0).breaks(Guarantee::Linearizability, "read after a sync");
}

#[test]
fn a_write_with_no_reply_takes_effect_at_most_once_and_not_before_it_is_sent() {
    let doubtful = || story().unanswered(A, set(7));
    doubtful().wrote(B, 1, 8).passes();
    doubtful().wrote(B, 2, 8).passes();
    doubtful().synced_read(B, 0, 0).synced_read(B, 1, 7).passes();
    doubtful().wrote(B, 3, 8).breaks(Guarantee::Linearizability, "this write");
    doubtful().synced_read(B, 1, 7).synced_read(AUDITOR, 0, 0).breaks(Guarantee::Linearizability, "read");
    story().wrote(B, 2, 8).unanswered(A, set(7)).breaks(Guarantee::Linearizability, "this write");
}

#[test]
fn compare_and_set_goes_by_the_version() {
    let refused = |story: Story| story.call(B, set_if(0, 8), 15, Answer::Error(-103));
    refused(story().unanswered(A, set(7))).passes();
    refused(story()).breaks(Guarantee::Linearizability, "this write");
    story().wrote(A, 1, 7).call(B, set_if(0, 8), 20, revision(0, 2, 8)).breaks(Guarantee::Linearizability, "write");
    refused(story().wrote(A, 1, 7)).read(A, 2, 8).breaks(Guarantee::ExactlyOnce, "refused");
}

#[test]
fn a_doubled_write_is_named() {
    story().wrote(A, 1, 7).read(B, 2, 7).breaks(Guarantee::ExactlyOnce, "twice");
    story().unanswered(A, Op::Append(7)).listed(&[(0, 7), (1, 7)]).breaks(Guarantee::ExactlyOnce, "twice");
    story().wrote(A, 1, 7).wrote(A, 3, 8).read(AUDITOR, 3, 8).listed(&[]).breaks(Guarantee::ExactlyOnce, "at most 2");
}

#[test]
fn a_lost_write_is_named() {
    let appended = || story().call(A, Op::Append(7), 10, Answer::Appended(0));
    appended().listed(&[(0, 7)]).passes();
    appended().listed(&[]).breaks(Guarantee::Durability, "gone");
    story().unanswered(A, Op::Append(7)).listed(&[(1, 7)]).breaks(Guarantee::Durability, "stands where 0");
    story().wrote(A, 1, 7).wrote(B, 1, 8).breaks(Guarantee::Durability, "lost");
    story().wrote(A, 1, 7).read(AUDITOR, 0, 0).listed(&[]).breaks(Guarantee::Durability, "gone");
    story()
        .wrote(A, 2, 7)
        .call(B, set(8), 30, Answer::Revisions(vec![Revision { key: 0, version: 1, mzxid: 30, value: 8 }]))
        .breaks(Guarantee::Durability, "went back");
}

#[test]
fn a_client_never_goes_back_in_time() {
    story().done(A, Op::Ping, 5).done(A, Op::Ping, 4).breaks(Guarantee::SessionOrder, "zxid go back");
    let stale = story().wrote(A, 1, 7).call(A, Op::Get { key: 0, watch: false }, 10, revision(0, 0, 0));
    stale.breaks(Guarantee::SessionOrder, "older version");
}

#[test]
fn a_pipeline_is_applied_in_order_and_without_gaps() {
    let appends = || story().unanswered(A, Op::Append(7)).unanswered(A, Op::Append(8));
    appends().listed(&[(0, 7)]).passes();
    appends().listed(&[(0, 8)]).breaks(Guarantee::SessionOrder, "behind it");
    appends().listed(&[(0, 8), (1, 7)]).breaks(Guarantee::SessionOrder, "before an earlier one");
    let sets = story().unanswered(A, set(7)).unanswered(A, set(8));
    sets.read(B, 1, 8).read(B, 2, 7).breaks(Guarantee::SessionOrder, "before an earlier one");
}

#[test]
fn half_a_multi_is_never_seen() {
    story()
        .unanswered(A, Op::Set { keys: vec![0, 1], value: 7, if_version: None })
        .read(B, 1, 7)
        .call(B, Op::Get { key: 1, watch: false }, 10, revision(1, 0, 0))
        .breaks(Guarantee::SessionOrder, "state at its own zxid");
}

#[test]
fn a_one_shot_watch_fires_once_and_before_the_data() {
    let changed = || story().watched(B).wrote(A, 1, 7);
    changed().event(B, 10).read(B, 1, 7).wrote(A, 2, 8).read(B, 2, 8).passes();
    changed().done(B, Op::Ping, 10).breaks(Guarantee::Watches, "missed");
    changed().read(B, 1, 7).event(B, 10).breaks(Guarantee::Watches, "late");
    changed().event(B, 10).wrote(A, 2, 8).event(B, 20).breaks(Guarantee::Watches, "no watch");
}

#[test]
fn a_persistent_watch_sees_every_change() {
    let changed = |scope| story().done(B, Op::AddWatch(scope), 0).wrote(A, 1, 7).wrote(A, 2, 8);
    changed(None).event(B, 10).event(B, 20).read(B, 2, 8).passes();
    changed(None).event(B, 20).breaks(Guarantee::Watches, "missed");
    changed(Some(0)).event(B, 10).read(B, 2, 8).breaks(Guarantee::Watches, "missed");
    changed(Some(0)).event(B, 10).event(B, 10).breaks(Guarantee::Watches, "twice");
}

#[test]
fn a_watch_covers_the_time_between_connections() {
    let rearm = || Op::SetWatches { seen_zxid: 5, once: vec![0], persistent: vec![] };
    story().wrote(A, 1, 7).event(B, -1).done(B, rearm(), 10).passes();
    story().wrote(A, 1, 7).done(B, rearm(), 10).breaks(Guarantee::Watches, "missed");
}

#[test]
fn a_lock_passes_on_only_after_release_disconnection_or_silence() {
    let held = || story().done(A, Op::Lock, 1).pings(A, 10);
    held().unanswered(A, Op::Unlock).done(B, Op::Lock, 3).passes();
    held().closed(A).done(B, Op::Lock, 3).passes();
    held().wait(2500).done(B, Op::Lock, 3).pings(A, 1).passes();
    held().done(B, Op::Lock, 3).breaks(Guarantee::MutualExclusion, "two holders");
}

#[test]
fn a_session_expires_only_after_silence() {
    story().wait(6000).expired(A).passes();
    story().pings(A, 10).wait(4000).expired(A).passes();
    story().pings(A, 10).wait(6000).pings(A, 1).expired(A).passes();
    story().wait(5900).expired(A).breaks(Guarantee::SessionLifetime, "dialed");
    story().pings(A, 10).expired(A).breaks(Guarantee::SessionLifetime, "Ping");
}

#[test]
fn a_fault_never_shows_as_an_error() {
    story().call(A, set(7), 10, Answer::Error(-101)).breaks(Guarantee::ValidReplies, "impossible error");
}

#[test]
fn a_run_must_do_work_and_recover() {
    let busy = (1..=20).fold(story().watched(B), |story, version| story.wrote(A, version, version as Value));
    let mut busy = busy.event(B, 10).synced_read(B, 20, 20).done(B, Op::Lock, 201);
    busy.history.healed = busy.now;
    assert_eq!(check(&busy.history).unwrap().acknowledged_writes, 20);
    busy.history.unfinished.push("client 1 was not served".into());
    busy.breaks(Guarantee::Progress, "did not recover");
}
