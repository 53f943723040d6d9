//! When a session expires, and when it must not.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};
use zookery_harness::request::{PING, create, create_with, exists, get, set, sync};
use zookery_harness::{Client, Ensemble, Member, eventually, eventually_some};
use zookery_wire::{ConnectReply, EventKind, Read, Request, SetWatches, flags};

use crate::support::*;

const TIMEOUT_MS: i32 = 5000;
/// Shorter than the outage, and long enough for the checks that follow it.
const OUTAGE_TIMEOUT_MS: i32 = 8000;
const OUTAGE: Duration = Duration::from_millis(8500);
/// With the default `leaderTimeout`, long enough for members to report contact at leisure.
const LONG_TIMEOUT_MS: i32 = 9000;
const MANY: usize = 100_000;

async fn resume(member: &Member, granted: &ConnectReply) -> Client {
    eventually_some("an answer to the resume", async || Client::resume(member.address(), granted).await).await
}

#[tokio::test]
async fn any_request_on_any_member_is_contact() {
    let ensemble = launch(3, &[STEADY]).await;
    put(&ensemble[0], "/node").await;
    let mut busy = Vec::new();
    for member in ensemble.iter() {
        for (kind, request) in [PING, get("/node"), set("/node", b""), sync()].into_iter().enumerate() {
            let path = format!("/owned-{}-{kind}", member.id);
            busy.push((Traffic::repeating(owner_of(member, &path, TIMEOUT_MS).await, request).await, path));
        }
    }

    // The youngest session expires, so the others have all outlived their timeout.
    let mut silent = owner_of(&ensemble[1], "/silent", TIMEOUT_MS).await;
    let mut witness = ensemble[0].client().await;
    until_gone(&mut witness, "/silent").await;
    for (_, path) in &busy {
        assert!(is_present(&mut witness, path).await, "{path} expired");
    }
    assert_eq!(silent.receiver.reply().await, None);
    assert_eq!(resume(&ensemble[2], &silent.granted).await.granted.session, 0);
}

#[tokio::test]
async fn idle_clients_keep_their_sessions_and_connections_through_a_hung_leader() {
    let mut ensemble = launch(3, &[]).await;
    let (leader, mut owners) = (ensemble.leader().await, Vec::new());
    for member in ensemble.iter() {
        owners.push(Traffic::idling(owner_of(member, &format!("/owned-{}", member.id), LONG_TIMEOUT_MS).await));
    }
    // It leaves, or its silence would make its member hurry. The others outlive it by a ping or more.
    drop(owner_of(&ensemble[leader], "/gone", LONG_TIMEOUT_MS).await);
    let mut witness = ensemble[leader].client().await;
    until_gone(&mut witness, "/gone").await;
    join_all(owners.iter_mut().map(Traffic::goes_on)).await;

    drop(owners.remove(leader));
    ensemble[leader].pause();
    join_all(owners.iter_mut().map(Traffic::goes_on)).await;
    for follower in others(leader).map(|index| &ensemble[index]) {
        assert!(is_present(&mut follower.client().await, &format!("/owned-{}", follower.id)).await);
    }
}

#[tokio::test]
async fn contact_counts_even_if_its_member_hangs_before_reporting_it() {
    let mut ensemble = launch(3, &[]).await;
    let (leader, follower) = (ensemble.leader().await, ensemble.follower().await);
    let timeout = Duration::from_millis(LONG_TIMEOUT_MS as u64);
    let mut owner = owner_of(&ensemble[follower], "/owned", LONG_TIMEOUT_MS).await;
    sleep(timeout / 3).await;
    let pinged_at = Instant::now();
    owner.call(PING).await.ok();
    ensemble[follower].pause();
    until_gone(&mut ensemble[leader].client().await, "/owned").await;
    assert!(pinged_at.elapsed() > timeout, "it expired {:?} after its last ping", pinged_at.elapsed());
}

