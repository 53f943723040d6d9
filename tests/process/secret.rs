//! Who may reach the peer port.

use zookery_harness::request::{create, get};
use zookery_harness::{Client, Ensemble, eventually};

use crate::setup::{BINARY, assert_refused};

const SECRET: &str = "a secret that only these tests know, 1";
const OTHER_SECRET: &str = "a secret that only these tests know, 2";

#[tokio::test]
async fn a_peer_port_beyond_loopback_needs_a_good_secret() {
    let mut ensemble = Ensemble::new(BINARY, 3);
    let member = &mut ensemble[0];
    member.set("server.1", member.server_spec().replacen("127.0.0.1", "0.0.0.0", 1));
    assert_refused(member, &["ZOOKERY_SECRET", "peerAuth=none"]).await;

    let member = &mut ensemble[1];
    member.set("quorumListenOnAllIPs", true);
    assert_refused(member, &["ZOOKERY_SECRET", "peerAuth=none"]).await;
    member.env.insert("ZOOKERY_SECRET".into(), "hunter2".into());
    assert_refused(member, &["ZOOKERY_SECRET", "32", "help: "]).await;
    assert!(!member.log().contains("hunter2"));
}

#[tokio::test]
async fn only_members_with_the_secret_get_in() {
    let mut ensemble = Ensemble::new(BINARY, 3);
    ensemble[0].set("quorumListenOnAllIPs", true);
    ensemble[0].env.insert("ZOOKERY_SECRET".into(), SECRET.into());
    std::fs::write(ensemble[1].home().join("secret"), format!("{SECRET}\n")).unwrap();
    ensemble[1].env.insert("ZOOKERY_SECRET_FILE".into(), "secret".into());
    ensemble[..2].iter_mut().for_each(|member| member.start());
    ensemble[1].client().await.call(create("/private", b"")).await.ok();

    for secret in [None, Some(OTHER_SECRET)] {
        let outsider = &mut ensemble[2];
        outsider.env.extend(secret.map(|secret| ("ZOOKERY_SECRET".into(), secret.into())));
        let earlier = outsider.log().len();
        outsider.start();
        let has_explained = |log: &str| log.contains("not serving") && log.contains("ZOOKERY_SECRET");
        eventually("it to name the secret", async || has_explained(&outsider.log()[earlier..])).await;
        assert!(Client::open(outsider.address()).await.is_none());
        assert!(outsider.word("hash").await.unwrap().starts_with("0: "));
        outsider.kill();
    }

    ensemble[2].env.insert("ZOOKERY_SECRET".into(), SECRET.into());
    ensemble.start().await;
    ensemble[2].client().await.call(get("/private")).await.ok();
    assert!(ensemble.iter().all(|member| !member.log().contains(SECRET)));
}
