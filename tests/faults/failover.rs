//! Losing the leader: clients of the healthy members see no error and keep their connections.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use zookery_harness::Ensemble;
use zookery_harness::request::PING;

use crate::support::*;

/// Longer than any test waits, so that only a failover that needs no timeout can pass.
const NO_TIMEOUT: (&str, &str) = ("leaderTimeout", "600000");

async fn writes_on_followers(ensemble: &Ensemble) -> (usize, [Traffic; 2]) {
    let leader = ensemble.leader().await;
    let [first, second] = others(leader);
    (leader, [Traffic::writes(&ensemble[first]).await, Traffic::writes(&ensemble[second]).await])
}

async fn all_go_on(writers: &mut [Traffic]) {
    for writer in writers {
        writer.goes_on().await;
    }
}

#[tokio::test]
async fn a_killed_leader_is_replaced_without_a_timeout() {
    let mut ensemble = launch(3, &[NO_TIMEOUT]).await;
    let (leader, mut writers) = writes_on_followers(&ensemble).await;
    ensemble[leader].kill();
    all_go_on(&mut writers).await;
}

#[tokio::test]
async fn a_terminated_leader_hands_over_before_it_exits() {
    let mut ensemble = launch(3, &[NO_TIMEOUT]).await;
    let (leader, mut writers) = writes_on_followers(&ensemble).await;
    let earlier = ensemble[leader].log().len();
    assert!(ensemble[leader].terminate().await.success());
    assert_says(&ensemble[leader].log()[earlier..], "following server");
    all_go_on(&mut writers).await;
}

#[tokio::test]
async fn a_hung_leader_is_replaced_and_its_own_clients_lose_nothing() {
    let mut ensemble = launch(3, &[]).await;
    let (leader, mut writers) = writes_on_followers(&ensemble).await;
    let mut on_leader = Traffic::writes(&ensemble[leader]).await;
    ensemble[leader].pause();
    all_go_on(&mut writers).await;

    ensemble[leader].resume();
    on_leader.goes_on().await;
    all_go_on(&mut writers).await;
    drop((writers, on_leader));
    ensemble.converged().await;
}

#[tokio::test]
async fn a_cut_off_leader_is_replaced_and_its_own_clients_lose_nothing() {
    let mut ensemble = Ensemble::new(BINARY, 3);
    let mesh = Mesh::between(&ensemble).await;
    ensemble.start().await;
    let (leader, mut writers) = writes_on_followers(&ensemble).await;
    let mut on_leader = Traffic::writes(&ensemble[leader]).await;
    mesh.cut_off(leader);
    all_go_on(&mut writers).await;
    until_mode(&ensemble[leader], None).await;

    mesh.heal();
    on_leader.goes_on().await;
    all_go_on(&mut writers).await;
    drop((writers, on_leader));
    ensemble.converged().await;
}

#[tokio::test]
async fn a_former_leader_returns_without_an_election() {
    let mut ensemble = launch(3, &[STEADY]).await;
    // Node ids are random and break ties, so it takes a few rounds for the higher one to be the one that returns.
    for round in 0..3 {
        let leader = ensemble.leader().await;
        ensemble[leader].kill();
        put(&ensemble[others(leader)[0]], &format!("/without-{round}")).await;
        let elected = term(&ensemble);
        ensemble.start().await;
        put(&ensemble[leader], &format!("/with-{round}")).await;
        assert_eq!(term(&ensemble), elected);
    }
}

#[tokio::test]
async fn a_paused_follower_causes_no_election_and_expires_nothing() {
    let mut ensemble = launch(3, &[("leaderTimeout", "2000")]).await;
    let (leader, elected) = (ensemble.leader().await, term(&ensemble));
    let [paused, healthy] = others(leader);
    let mut owner = Traffic::repeating(owner_of(&ensemble[healthy], "/owned", 5000).await, PING).await;
    let mut writer = Traffic::writes(&ensemble[leader]).await;

    ensemble[paused].pause();
    writer.goes_on().await;
    drop(writer);
    sleep(Duration::from_secs(6)).await;
    ensemble[paused].resume();

    put(&ensemble[paused], "/awake").await;
    owner.goes_on().await;
    assert!(is_present(&mut ensemble[paused].client().await, "/owned").await);
    assert_eq!(term(&ensemble), elected);
}

#[tokio::test]
async fn leader_timeout_sets_how_long_a_leader_may_be_silent() {
    let mut ensemble = launch(3, &[("leaderTimeout", "5000")]).await;
    let (leader, mut writers) = writes_on_followers(&ensemble).await;
    let silent_since = Instant::now();
    ensemble[leader].pause();
    all_go_on(&mut writers).await;
    // A busy machine can only make this longer. The default would allow 0.9 s.
    assert!(silent_since.elapsed() > Duration::from_millis(2500));
}
