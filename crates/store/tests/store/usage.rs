//! What callers rely on when nothing goes wrong.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use futures_util::stream;
use openraft::RaftLogReader;
use openraft::storage::RaftLogStorage;
use zookery_store::{Identity, Options, Store};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_lone_append_is_one_write_and_one_flush() {
    let (disk, options) = simulated(1);
    let store = Store::open(&options).unwrap();
    disk.die_after(2);
    append(&store, vec![entry(1, 0, 10)]).await.unwrap();

    // So is everything that waits together.
    disk.die_after(2);
    let mut flushes = Vec::new();
    for index in 1..50 {
        flushes.push(submit(&mut store.log(), vec![entry(1, index, 10)]).await.unwrap());
    }
    futures_util::future::try_join_all(flushes).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_limited_read_is_about_a_mebibyte_and_at_least_one_entry() {
    for cache_bytes in [0, usize::MAX] {
        let store = Store::open(&Options { cache_bytes, ..simulated(2).1 }).unwrap();
        append(&store, [entries(1, 0..5, 300 << 10), entries(1, 5..7, 2 << 20)].concat()).await.unwrap();
        for (start, end) in [(0, 3), (3, 5), (5, 6), (6, 7)] {
            let found = store.log().limited_get_log_entries(start, 99).await.unwrap();
            assert!(found.iter().map(|entry| entry.log_id.index).eq(start..end), "from {start}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn reading_ahead_saves_jobs_and_does_not_outlive_a_truncation() {
    let store = Store::open(&Options { cache_bytes: 0, ..simulated(3).1 }).unwrap();
    append(&store, entries(1, 0..400, 5)).await.unwrap();
    let mut log = store.log();
    log.try_get_log_entries(0..64).await.unwrap();
    log.try_get_log_entries(64..128).await.unwrap();
    assert!(futures_util::FutureExt::now_or_never(log.try_get_log_entries(128..192)).is_some());

    store.log().truncate_after(Some(log_id(1, 191))).await.unwrap();
    append(&store, entries(2, 192..256, 5)).await.unwrap();
    assert!(log.try_get_log_entries(192..256).await.unwrap() == entries(2, 192..256, 5));
}

#[tokio::test(start_paused = true)]
async fn a_purge_keeps_the_bytes_asked_for_and_frees_whole_segments() {
    let (disk, options) = simulated(4);
    let store = Store::open(&options).unwrap();
    for index in 0..40 {
        append(&store, vec![entry(1, index, 1000)]).await.unwrap();
    }
    assert!((40_000..48_000).contains(&store.log_bytes_after(None)));
    assert_eq!(store.log_bytes_after(Some(39)), 0);
    assert_eq!(store.purge_point(39, 50_000), None);
    assert_eq!(store.purge_point(5, 10_000), Some(5));
    assert_eq!(store.purge_point(39, 0), Some(39));

    let point = store.purge_point(39, 10_000).unwrap();
    assert!(store.log_bytes_after(Some(point)) >= 10_000 && store.log_bytes_after(Some(point + 1)) < 10_000);
    store.log().purge(log_id(1, point)).await.unwrap();
    assert_eq!(store.purge_point(39, 10_000), None);
    idle().await;
    let segments = files_named(&disk, "log-").len() as u64;
    assert!(segments <= 5, "{segments} segments are left");
    assert_eq!(store.disk_usage(), (0, segments * 4096));
}

#[tokio::test(start_paused = true)]
async fn the_commit_hint_comes_back_after_a_restart() {
    let (disk, options) = simulated(5);
    let store = Store::open(&options).unwrap();
    append(&store, entries(1, 0..10, 5)).await.unwrap();
    store.log().save_committed(Some(log_id(1, 8))).await.unwrap();
    idle().await;
    disk.kill();
    let store = Store::open(&options).unwrap();
    assert_eq!(store.log().read_committed().await.unwrap(), Some(log_id(1, 8)));

    store.log().save_committed(Some(log_id(1, 9))).await.unwrap();
    store.close().await;
    disk.power_cut();
    assert_eq!(Store::open(&options).unwrap().log().read_committed().await.unwrap(), Some(log_id(1, 9)));
}

#[tokio::test(start_paused = true)]
async fn only_the_newest_selected_snapshot_and_those_in_use_stay() {
    let (disk, options) = simulated(6);
    let store = Store::open(&options).unwrap();
    take_snapshot(&store, log_id(1, 5)).await.unwrap();
    let in_use = store.current_snapshot().unwrap();
    take_snapshot(&store, log_id(1, 9)).await.unwrap();
    take_snapshot(&store, log_id(1, 7)).await.unwrap();
    let broken = stream::iter([Ok(Bytes::from("block")), Err(io::Error::from(ErrorKind::ConnectionReset))]);
    let error = store.receive_snapshot(meta(log_id(1, 20)), broken).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ConnectionReset);

    idle().await;
    assert_eq!(read_blocks(&in_use).await.unwrap(), blocks(log_id(1, 5)));
    drop(in_use);
    idle().await;
    let current = store.current_snapshot().unwrap();
    assert_eq!(current.meta(), &meta(log_id(1, 9)));
    assert_eq!(files_named(&disk, "snapshot-"), [current.path()]);
    assert_eq!(store.disk_usage().0, disk.contents(current.path()).unwrap().len() as u64);
}

#[tokio::test(start_paused = true)]
async fn what_would_corrupt_the_store_is_refused() {
    let (store, other) = (Store::open(&simulated(7).1).unwrap(), Store::open(&simulated(8).1).unwrap());
    append(&store, entries(1, 0..2, 5)).await.unwrap();
    take_snapshot(&other, log_id(1, 1)).await.unwrap();
    let refusals = [
        append(&store, entries(1, 3..4, 5)).await,
        store.set_identity(Identity { node: other.identity().node, ..store.identity() }).await,
        store.select_snapshot(&other.current_snapshot().unwrap()).await,
    ];
    for refusal in refusals {
        assert_eq!(refusal.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}
