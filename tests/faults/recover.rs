//! `zookery recover`: a new ensemble from one survivor.

use zookery_harness::request::set;
use zookery_harness::{Client, Ensemble, Member, Process, eventually_some, new_session};
use zookery_wire::ConnectRequest;

use crate::support::*;

/// Whether it succeeded, and what it printed.
async fn recover(member: &Member) -> (bool, String) {
    let output = member.home().join("recover-output");
    std::fs::write(&output, "").unwrap();
    let mut process = Process::spawn(&mut member.command("recover"), &output);
    (process.exited().await.success(), process.log())
}

async fn rebuild_around_the_first(ensemble: &mut Ensemble) {
    start_all(&mut ensemble[..1]).await;
    ensemble[1..].iter().for_each(Member::wipe);
    ensemble.start().await;
    until_voters(&ensemble[1], &[1, 2, 3]).await;
    ensemble.converged().await;
    ensemble[0].kill();
    assert_holds(&ensemble[1], "/kept").await;
}

#[tokio::test]
async fn a_survivor_becomes_an_ensemble_and_says_what_is_lost() {
    let mut ensemble = launch(3, &[]).await;
    put(&ensemble[0], "/kept").await;
    let owner = owner_of(&ensemble[0], "/lock", 600_000).await.granted;
    ensemble[0].terminate().await;
    put(&ensemble[1], "/lost").await;
    let last_zxid_seen = ensemble[1].client().await.call(set("/lost", b"")).await.zxid;
    ensemble.kill();

    // It never recovers by itself.
    ensemble[0].start();
    ensemble[0].logs("see `zookery recover`").await;
    assert_eq!(ensemble[0].mode().await, None);
    ensemble[0].kill();

    let (succeeded, said) = recover(&ensemble[0]).await;
    assert!(succeeded, "{said}");
    assert_says(&said, "is lost");
    rebuild_around_the_first(&mut ensemble).await;

    // A client that saw more than the survivor did is let in, and one with an old session is told it has ended.
    let (address, ahead) = (ensemble[1].address(), ConnectRequest { last_zxid_seen, ..new_session() });
    let mut client = eventually_some("a session", async || Client::handshake(address, &ahead).await).await;
    assert!(!is_present(&mut client, "/lost").await);
    assert!(!is_present(&mut client, "/lock").await);
    assert_eq!(eventually_some("an answer", async || Client::resume(address, &owner).await).await.granted.session, 0);
}

#[tokio::test]
async fn with_reconfig_enabled_the_others_join_too() {
    let mut ensemble = launch(3, &[("reconfigEnabled", "true"), ("standaloneEnabled", "false")]).await;
    put(&ensemble[0], "/kept").await;
    ensemble.converged().await;
    ensemble.kill();
    assert!(recover(&ensemble[0]).await.0);
    rebuild_around_the_first(&mut ensemble).await;
}

#[tokio::test]
async fn a_member_of_the_old_ensemble_is_kept_out_of_the_new_one() {
    let mut ensemble = launch(3, &[]).await;
    put(&ensemble[0], "/kept").await;
    ensemble.converged().await;
    ensemble.kill();
    assert!(recover(&ensemble[0]).await.0);
    start_all(&mut ensemble[..1]).await;
    ensemble[1].wipe();
    start_all(&mut ensemble[1..2]).await;
    assert_says(&refusal(&mut ensemble[2]).await, "another ensemble");
}

#[tokio::test]
async fn recover_refuses_a_running_member_a_live_ensemble_and_an_empty_directory() {
    let mut ensemble = launch(3, &[STEADY]).await;
    let follower = ensemble.follower().await;
    let assert_refuses = async |member: &Member, why| {
        let (succeeded, said) = recover(member).await;
        assert!(!succeeded, "{said}");
        assert_says(&said, why);
    };
    assert_refuses(&ensemble[follower], "locked by another process").await;
    ensemble[follower].kill();
    assert_refuses(&ensemble[follower], "still serves with a quorum").await;
    ensemble.start().await;

    ensemble.kill();
    ensemble[0].wipe();
    assert_refuses(&ensemble[0], "holds no ensemble's data").await;
}
