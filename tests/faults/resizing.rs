//! Changing the members by editing zoo.cfg and restarting one at a time.

use std::mem::replace;

use zookery_harness::{Ensemble, Member, Port, eventually};

use crate::support::*;

/// An ensemble of `size` that holds `/kept`, and stopped spares up to `total` whose files list everyone.
async fn with_spares(size: usize, total: u64) -> Ensemble {
    let mut ensemble = Ensemble::new(BINARY, total);
    (0..size).for_each(|index| list_first(&ensemble, index, size));
    start_all(&mut ensemble[..size]).await;
    put(&ensemble[0], "/kept").await;
    ensemble
}

/// Restarts the first `count` members in turn, each with a file that lists the first `listed`.
async fn roll(ensemble: &mut Ensemble, count: usize, listed: usize) {
    for index in 0..count {
        assert!(ensemble[index].terminate().await.success());
        list_first(ensemble, index, listed);
        start_all(&mut ensemble[index..=index]).await;
    }
}

/// The newcomers have the data and vote: the ensemble works without the first `spared` members.
async fn assert_grown(ensemble: &mut Ensemble, spared: usize) {
    let ids: Vec<_> = ensemble.iter().map(|member| member.id).collect();
    for member in ensemble.iter() {
        until_voters(member, &ids).await;
    }
    ensemble[..spared].iter_mut().for_each(Member::kill);
    for member in &ensemble[spared..] {
        assert_holds(member, "/kept").await;
    }
}

#[tokio::test]
async fn one_grows_to_three_with_the_old_member_first() {
    let mut ensemble = with_spares(1, 3).await;
    assert_eq!(ensemble[0].mode().await.as_deref(), Some("standalone"));
    roll(&mut ensemble, 1, 3).await;
    ensemble.start().await;
    assert_grown(&mut ensemble, 1).await;
}

#[tokio::test]
async fn one_grows_to_three_with_the_new_members_first() {
    let mut ensemble = with_spares(1, 3).await;
    ensemble[1..].iter_mut().for_each(Member::start);
    for member in &ensemble[1..] {
        member.logs("waiting for an existing ensemble").await;
    }
    roll(&mut ensemble, 1, 3).await;
    assert_grown(&mut ensemble, 1).await;
}

#[tokio::test]
async fn three_grow_to_five_with_the_old_members_first_and_shrink_with_the_leavers_running() {
    let mut ensemble = with_spares(3, 5).await;
    roll(&mut ensemble, 3, 5).await;
    ensemble.start().await;
    assert_grown(&mut ensemble, 2).await;
    ensemble.start().await;

    roll(&mut ensemble, 3, 3).await;
    until_voters(&ensemble[0], &[1, 2, 3]).await;
    for leaver in &ensemble[3..] {
        until_mode(leaver, None).await;
    }
    ensemble[2..].iter_mut().for_each(Member::kill);
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn three_grow_to_five_with_the_new_members_first_and_shrink_with_the_leavers_stopped() {
    let mut ensemble = with_spares(3, 5).await;
    ensemble[3..].iter_mut().for_each(Member::start);
    roll(&mut ensemble, 3, 5).await;
    assert_grown(&mut ensemble, 2).await;
    ensemble.start().await;

    ensemble[3..].iter_mut().for_each(Member::kill);
    roll(&mut ensemble, 3, 3).await;
    until_voters(&ensemble[0], &[1, 2, 3]).await;
    ensemble[2].kill();
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn three_shrink_to_two_and_then_to_one() {
    let mut ensemble = with_spares(3, 3).await;
    roll(&mut ensemble, 2, 2).await;
    until_voters(&ensemble[0], &[1, 2]).await;
    ensemble[2].kill();

    roll(&mut ensemble, 1, 1).await;
    until_mode(&ensemble[0], Some("standalone")).await;
    ensemble[1].kill();
    put(&ensemble[0], "/alone").await;
    ensemble[0].restart();
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn one_file_that_omits_a_member_removes_nobody() {
    let mut ensemble = with_spares(3, 3).await;
    roll(&mut ensemble, 1, 2).await;
    // Whoever leads next reads the files afresh, and members 1 and 3 are a quorum only if 3 still votes.
    ensemble[1].kill();
    put(&ensemble[2], "/still-a-member").await;
    until_voters(&ensemble[0], &[1, 2, 3]).await;
}

#[tokio::test]
async fn all_addresses_change_at_once() {
    let mut ensemble = with_spares(3, 3).await;
    ensemble.kill();
    let renew = |member: &mut Member| {
        [&mut member.peer_port, &mut member.client_port].map(|port| replace(port, Port::reserve()))
    };
    let _old_ports: Vec<_> = ensemble.iter_mut().map(renew).collect();
    (0..3).for_each(|index| list_first(&ensemble, index, 3));
    ensemble.start().await;
    assert_holds(&ensemble[0], "/kept").await;

    // Clients such as Curator take their connect string from the config node.
    eventually("the config node to show the new addresses", async || {
        let conf = ensemble[0].word("conf").await.unwrap_or_default();
        ensemble.iter().all(|member| conf.contains(&member.server_spec().replace(';', ":participant;")))
    })
    .await;
}

#[tokio::test]
async fn members_that_join_a_lone_server_take_writes_before_any_election() {
    let mut ensemble = with_spares(1, 3).await;
    roll(&mut ensemble, 1, 3).await;
    for index in 1..3 {
        start_all(&mut ensemble[index..=index]).await;
        put(&ensemble[index], &format!("/through-{index}")).await;
    }
}

#[tokio::test]
async fn of_two_servers_that_each_stood_alone_only_the_first_serves() {
    for is_a_copy in [false, true] {
        let mut ensemble = with_spares(1, 3).await;
        assert!(ensemble[0].terminate().await.success());
        if is_a_copy {
            let mut copy = std::process::Command::new("cp");
            copy.arg("-a").arg(ensemble[0].data_dir().join("zookery")).arg(ensemble[1].data_dir());
            assert!(copy.status().unwrap().success());
        } else {
            let full = ensemble[1].config();
            ["server.1", "server.3"].into_iter().for_each(|key| ensemble[1].unset(key));
            start_all(&mut ensemble[1..2]).await;
            assert!(ensemble[1].terminate().await.success());
            ensemble[1].write_config(&full);
        }
        list_first(&ensemble, 0, 3);
        start_all(&mut ensemble[..1]).await;

        assert_says(&refusal(&mut ensemble[1]).await, "server 1 has data of its own");
        assert_holds(&ensemble[0], "/kept").await;
    }
}
