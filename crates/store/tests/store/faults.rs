//! A full disk, and a flush that fails.

use std::io::ErrorKind;
use std::pin::pin;
use std::time::Duration;

use openraft::RaftLogReader;
use openraft::storage::RaftLogStorage;
use tokio::time::timeout;
use zookery_raft::Vote;
use zookery_store::Store;

use crate::support::*;

async fn stalls(future: impl Future) -> bool {
    timeout(Duration::from_secs(5), future).await.is_err()
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_acknowledges_nothing_until_it_has_room() {
    // The larger entries need a new segment.
    for bytes in [10, 3000] {
        let (disk, options) = simulated(1);
        let store = Store::open(&options).unwrap();
        disk.set_full(true);
        let mut flushed = pin!(submit(&mut store.log(), entries(1, 0..3, bytes)).await.unwrap());
        assert!(stalls(&mut flushed).await);
        assert!(whole_log(&store).await == entries(1, 0..3, bytes));
        disk.set_full(false);
        flushed.await.unwrap();

        disk.set_full(true);
        let mut boot = pin!(store.next_boot(0));
        assert!(stalls(&mut boot).await);
        disk.set_full(false);
        assert_eq!(boot.await.unwrap(), 1);

        disk.power_cut();
        let store = Store::open(&options).unwrap();
        assert!(whole_log(&store).await == entries(1, 0..3, bytes));
        assert_eq!(store.next_boot(0).await.unwrap(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn appends_wait_behind_a_large_backlog_and_close_does_not() {
    let (disk, options) = simulated(2);
    let store = Store::open(&options).unwrap();
    disk.set_full(true);
    let mut log = store.log();
    let flushed = submit(&mut log, vec![entry(1, 0, 5000)]).await.unwrap();
    assert!(stalls(submit(&mut log, vec![entry(1, 1, 64 << 20)])).await);
    store.close().await;
    assert_eq!(flushed.await.unwrap_err().kind(), ErrorKind::StorageFull);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_that_does_not_fit_leaves_nothing_behind() {
    let (disk, options) = simulated(3);
    let store = Store::open(&options).unwrap();
    let filling = disk.clone();
    let blocks = (0..4).inspect(move |&block| filling.set_full(block >= 2)).map(|_| vec![1; 100]);
    let error = store.write_snapshot(meta(log_id(1, 1)), blocks).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StorageFull);
    assert!(files_named(&disk, "snapshot-").is_empty());

    disk.set_full(false);
    take_snapshot(&store, log_id(1, 1)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_failed_flush_is_reported_and_never_retried() {
    for victim in ["append", "vote", "snapshot"] {
        let (disk, options) = simulated(4);
        let store = Store::open(&options).unwrap();
        disk.fail_next_flush();
        let outcome = match victim {
            "append" => append(&store, vec![entry(1, 0, 10)]).await,
            "vote" => store.log().save_vote(&Vote::new(1, 1)).await,
            _ => take_snapshot(&store, log_id(1, 0)).await,
        };
        assert!(outcome.unwrap_err().to_string().contains("cannot flush"), "{victim}");

        idle().await;
        assert!(append(&store, vec![entry(1, 1, 10)]).await.unwrap_err().to_string().contains("cannot flush"));
        assert!(store.next_boot(0).await.is_err());
        assert!(take_snapshot(&store, log_id(1, 1)).await.is_err());
        assert_eq!(store.log().read_vote().await.unwrap(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_start_finds_after_a_failed_flush_becomes_durable() {
    let (disk, options) = simulated(5);
    let store = Store::open(&options).unwrap();
    disk.fail_next_flush();
    append(&store, entries(1, 0..3, 1000)).await.unwrap_err();
    disk.kill();
    assert_eq!(whole_log(&Store::open(&options).unwrap()).await.len(), 3);
    disk.power_cut();
    assert_eq!(whole_log(&Store::open(&options).unwrap()).await.len(), 3);
}
