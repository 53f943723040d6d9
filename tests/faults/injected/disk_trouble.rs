//! Disks that are full, slow, failing or read-only.

use std::time::Duration;

use tokio::time::timeout;
use zookery_harness::request::{PING, create, get};
use zookery_harness::{Ensemble, eventually};

use super::shim::{self, Fault};
use crate::support::*;

const NO_SPACE: &str = "No space left";

/// With these members full, a write is held, reads go on, and freeing space releases the write.
async fn a_write_waits_for_room(ensemble: &mut Ensemble, full: &[usize]) {
    let leader = ensemble.leader().await;
    put(&ensemble[leader], "/kept").await;
    let (mut writer, mut reader) = (ensemble[leader].client().await, ensemble[leader].client().await);
    full.iter().for_each(|&index| Fault::DiskFull.begin(&ensemble[index]));
    writer.sender.send(&[create("/held", b"/held")]).await.unwrap();
    for &index in full {
        ensemble[index].logs(NO_SPACE).await;
    }
    assert!(timeout(Duration::from_secs(1), writer.receiver.reply()).await.is_err(), "it answered an unsaved write");
    reader.call(get("/kept")).await.ok();

    full.iter().for_each(|&index| Fault::DiskFull.end(&ensemble[index]));
    writer.receiver.reply().await.expect("the connection stays open").ok();
    ensemble.kill();
    ensemble.start().await;
    assert_holds(&ensemble[0], "/held").await;
}

#[tokio::test]
async fn a_full_server_alone_holds_writes_until_there_is_room() {
    a_write_waits_for_room(&mut shim::launch(1, &[]).await, &[0]).await;
}

#[tokio::test]
async fn a_full_majority_holds_writes_until_there_is_room() {
    let mut ensemble = shim::launch(3, &[STEADY]).await;
    let leader = ensemble.leader().await;
    // One member still saves the write, which must not be enough.
    a_write_waits_for_room(&mut ensemble, &[leader, others(leader)[0]]).await;
}

#[tokio::test]
async fn one_full_member_stops_no_write_and_recovers_by_itself() {
    let mut ensemble = shim::launch(3, &[STEADY, SMALL_LOG]).await;
    let leader = ensemble.leader().await;
    let [follower, healthy] = others(leader);
    let mut writer = Traffic::writes(&ensemble[healthy]).await;
    for full in [follower, leader] {
        Fault::DiskFull.begin(&ensemble[full]);
        ensemble[full].logs(NO_SPACE).await;
        writer.goes_on().await;
        Fault::DiskFull.end(&ensemble[full]);
        ensemble[full].logs("the disk has room again").await;
    }
    drop(writer);
    ensemble[healthy].kill();
    put(&ensemble[follower], "/needs-both").await;
    ensemble.converged().await;
}

#[tokio::test]
async fn a_start_on_a_full_disk_waits_for_room() {
    let mut ensemble = shim::launch(1, &[]).await;
    let member = &mut ensemble[0];
    put(member, "/kept").await;
    member.kill();
    Fault::DiskFull.begin(member);
    member.start();
    member.logs(NO_SPACE).await;
    Fault::DiskFull.end(member);
    member.serving().await;
    assert_holds(member, "/kept").await;
}

#[tokio::test]
async fn a_failed_flush_ends_a_server_without_acknowledging() {
    let mut ensemble = shim::launch(1, &[]).await;
    let member = &mut ensemble[0];
    put(member, "/kept").await;
    let mut client = member.client().await;
    Fault::FlushFails.begin(member);
    assert_eq!(client.try_call(create("/unsaved", b"")).await, None);
    assert_eq!(member.process().exited().await.code(), Some(1));
    assert_says(&member.log(), &format!("cannot flush {}", member.data_dir().display()));

    Fault::FlushFails.end(member);
    member.start();
    assert_holds(member, "/kept").await;
}

#[tokio::test]
async fn a_failed_flush_ends_a_leader_and_the_others_go_on() {
    let mut ensemble = shim::launch(3, &[]).await;
    let leader = ensemble.leader().await;
    let mut writer = Traffic::writes(&ensemble[others(leader)[0]]).await;
    Fault::FlushFails.begin(&ensemble[leader]);
    assert_eq!(ensemble[leader].process().exited().await.code(), Some(1));
    writer.goes_on().await;
    drop(writer);

    Fault::FlushFails.end(&ensemble[leader]);
    ensemble.start().await;
    ensemble.converged().await;
}

#[tokio::test]
async fn flushes_that_take_seconds_cause_no_election_and_expire_nothing() {
    let ensemble = shim::launch(3, &[("leaderTimeout", "2000")]).await;
    let elected = term(&ensemble);
    let mut clients = Vec::new();
    for member in ensemble.iter() {
        let owner = owner_of(member, &format!("/owned-{}", member.id), 5000).await;
        clients.extend([Traffic::repeating(owner, PING).await, Traffic::writes(member).await]);
    }
    let mut witness = ensemble[0].client().await;
    ensemble.iter().for_each(|member| Fault::FlushHangs.begin(member));
    witness.sender.send(&[create("/held", b"")]).await.unwrap();
    assert!(timeout(Duration::from_secs(6), witness.receiver.reply()).await.is_err(), "it answered before a flush");
    ensemble.iter().for_each(|member| Fault::FlushHangs.end(member));

    witness.receiver.reply().await.expect("the connection stays open").ok();
    for client in &mut clients {
        client.goes_on().await;
    }
    for member in ensemble.iter() {
        assert!(is_present(&mut witness, &format!("/owned-{}", member.id)).await);
    }
    assert_eq!(term(&ensemble), elected);
}

#[tokio::test]
async fn a_reconfig_holds_though_the_config_folder_is_read_only() {
    let mut ensemble = shim::launch(3, &RECONFIG).await;
    ensemble.iter().for_each(|member| Fault::ReadOnly("/conf/").begin(member));
    let file = ensemble[0].config();
    admin(&ensemble[0]).await.call(incremental("", "3", -1)).await.ok();
    ensemble[0].logs("cannot write the new members").await;
    assert_eq!(ensemble[0].config(), file);

    // The files still list it, but the log rules.
    ensemble.kill();
    let earlier = ensemble[2].log().len();
    ensemble.iter_mut().for_each(|member| member.start());
    put(&ensemble[0], "/restarted").await;
    eventually("server 3 to say that it waits", async || ensemble[2].log()[earlier..].contains("to admit this member"))
        .await;
    until_voters(&ensemble[0], &[1, 2]).await;
}
