//! Who may found an ensemble, who may join one, and who is kept out.

use std::fs;

use zookery_harness::{Ensemble, Member, eventually};

use crate::support::*;

const WAITS_TO_JOIN: &str = "waiting for an existing ensemble";

#[tokio::test]
async fn a_majority_founds_and_the_absentee_joins_later() {
    let mut ensemble = Ensemble::new(BINARY, 3);
    ensemble[2].start();
    ensemble[2].logs("waiting for a majority").await;
    assert_eq!(ensemble[2].mode().await, None);

    ensemble[1].start();
    put(&ensemble[2], "/kept").await;
    ensemble.start().await;
    ensemble[1].kill();
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn each_member_in_turn_is_wiped_and_rejoins() {
    let mut ensemble = launch(3, &[]).await;
    put(&ensemble[0], "/kept").await;
    for index in 0..3 {
        ensemble[index].kill();
        ensemble[index].wipe();
        ensemble.start().await;
        assert_holds(&ensemble[index], "/kept").await;
        ensemble.converged().await;
    }
}

#[tokio::test]
async fn a_wiped_member_does_not_vote_for_one_that_missed_a_write() {
    let mut ensemble = launch(3, &[]).await;
    let leader = ensemble.leader().await;
    let [stale, wiped] = others(leader);
    ensemble[stale].kill();
    put(&ensemble[leader], "/kept").await;
    ensemble.kill();
    ensemble[wiped].wipe();

    ensemble[stale].start();
    ensemble[wiped].start();
    ensemble[wiped].logs(WAITS_TO_JOIN).await;
    ensemble[stale].logs("(1 found").await;
    assert_eq!((ensemble[stale].mode().await, ensemble[wiped].mode().await), (None, None));

    ensemble.start().await;
    assert_holds(&ensemble[wiped], "/kept").await;
}

#[tokio::test]
async fn a_wiped_majority_founds_nothing_beside_a_member_with_data() {
    let mut ensemble = launch(3, &[]).await;
    for member in &mut ensemble[..2] {
        member.kill();
        member.wipe();
    }
    ensemble[..2].iter_mut().for_each(Member::start);
    for member in &ensemble[..2] {
        member.logs(WAITS_TO_JOIN).await;
    }

    // It may only be restarting.
    let lengths = [ensemble[0].log().len(), ensemble[1].log().len()];
    ensemble[2].kill();
    for (member, earlier) in ensemble.iter().zip(lengths) {
        eventually("it to miss server 3", async || {
            assert_eq!(member.mode().await, None);
            member.log()[earlier..].lines().any(|line| line.contains(WAITS_TO_JOIN) && line.contains("reach server 3"))
        })
        .await;
    }
}

#[tokio::test]
async fn join_only_members_found_nothing_but_join() {
    let mut ensemble = Ensemble::new(BINARY, 3);
    ensemble.set("joinOnly", true);
    ensemble.iter_mut().for_each(Member::start);
    for member in ensemble.iter() {
        member.logs(WAITS_TO_JOIN).await;
        assert_eq!(member.mode().await, None);
    }

    for member in &mut ensemble[1..] {
        member.unset("joinOnly");
        member.restart();
    }
    put(&ensemble[0], "/joined").await;
}

#[tokio::test]
async fn a_join_only_server_alone_refuses() {
    let mut member = Member::standalone(BINARY);
    member.set("joinOnly", true);
    assert_says(&refusal(&mut member).await, "joinOnly");
}

#[tokio::test]
async fn a_second_member_with_the_same_id_is_refused() {
    let ensemble = launch(3, &[STEADY]).await;
    let elected = term(&ensemble);
    for original in [ensemble.leader().await, ensemble.follower().await] {
        let mut writer = Traffic::writes(&ensemble[original]).await;
        let mut double = Member::new(BINARY, ensemble[original].id);
        for member in ensemble.iter() {
            double.set(&format!("server.{}", member.id), member.server_spec());
        }
        double.set(&format!("server.{}", double.id), double.server_spec());
        double.set(STEADY.0, STEADY.1);
        assert_says(&refusal(&mut double).await, &format!("another running member has the id {}", double.id));
        writer.goes_on().await;
    }
    assert_eq!(term(&ensemble), elected);
}

#[tokio::test]
async fn a_changed_myid_is_refused() {
    let mut ensemble = launch(3, &[]).await;
    ensemble.kill();
    fs::write(ensemble[0].data_dir().join("myid"), "2").unwrap();
    assert_says(&refusal(&mut ensemble[0]).await, "was written by server 1, but myid says 2");
}

#[tokio::test]
async fn a_member_of_another_ensemble_is_refused() {
    let mut foreign = launch(3, &[]).await;
    put(&foreign[0], "/foreign").await;
    foreign.converged().await;
    foreign.kill();

    let mut ensemble = launch(3, &[STEADY]).await;
    let leader = ensemble.leader().await;
    let leaders_known = ensemble[leader].log().matches("in term").count();
    let [misled, _] = others(leader);
    ensemble[misled].kill();
    ensemble[misled].set("dataDir", foreign[misled].data_dir().display());
    assert_says(&refusal(&mut ensemble[misled]).await, "holds the data of another ensemble");

    assert!(!is_present(&mut ensemble[leader].client().await, "/foreign").await);
    assert_eq!(ensemble[leader].log().matches("in term").count(), leaders_known);
    foreign.start().await;
    assert_holds(&foreign[misled], "/foreign").await;
}
