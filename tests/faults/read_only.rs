//! What a member without a quorum offers to clients that accept stale reads.

use zookery_harness::request::{create, get, sync};
use zookery_harness::{Client, Member, new_session};
use zookery_wire::{ConnectRequest, ErrorCode};

use crate::support::*;

const ENABLED: (&str, &str) = ("readonlymode.enabled", "true");

async fn ask_for_read_only(member: &Member) -> Option<Client> {
    Client::handshake(member.address(), &ConnectRequest { read_only: Some(true), ..new_session() }).await
}

#[tokio::test]
async fn a_member_without_a_quorum_serves_reads_to_those_who_ask() {
    let settings = [ENABLED, ("localSessionsEnabled", "true"), ("localSessionsUpgradingEnabled", "true")];
    let mut ensemble = launch(3, &settings).await;
    put(&ensemble[0], "/kept").await;
    let replicated = ensemble[0].client().await.granted;
    ensemble[1..].iter_mut().for_each(Member::kill);
    until_mode(&ensemble[0], Some("read-only")).await;
    assert_eq!(ensemble[0].word("isro").await.as_deref(), Some("ro"));
    assert!(Client::open(ensemble[0].address()).await.is_none());
    assert!(Client::resume(ensemble[0].address(), &replicated).await.is_none());

    let mut reader = ask_for_read_only(&ensemble[0]).await.expect("a read-only session");
    assert_eq!(reader.granted.read_only, Some(true));
    assert_eq!(reader.call(get("/kept")).await.data().0, b"/kept");
    for request in [create("/refused", b""), sync()] {
        assert_eq!(reader.call(request).await.err, ErrorCode::NotReadOnly as i32);
    }

    // The end of its connection is what makes the client come back for a real session.
    ensemble[1].start();
    assert_eq!(reader.receiver.reply().await, None);
    assert!(!is_present(&mut ensemble[0].client().await, "/refused").await);
}

#[tokio::test]
async fn read_only_mode_needs_the_setting_and_a_tree() {
    let mut ensemble = launch(5, &[]).await;
    put(&ensemble[0], "/kept").await;
    ensemble.converged().await;
    ensemble.kill();
    // One has no setting, and one no tree. The third has both and starts last, so the others have had their time.
    ensemble[1].set(ENABLED.0, ENABLED.1);
    ensemble[1].wipe();
    ensemble[2].set(ENABLED.0, ENABLED.1);
    for member in &mut ensemble[..2] {
        member.start();
        member.logs("not serving").await;
    }
    ensemble[2].start();
    until_mode(&ensemble[2], Some("read-only")).await;

    assert!(ask_for_read_only(&ensemble[0]).await.is_none());
    assert!(ask_for_read_only(&ensemble[1]).await.is_none());
    ask_for_read_only(&ensemble[2]).await.expect("a read-only session").call(get("/")).await.ok();
}
