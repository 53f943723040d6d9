//! Host names that resolve late, or move.

use zookery_harness::{Ensemble, Member};

use super::shim::{self, Fault};
use crate::support::*;

fn name_of(member: &Member) -> String {
    format!("server-{}.test", member.id)
}

fn named_members() -> Ensemble {
    let ensemble = shim::prepare(3, &[("peerAuth", "none")]);
    for member in ensemble.iter() {
        ensemble.set(&format!("server.{}", member.id), member.server_spec().replacen("127.0.0.1", &name_of(member), 1));
    }
    ensemble
}

fn publish(ensemble: &Ensemble, index: usize, address: &str) {
    ensemble.iter().for_each(|member| Fault::Resolves(&name_of(&ensemble[index]), address).begin(member));
}

#[tokio::test]
async fn names_resolve_late_a_members_own_included() {
    let mut ensemble = named_members();
    ensemble.iter_mut().for_each(Member::start);
    for member in ensemble.iter() {
        member.logs(&format!("waiting for {}", name_of(member))).await;
    }
    (0..2).for_each(|index| publish(&ensemble, index, "127.0.0.1"));
    put(&ensemble[0], "/kept").await;

    publish(&ensemble, 2, "127.0.0.1");
    assert_holds(&ensemble[2], "/kept").await;
}

#[tokio::test]
async fn names_move_a_members_own_included() {
    let mut ensemble = named_members();
    (0..3).for_each(|index| publish(&ensemble, index, "127.0.0.1"));
    ensemble.start().await;
    let moved = ensemble.follower().await;

    // The others find it where it comes back.
    ensemble[moved].kill();
    publish(&ensemble, moved, "127.0.0.2");
    ensemble[moved].start();
    put(&ensemble[moved], "/kept").await;

    // It follows its name while it runs. Restarting the others ends their links to the old address.
    publish(&ensemble, moved, "127.0.0.3");
    ensemble[moved].logs("listening on 127.0.0.3").await;
    let [returning, gone] = others(moved);
    ensemble[gone].kill();
    ensemble[returning].restart();
    assert_holds(&ensemble[returning], "/kept").await;
}