/// Lets a short session expire, so that any timer that was already due has fired too.
async fn run_the_timers(member: &Member) {
    owner_of(member, "/brief", 1000).await;
    until_gone(&mut member.client().await, "/brief").await;
}

/// A session whose timer runs, and whose client has just gone silent.
async fn fall_silent(member: &Member) -> ConnectReply {
    let owner = owner_of(member, "/owned", OUTAGE_TIMEOUT_MS).await;
    let granted = owner.granted.clone();
    let _pings = Traffic::repeating(owner, PING).await;
    run_the_timers(member).await;
    granted
}

async fn assert_survived(member: &Member, granted: &ConnectReply) {
    run_the_timers(member).await;
    let mut owner = resume(member, granted).await;
    assert_eq!(owner.granted.session, granted.session);
    assert!(is_present(&mut owner, "/owned").await);
}

#[tokio::test]
async fn time_without_a_quorum_does_not_count() {
    let mut ensemble = launch(3, &[STEADY]).await;
    let leader = ensemble.leader().await;
    let granted = fall_silent(&ensemble[leader]).await;
    others(leader).into_iter().for_each(|follower| ensemble[follower].kill());
    sleep(OUTAGE).await;
    ensemble.start().await;
    assert_survived(&ensemble[leader], &granted).await;
}

async fn stall_the_leader(mut ensemble: Ensemble) {
    let leader = ensemble.leader().await;
    let granted = fall_silent(&ensemble[leader]).await;
    ensemble[leader].pause();
    sleep(OUTAGE).await;
    ensemble[leader].resume();
    assert_survived(&ensemble[leader], &granted).await;
}

#[tokio::test]
async fn a_standalone_servers_stall_does_not_count() {
    stall_the_leader(launch(1, &[]).await).await;
}

#[tokio::test]
async fn a_leaders_own_stall_does_not_count() {
    // It is not replaced meanwhile, so the timers that were running go on.
    stall_the_leader(launch(3, &[("leaderTimeout", "18000")]).await).await;
}

#[tokio::test]
async fn restored_sessions_can_be_resumed_and_still_expire() {
    let mut ensemble = launch(3, &[]).await;
    let kept = owner_of(&ensemble[0], "/kept", 600_000).await.granted;
    let abandoned = owner_of(&ensemble[1], "/abandoned", 3000).await.granted;
    ensemble.kill();
    ensemble.start().await;

    let mut owner = resume(&ensemble[2], &kept).await;
    until_gone(&mut owner, "/abandoned").await;
    assert!(is_present(&mut owner, "/kept").await);
    assert_eq!(resume(&ensemble[0], &abandoned).await.granted.session, 0);
}

async fn cut_off_client_hears_first(is_on_leader: bool, timeout_ms: i32) {
    let mut ensemble = Ensemble::new(BINARY, 3);
    let mesh = Mesh::between(&ensemble).await;
    ensemble.start().await;
    let lonely = if is_on_leader { ensemble.leader().await } else { ensemble.follower().await };
    let mut witness = ensemble[others(lonely)[0]].client().await;
    let mut owner = owner_of(&ensemble[lonely], "/lock", timeout_ms).await;

    mesh.cut_off(lonely);
    eventually("the owner to be disconnected", async || owner.try_call(PING).await.is_none()).await;
    assert!(is_present(&mut witness, "/lock").await, "the lock went before its owner was told");
    assert!(Client::resume(ensemble[lonely].address(), &owner.granted).await.is_none());
    until_gone(&mut witness, "/lock").await;
}

#[tokio::test]
async fn a_client_of_a_cut_off_follower_is_disconnected_before_it_expires() {
    tokio::join!(cut_off_client_hears_first(false, TIMEOUT_MS), cut_off_client_hears_first(false, LONG_TIMEOUT_MS));
}

