//! Whatever is accepted can be replicated, snapshotted and replayed.

use zookery_harness::request::{create, create_with, delete, exists, get, set, sync};
use zookery_harness::{Client, Ensemble, eventually};
use zookery_wire::{Read, Request, flags};

use crate::setup::{BINARY, snapshot_zxid};

const MAX_REQUEST_BYTES: usize = 0xfffff;
const SETTINGS: &[(&str, &str)] = &[("snapshotLogBytes", "1048576")];

/// Has the first two members snapshot all that they hold and send it to the third, then restarts all three.
async fn snapshot_and_restart(ensemble: &mut Ensemble, client: &mut Client) {
    let (zxid, filler) = (client.call(sync()).await.zxid, vec![0; 500_000]);
    let segments = [ensemble[0].files("log-"), ensemble[1].files("log-")].concat();
    eventually("snapshots and a purge", async || {
        client.call(set("/", &filler)).await.ok();
        ensemble[..2].iter().all(|it| snapshot_zxid(it) >= zxid) && segments.iter().all(|it| !it.exists())
    })
    .await;
    ensemble.start().await;
    ensemble[2].logs("caught up from the leader's snapshot").await;
    let before = ensemble.converged().await;
    ensemble.kill();
    ensemble.start().await;
    assert_eq!(ensemble.converged().await.split(' ').nth(1), before.split(' ').nth(1));
}

async fn with_the_third_down() -> (Ensemble, Client) {
    let mut ensemble = Ensemble::launch(BINARY, 3, SETTINGS).await;
    ensemble.converged().await;
    ensemble[2].kill();
    let client = ensemble[1].client().await;
    (ensemble, client)
}

#[tokio::test]
async fn the_largest_request() {
    let (mut ensemble, mut client) = with_the_third_down().await;
    let mut empty = Vec::new();
    create("/big", b"").encode_frame(1, &mut empty);
    let data: Vec<_> = (0..=250).cycle().take(MAX_REQUEST_BYTES - (empty.len() - 4)).collect();
    assert_eq!(ensemble[1].client().await.try_call(create("/big1", &data)).await, None, "one byte too many");
    client.call(create("/big", &data)).await.ok();

    snapshot_and_restart(&mut ensemble, &mut client).await;
    assert!(ensemble[2].client().await.call(get("/big")).await.data().0 == data);
}

#[tokio::test]
async fn a_path_5000_levels_deep() {
    const LEVELS: usize = 5000;
    let (mut ensemble, mut client) = with_the_third_down().await;
    let creates: Vec<_> = (1..=LEVELS).map(|level| create(&"/d".repeat(level), b"")).collect();
    client.pipeline(&creates).await[LEVELS - 1].ok();

    snapshot_and_restart(&mut ensemble, &mut client).await;
    let count = Request::Read(Read::GetAllChildrenNumber { path: "/d".into() });
    let replies = ensemble[2].client().await.pipeline(&[count, delete(&"/d".repeat(LEVELS))]).await;
    assert_eq!((replies[0].ok().int(), replies[1].err), (Ok(LEVELS as i32 - 1), 0));
    assert!(ensemble[2].terminate().await.success());
}

#[tokio::test]
async fn closing_a_session_that_owns_megabytes_of_paths() {
    let mut ensemble = Ensemble::launch(BINARY, 3, SETTINGS).await;
    let mut client = ensemble[1].client().await;
    let ephemeral = create_with(&format!("/{}", "e".repeat(10_000)), b"", flags::EPHEMERAL_SEQUENTIAL);
    assert_eq!(
        client.pipeline(&[vec![ephemeral; 300], vec![exists("/")]].concat()).await[300].stat().num_children,
        301
    );
    client.call(Request::CloseSession).await.ok();
    ensemble.converged().await;
    assert_eq!(ensemble[2].client().await.call(exists("/")).await.stat().num_children, 1);
}
