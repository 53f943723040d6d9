//! ZooKeeper's `reconfig` operation.

use std::fs;
use std::mem::replace;

use zookery_harness::request::{get, get_and_watch};
use zookery_harness::{Ensemble, Member, Port, eventually};
use zookery_wire::{ErrorCode, EventKind};

use crate::support::*;

/// Three voters that hold `/kept`, and running spares up to `total` that wait to be added.
async fn with_spares(total: u64) -> Ensemble {
    let mut ensemble = Ensemble::new(BINARY, total);
    RECONFIG.iter().for_each(|(key, value)| ensemble.set(key, value));
    (0..3).for_each(|index| list_first(&ensemble, index, 3));
    start_all(&mut ensemble[..3]).await;
    put(&ensemble[0], "/kept").await;
    for spare in &mut ensemble[3..] {
        spare.start();
        spare.logs("listening for peers").await;
    }
    ensemble
}

/// As the config node and the dynamic file list these participants.
fn listing(members: &[Member]) -> String {
    members.iter().map(|member| server_line(member).replace(';', ":participant;") + "\n").collect()
}

#[tokio::test]
async fn joining_changes_the_config_node_fires_its_watches_and_writes_the_files() {
    let mut ensemble = with_spares(4).await;
    let mut watcher = ensemble[1].client().await;
    let before = watcher.call(get_and_watch(CONFIG)).await.data().1;
    let mut writer = Traffic::writes(&ensemble[2]).await;

    let request = incremental(&server_line(&ensemble[3]), "", before.mzxid);
    let (text, stat) = admin(&ensemble[ensemble.follower().await]).await.call(request).await.data();
    assert_eq!(String::from_utf8_lossy(&text), format!("{}version={:x}", listing(&ensemble), stat.mzxid));
    assert!(stat.mzxid > before.mzxid && stat.version == -1, "{stat:?}");
    assert_eq!(watcher.receiver.reply().await.unwrap().event(), (EventKind::DataChanged as i32, CONFIG.into()));
    assert_eq!(watcher.call(get(CONFIG)).await.data().0, text);
    writer.goes_on().await;
    drop(writer);

    for member in &ensemble[..3] {
        let dynamic = format!("{}.dynamic.{:x}", member.config_file().display(), stat.mzxid);
        let pointer = format!("dynamicConfigFile={dynamic}\n");
        eventually("zoo.cfg to be rewritten", async || member.config().contains(&pointer)).await;
        assert!(!member.config().contains("server."));
        assert_eq!(fs::read_to_string(dynamic).unwrap(), listing(&ensemble));
    }
    ensemble.kill();
    start_all(&mut ensemble[1..]).await;
    assert_holds(&ensemble[3], "/kept").await;
}

#[tokio::test]
async fn a_whole_list_replaces_the_majority() {
    let mut ensemble = with_spares(5).await;
    let lines: Vec<_> = ensemble[2..].iter().map(server_line).collect();
    let (text, _) = admin(&ensemble[2]).await.call(whole(&lines)).await.data();
    assert!(text.starts_with(format!("{}version=", listing(&ensemble[2..])).as_bytes()));
    until_voters(&ensemble[4], &[3, 4, 5]).await;
    ensemble[..2].iter_mut().for_each(Member::kill);
    assert_holds(&ensemble[4], "/kept").await;
}

#[tokio::test]
async fn errors_come_in_zookeepers_order() {
    let mut ensemble = with_spares(3).await;
    let mut admin = admin(&ensemble[ensemble.follower().await]).await;
    let mut nobody = ensemble[0].client().await;
    let before = admin.call(get(CONFIG)).await.data();
    let stale = before.1.mzxid + 1;
    let absent = [4, 5, 6].map(|id| Member::new(BINARY, id));
    let mostly_absent: Vec<_> = ensemble[..2].iter().chain(&absent).map(server_line).collect();
    let no_client_port = server_line(&absent[0]).split_once(';').unwrap().0.to_owned();

    // A caller without the right hears of any other mistake first.
    for (request, error) in [
        (incremental("nonsense", "", stale), ErrorCode::BadVersion),
        (incremental("", "three", stale), ErrorCode::BadVersion),
        (incremental("nonsense", "", -1), ErrorCode::BadArguments),
        (incremental("", "three", -1), ErrorCode::BadArguments),
        (incremental(&no_client_port, "", -1), ErrorCode::BadArguments),
        (incremental("", "", -1), ErrorCode::BadArguments),
        (incremental("", "2,3", -1), ErrorCode::BadArguments),
    ] {
        for client in [&mut admin, &mut nobody] {
            assert_eq!(client.call(request.clone()).await.err, error as i32, "{request:?}");
        }
    }
    assert_eq!(admin.call(whole(&mostly_absent)).await.err, ErrorCode::NewConfigNoQuorum as i32);
    assert_eq!(nobody.call(incremental("", "3", -1)).await.err, ErrorCode::NoAuth as i32);
    assert_eq!(admin.call(get(CONFIG)).await.data(), before);
    ensemble.converged().await;
}

