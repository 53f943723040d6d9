//! Observers serve clients, and do not vote.

use zookery_harness::Ensemble;
use zookery_harness::request::{get_and_watch, set};

use crate::support::*;

/// The first `voters` vote, and the rest observe.
async fn with_observers(voters: usize, total: u64) -> Ensemble {
    let mut ensemble = Ensemble::new(BINARY, total);
    for observer in &ensemble[voters..] {
        ensemble.set(&format!("server.{}", observer.id), observer_spec(observer));
    }
    ensemble.start().await;
    ensemble
}

#[tokio::test]
async fn an_observer_serves_writes_and_watches_through_a_failover() {
    let mut ensemble = with_observers(3, 4).await;
    assert_eq!(ensemble[3].mode().await.as_deref(), Some("observer"));
    put(&ensemble[3], "/watched").await;
    let mut watcher = ensemble[3].client().await;
    watcher.call(get_and_watch("/watched")).await.ok();
    let mut writer = Traffic::writes(&ensemble[3]).await;

    let leader = ensemble.leader().await;
    ensemble[leader].kill();
    writer.goes_on().await;
    ensemble[others(leader)[0]].client().await.call(set("/watched", b"")).await.ok();
    assert_eq!(watcher.receiver.reply().await.unwrap().event().1, "/watched");
}

#[tokio::test]
async fn observers_are_neither_needed_nor_enough_for_a_quorum() {
    let mut ensemble = with_observers(3, 5).await;
    ensemble[2..].iter_mut().for_each(|member| member.kill());
    put(&ensemble[0], "/kept").await;

    ensemble[3].wipe();
    start_all(&mut ensemble[3..]).await;
    assert_holds(&ensemble[3], "/kept").await;
    ensemble[1].kill();
    for index in [0, 3, 4] {
        until_mode(&ensemble[index], None).await;
    }
}

#[tokio::test]
async fn editing_the_files_promotes_an_observer() {
    let mut ensemble = with_observers(2, 3).await;
    for index in 0..3 {
        list_first(&ensemble, index, 3);
        ensemble[index].terminate().await;
        ensemble.start().await;
    }
    until_voters(&ensemble[2], &[1, 2, 3]).await;
    ensemble[0].kill();
    put(&ensemble[2], "/promoted").await;
}
