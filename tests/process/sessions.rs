//! Sessions belong to the ensemble, not to a member or a process.

use std::time::{Duration, Instant};

use zookeeper_client::{self as zk, EventType};
use zookery_harness::request::{PING, create_with, exists, get_and_watch, set, sync};
use zookery_harness::{Client, Ensemble, eventually, eventually_some, in_time};
use zookery_wire::{ConnectReply, ErrorCode, EventKind, Request, flags};

use crate::setup::{BINARY, EPHEMERAL, LONG_SESSION, connect, steady_ensemble, stock_client};

#[tokio::test]
async fn a_session_resumes_on_any_member_and_closing_it_removes_its_ephemerals() {
    let ensemble = steady_ensemble(&[]).await;
    let connector = || zk::Client::connector().with_session_timeout(LONG_SESSION);
    let client = connect(connector().with_detached(), &ensemble[0]).await;
    let (stat, _) = client.create("/lock", b"", &EPHEMERAL).await.unwrap();
    let mut session = client.into_session();
    for member in [&ensemble[1], &ensemble[2], &ensemble[0]] {
        let client = connect(connector().with_detached().with_session(session), member).await;
        assert_eq!(client.session_id().0, stat.ephemeral_owner);
        client.set_data("/lock", b"still mine", None).await.unwrap();
        session = client.into_session();
    }

    let watcher = stock_client(&ensemble[2]).await;
    let (_, _, watch) = watcher.get_and_watch_data("/lock").await.unwrap();
    drop(connect(connector().with_session(session), &ensemble[1]).await);
    assert_eq!(in_time("the event", watch.changed()).await.event_type, EventType::NodeDeleted);
}

#[tokio::test]
async fn a_wrong_password_reads_as_expired_and_disturbs_nobody() {
    let ensemble = steady_ensemble(&[]).await;
    let mut owner = ensemble[1].client().await;
    let mut wrong = owner.granted.clone();
    wrong.password[15] ^= 1;
    for member in ensemble.iter() {
        let mut refused = Client::resume(member.address(), &wrong).await.unwrap();
        assert!(refused.granted == ConnectReply { read_only: Some(false), ..ConnectReply::default() });
        assert_eq!(refused.receiver.rest().await, []);
        owner.call(set("/", b"undisturbed")).await.ok();
    }
}

#[tokio::test]
async fn the_connection_that_a_session_left_can_no_longer_write() {
    let ensemble = steady_ensemble(&[]).await;
    let mut old = ensemble[1].client().await;
    let mut new = Client::resume(ensemble[2].address(), &old.granted).await.unwrap();
    assert_eq!(old.try_call(set("/", b"stale")).await, None);
    assert_eq!(new.pipeline(&[sync(), exists("/")]).await[1].stat().version, 0);
}

#[tokio::test]
async fn a_closing_session_hears_of_its_own_ephemerals_first() {
    let ensemble = steady_ensemble(&[]).await;
    let mut client = ensemble[1].client().await;
    client.pipeline(&[create_with("/e", b"", flags::EPHEMERAL), get_and_watch("/e")]).await;
    client.sender.send(&[Request::CloseSession]).await.unwrap();
    assert_eq!(client.receiver.reply().await.unwrap().event(), (EventKind::Deleted as i32, "/e".into()));
    assert_eq!(client.receiver.reply().await.map(|reply| (reply.xid, reply.err)), Some((3, 0)));
    assert_eq!(client.receiver.rest().await, []);
    assert_eq!(Client::resume(ensemble[2].address(), &client.granted).await.unwrap().granted.session, 0);
}

#[tokio::test]
async fn silence_expires_a_session_and_pings_keep_a_shorter_one_alive() {
    const SILENT_TIMEOUT: Duration = Duration::from_secs(7);
    let ensemble = steady_ensemble(&[]).await;
    let follower = &ensemble[ensemble.follower().await];
    let mut silent = follower.client().await;
    silent.pipeline(&["/a", "/b"].map(|path| create_with(path, b"", flags::EPHEMERAL))).await;
    let watcher = stock_client(&ensemble[0]).await;
    let (_, _, on_a) = watcher.get_and_watch_data("/a").await.unwrap();
    let (_, _, on_b) = watcher.get_and_watch_data("/b").await.unwrap();
    let pinging = connect(zk::Client::connector().with_session_timeout(Duration::from_secs(6)), follower).await;
    pinging.create("/alive", b"", &EPHEMERAL).await.unwrap();

    // The timeout shrinks only now, so a slow start cannot use it up.
    let since = Instant::now();
    let shorter = ConnectReply { timeout_ms: SILENT_TIMEOUT.as_millis() as i32, ..silent.granted };
    let mut silent = Client::resume(follower.address(), &shorter).await.unwrap();
    let (a, b) = in_time("the expiry", async { (on_a.changed().await, on_b.changed().await) }).await;
    assert!(since.elapsed() >= SILENT_TIMEOUT, "it expired early");
    assert_eq!((a.event_type, b.event_type, a.zxid), (EventType::NodeDeleted, EventType::NodeDeleted, b.zxid));
    assert_eq!(silent.receiver.rest().await, []);
    assert_eq!(Client::resume(follower.address(), &shorter).await.unwrap().granted.session, 0);
    assert!(watcher.check_stat("/alive").await.unwrap().is_some());
}

#[tokio::test]
async fn sessions_survive_a_restart_of_every_member_and_can_still_expire() {
    let mut ensemble = Ensemble::launch(BINARY, 3, &[]).await;
    let (mut kept, mut left) = (ensemble[0].client().await, ensemble[1].client().await);
    kept.call(create_with("/kept", b"", flags::EPHEMERAL)).await.ok();
    left.call(create_with("/left", b"", flags::EPHEMERAL)).await.ok();
    let brief = ConnectReply { timeout_ms: 1500, ..left.granted };
    // It may be cut off for want of a quorum's word within so short a timeout.
    eventually_some("a shorter timeout", async || Client::resume(ensemble[1].address(), &brief).await).await;
    ensemble.kill();
    ensemble.start().await;

    let mut client =
        eventually_some("a resume", async || Client::resume(ensemble[2].address(), &kept.granted).await).await;
    assert_eq!(client.granted.session, kept.granted.session);
    client.call(PING).await.ok();
    eventually("the expiry", async || client.call(exists("/left")).await.err == ErrorCode::NoNode as i32).await;
    assert_eq!(client.call(exists("/kept")).await.stat().ephemeral_owner, kept.granted.session);
}
