//! Reply order and zxids under deep pipelining.

use zookery_harness::request::{create, exists, get, set, set_if, sync};
use zookery_wire::{ErrorCode, Request};

use crate::setup::steady_ensemble;

const DEPTH: usize = 10_000;

#[tokio::test]
async fn ten_thousand_requests_in_flight_keep_their_order_and_see_earlier_writes() {
    let ensemble = steady_ensemble(&[]).await;
    for (path, member) in [("/leader", ensemble.leader().await), ("/follower", ensemble.follower().await)] {
        let mut client = ensemble[member].client().await;
        client.call(create(path, b"")).await.ok();
        let values: Vec<_> = (0..DEPTH / 4).map(|round| round.to_string()).collect();
        let round = |(round, value)| {
            let last = if round % 10 == 0 { sync() } else { exists("/missing") };
            [set(path, String::as_bytes(value)), set_if(path, b"refused", i32::MAX), get(path), last]
        };
        let replies = client.pipeline(&values.iter().enumerate().flat_map(round).collect::<Vec<_>>()).await;

        assert!(replies.is_sorted_by_key(|reply| reply.zxid), "a zxid went back");
        for (round, replies) in replies.chunks(4).enumerate() {
            let written = replies[0].stat();
            assert_eq!((written.version, written.mzxid), (round as i32 + 1, replies[0].zxid));
            assert_eq!(replies[1].err, ErrorCode::BadVersion as i32);
            assert_eq!(replies[2].data(), (values[round].clone().into_bytes(), written));
            assert_eq!(replies[3].err, if round % 10 == 0 { 0 } else { ErrorCode::NoNode as i32 });
        }
    }
}

#[tokio::test]
async fn sync_shows_every_write_that_another_member_has_acknowledged() {
    let mut ensemble = steady_ensemble(&[]).await;
    let (leader, follower) = (ensemble.leader().await, ensemble.follower().await);
    let (mut writer, mut reader) = (ensemble[leader].client().await, ensemble[follower].client().await);
    for _ in 0..10 {
        // It wakes up behind, with the read already waiting.
        ensemble[follower].pause();
        let written = writer.pipeline(&vec![set("/", b"x"); 100]).await[99].stat();
        reader.sender.send(&[sync(), exists("/")]).await.unwrap();
        ensemble[follower].resume();
        assert_eq!(reader.receiver.reply().await.unwrap().path(), "/");
        assert_eq!(reader.receiver.reply().await.unwrap().stat(), written);
    }
}

#[tokio::test]
async fn each_write_takes_the_next_zxid_even_if_it_fails_and_reads_take_none() {
    let mut ensemble = steady_ensemble(&[]).await;
    let mut client = ensemble[ensemble.follower().await].client().await;
    let first = client.call(create("/a", b"")).await.zxid;
    for (request, offset) in
        [(get("/a"), 0), (sync(), 0), (set("/a", b""), 1), (create("/a", b""), 2), (Request::Multi(vec![]), 3)]
    {
        assert_eq!(client.call(request.clone()).await.zxid, first + offset, "{request:?}");
    }
    assert!(ensemble.converged().await.starts_with(&format!("{:x}: ", first + 3)));
}