#[tokio::test]
async fn a_client_of_a_cut_off_leader_is_disconnected_before_it_expires() {
    tokio::join!(cut_off_client_hears_first(true, TIMEOUT_MS), cut_off_client_hears_first(true, LONG_TIMEOUT_MS));
}

fn many_paths() -> Vec<String> {
    (0..MANY).map(|number| format!("/many/{number}")).collect()
}

#[tokio::test]
async fn a_session_with_100_000_ephemerals_closes() {
    let mut ensemble = launch(3, &[STEADY]).await;
    let mut owner = ensemble[ensemble.follower().await].client().await;
    owner.call(create("/many", b"")).await.ok();
    for paths in many_paths().chunks(1000) {
        let steps = paths.iter().map(|path| match create_with(path, b"", flags::EPHEMERAL) {
            Request::Write(step) => step,
            other => panic!("{other:?} is not a write"),
        });
        owner.call(Request::Multi(steps.collect())).await.ok();
    }
    assert_eq!(owner.call(exists("/many")).await.stat().num_children, MANY as i32);

    let mut bystander = Traffic::writes(&ensemble[ensemble.leader().await]).await;
    owner.call(Request::CloseSession).await.ok();
    bystander.goes_on().await;
    drop(bystander);
    for member in ensemble.iter() {
        assert_eq!(member.client().await.call(exists("/many")).await.stat().num_children, 0);
    }
    ensemble.converged().await;
}

#[tokio::test]
async fn a_session_with_100_000_watches_moves() {
    let ensemble = launch(3, &[STEADY]).await;
    let paths = many_paths();
    put(&ensemble[2], "/many").await;
    let mut before = ensemble[0].client().await;
    let watches: Vec<_> =
        paths.iter().map(|path| Request::Read(Read::Exists { path: path.into(), watch: true })).collect();
    let relative_zxid = before.pipeline(&watches).await[MANY - 1].zxid;
    assert_eq!(ensemble[0].gauge("watch_count").await, Some(MANY as i64));

    let mut after = resume(&ensemble[1], &before.granted).await;
    assert_eq!(before.receiver.reply().await, None);
    let (missed, later) = (&paths[MANY - 1], &paths[0]);
    put(&ensemble[1], missed).await;
    let mut events = Vec::new();
    for paths in paths.chunks(5000) {
        let watches =
            SetWatches { relative_zxid, exist: paths.iter().map(Into::into).collect(), ..SetWatches::default() };
        after.sender.send(&[Request::Read(Read::SetWatches(watches.into()))]).await.unwrap();
        while let reply = after.receiver.reply().await.expect("the connection stays open")
            && reply.xid == zookery_wire::xid::NOTIFICATION
        {
            events.push(reply.event());
        }
    }
    assert_eq!(events, [(EventKind::Created as i32, missed.clone())]);
    assert_eq!(ensemble[1].gauge("watch_count").await, Some(MANY as i64 - 1));

    put(&ensemble[2], later).await;
    assert_eq!(after.receiver.reply().await.unwrap().event(), (EventKind::Created as i32, later.clone()));
    eventually("the old watches to go", async || ensemble[0].gauge("watch_count").await == Some(0)).await;
}

#[tokio::test]
async fn a_client_that_is_slow_to_read_keeps_its_session_while_it_pings() {
    let ensemble = launch(1, &[]).await;
    let mut witness = ensemble[0].client().await;
    witness.call(create("/large", &[7; 100_000])).await.ok();
    let mut slow = owner_of(&ensemble[0], "/slow", TIMEOUT_MS).await;
    slow.sender.send(&vec![get("/large"); 400]).await.unwrap();

    let _silent = owner_of(&ensemble[0], "/silent", TIMEOUT_MS).await;
    while is_present(&mut witness, "/silent").await {
        slow.sender.send(&[PING]).await.unwrap();
        slow.receiver.reply().await.expect("it stays connected").ok();
        sleep(Duration::from_millis(500)).await;
    }
    assert!(is_present(&mut witness, "/slow").await);
}