#[tokio::test]
async fn a_second_reconfig_is_refused_while_one_runs() {
    let mut ensemble = with_spares(4).await;
    let (mut first, mut second) = (admin(&ensemble[0]).await, admin(&ensemble[1]).await);
    // Whichever comes first has to wait for this one.
    ensemble[3].pause();
    let request = whole(&[server_line(&ensemble[0]), server_line(&ensemble[3])]);
    let (first, second) = tokio::join!(first.call(request.clone()), second.call(request));
    let errors = (first.err.min(second.err), first.err.max(second.err));
    assert_eq!(errors, (ErrorCode::ReconfigInProgress as i32, ErrorCode::NewConfigNoQuorum as i32));
}

#[tokio::test]
async fn reconfig_needs_the_setting_and_an_ensemble() {
    for (enabled, error) in [("false", ErrorCode::ReconfigDisabled), ("true", ErrorCode::Unimplemented)] {
        let alone = launch(1, &[("reconfigEnabled", enabled)]).await;
        assert_eq!(alone[0].client().await.call(incremental("nonsense", "", 7)).await.err, error as i32);
    }
}

#[tokio::test]
async fn the_leader_is_removed_and_added_again_without_a_restart() {
    let mut ensemble = with_spares(3).await;
    let leader = ensemble.leader().await;
    let [first, second] = others(leader);
    let mut writer = Traffic::writes(&ensemble[second]).await;
    let mut admin = admin(&ensemble[first]).await;
    admin.call(incremental("", &ensemble[leader].id.to_string(), -1)).await.ok();
    until_mode(&ensemble[leader], None).await;
    writer.goes_on().await;

    admin.call(incremental(&server_line(&ensemble[leader]), "", -1)).await.ok();
    until_voters(&ensemble[leader], &[1, 2, 3]).await;
    ensemble[first].kill();
    writer.goes_on().await;
}

#[tokio::test]
async fn a_removed_member_stays_out_across_a_restart_until_it_is_added() {
    let mut ensemble = with_spares(3).await;
    let (leader, elected) = (ensemble.leader().await, term(&ensemble));
    let [removed, _] = others(leader);
    let mut admin = admin(&ensemble[leader]).await;
    admin.call(incremental("", &format!("{},99", ensemble[removed].id), -1)).await.ok();
    ensemble[removed].logs("wrote the new members").await;
    ensemble[removed].restart();
    ensemble[removed].logs("waiting for the leader to admit this member").await;
    assert_eq!(ensemble[removed].mode().await, None);

    admin.call(incremental(&server_line(&ensemble[removed]), "", -1)).await.ok();
    assert_holds(&ensemble[removed], "/kept").await;
    assert_eq!(term(&ensemble), elected);
}

#[tokio::test]
async fn the_leader_becomes_an_observer_and_a_voter_again() {
    let ensemble = with_spares(3).await;
    let member = &ensemble[ensemble.leader().await];
    let mut writer = Traffic::writes(member).await;
    let mut admin = admin(member).await;
    admin.call(incremental(&format!("server.{}={}", member.id, observer_spec(member)), "", -1)).await.ok();
    until_mode(member, Some("observer")).await;
    writer.goes_on().await;

    admin.call(incremental(&server_line(member), "", -1)).await.ok();
    until_mode(member, Some("follower")).await;
    writer.goes_on().await;
}

#[tokio::test]
async fn every_port_moves_without_a_restart() {
    let mut ensemble = with_spares(3).await;
    let mut admin = admin(&ensemble[0]).await;
    let mut old_ports = Vec::new();
    for member in ensemble.iter_mut() {
        old_ports.extend([&mut member.peer_port, &mut member.client_port].map(|port| replace(port, Port::reserve())));
        admin.call(incremental(&server_line(member), "", -1)).await.ok();
        assert_holds(member, "/kept").await;
    }

    // A restart leaves only the new ports open.
    for member in ensemble.iter() {
        eventually("the files to be rewritten", async || {
            let config = member.config();
            let dynamic = config.lines().find_map(|line| line.strip_prefix("dynamicConfigFile="));
            dynamic.is_some_and(|file| fs::read_to_string(file).unwrap() == listing(&ensemble))
        })
        .await;
    }
    ensemble.kill();
    ensemble.start().await;
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn all_peer_ports_move_in_one_change() {
    let mut ensemble = with_spares(3).await;
    let mut writer = Traffic::writes(&ensemble[1]).await;
    let _old_ports: Vec<_> = ensemble.iter_mut().map(|it| replace(&mut it.peer_port, Port::reserve())).collect();
    let lines: Vec<_> = ensemble.iter().map(server_line).collect();
    admin(&ensemble[0]).await.call(whole(&lines)).await.ok();
    for member in ensemble.iter() {
        member.logs(&format!("listening for peers on {}", member.peer_port.address())).await;
    }
    writer.goes_on().await;
}

#[tokio::test]
async fn a_wiped_member_rejoins_without_changing_the_config_node() {
    let mut ensemble = with_spares(3).await;
    let before = ensemble[0].client().await.call(get(CONFIG)).await.data();
    let wiped = ensemble.follower().await;
    ensemble[wiped].kill();
    ensemble[wiped].wipe();
    ensemble.start().await;
    assert_eq!(ensemble[wiped].client().await.call(get(CONFIG)).await.data(), before);
}
