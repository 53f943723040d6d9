//! Changed, shortened and missing files give `Damaged` or the right data, and nothing else.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use futures_util::TryStreamExt;
use openraft::RaftLogReader;
use openraft::storage::RaftLogStorage;
use zookery_raft::{Entry, Vote};
use zookery_store::{Disk, OpenError, Options, SimDisk, Store};

use crate::support::*;

fn expected_log() -> Vec<Entry> {
    [entries(1, 3..8, 100), entries(2, 8..12, 100)].concat()
}

/// Leaves a store with a bit of everything, whose process was killed while idle.
async fn populated(seed: u64) -> (SimDisk, Options) {
    let (disk, options) = simulated(seed);
    let options = Options { segment_bytes: 1024, ..options };
    let store = Store::open(&options).unwrap();
    for index in 0..10 {
        append(&store, vec![entry(1, index, 100)]).await.unwrap();
    }
    take_snapshot(&store, log_id(1, 5)).await.unwrap();
    store.log().purge(log_id(1, 2)).await.unwrap();
    store.log().truncate_after(Some(log_id(1, 7))).await.unwrap();
    store.log().save_vote(&Vote::new(2, 1)).await.unwrap();
    append(&store, entries(2, 8..12, 100)).await.unwrap();
    idle().await;
    disk.kill();
    (disk, options)
}

async fn assert_intact(store: &Store) {
    assert!(whole_log(store).await == expected_log());
    assert_eq!(store.log().read_vote().await.unwrap(), Some(Vote::new(2, 1)));
    assert_eq!(read_blocks(&store.current_snapshot().unwrap()).await.unwrap(), blocks(log_id(1, 5)));
}

fn image(disk: &SimDisk) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    disk.files().into_iter().map(|path| (path.clone(), disk.contents(&path))).collect()
}

/// Opens a copy of `disk` in which one file is replaced. Returns whether damage was reported.
async fn is_reported(disk: &SimDisk, path: &Path, contents: Option<Vec<u8>>) -> bool {
    let (copy, options) = simulated(0);
    image(disk).into_iter().for_each(|(path, contents)| copy.set_contents(&path, contents));
    copy.set_contents(path, contents);
    let before = image(&copy);
    match Store::open(&options) {
        Ok(store) => assert_intact(&store).await,
        Err(OpenError::Damaged { path: blamed, .. }) => {
            assert_eq!(blamed, path);
            assert!(image(&copy) == before, "a failed open changed a file");
            return true;
        }
        Err(error) => panic!("{}: {error}", path.display()),
    }
    false
}

#[tokio::test(start_paused = true)]
async fn a_flip_in_any_byte_is_reported_or_harmless() {
    let (disk, _) = populated(1).await;
    assert!(files_named(&disk, "log-").len() >= 3);
    for path in disk.files() {
        let original = disk.contents(&path).unwrap();
        let is_segment = files_named(&disk, "log-").contains(&path);
        for at in 0..original.len() {
            let mut bytes = original.clone();
            bytes[at] ^= 1 << (at % 8);
            // Only segments have bytes that do not matter: padding, free space and the last seal.
            assert!(is_reported(&disk, &path, Some(bytes)).await || is_segment, "byte {at} of {}", path.display());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_or_missing_file_is_reported() {
    let (disk, _) = populated(2).await;
    for path in disk.files() {
        let original = disk.contents(&path).unwrap();
        for length in (0..original.len()).rev().step_by(11).chain([0]) {
            assert!(is_reported(&disk, &path, Some(original[..length].to_vec())).await);
        }
        assert!(is_reported(&disk, &path, None).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_finished_segment_that_lost_its_end_is_reported() {
    let (disk, _) = populated(3).await;
    let path = files_named(&disk, "log-").into_iter().nth_back(1).unwrap();
    let mut bytes = disk.contents(&path).unwrap();
    bytes[300..].fill(0);
    assert!(is_reported(&disk, &path, Some(bytes)).await);
}

#[tokio::test(start_paused = true)]
async fn an_old_copy_of_the_metadata_or_the_log_is_reported() {
    for name in ["meta", "log-"] {
        let (disk, options) = simulated(4);
        let store = Store::open(&options).unwrap();
        let path = files_named(&disk, name).remove(0);
        let old = disk.contents(&path);
        append(&store, entries(1, 0..2, 10)).await.unwrap();
        store.log().save_vote(&Vote::new(3, 1)).await.unwrap();
        disk.kill();
        disk.set_contents(&path, old);
        assert_eq!(damaged_path(&options), path);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_directory_is_reported_and_the_right_one_still_works() {
    let (disk, right) = populated(5).await;
    let other = options(disk.clone(), Path::new("/other"));
    let other_node = Store::open(&other).unwrap().identity().node;
    let wrong = |data: &Path, log: &Path| Options { data_dir: data.into(), log_dir: log.into(), ..right.clone() };
    let typo = Path::new("/typo");

    assert!(damaged_path(&wrong(&right.data_dir, typo)).starts_with(typo));
    assert!(damaged_path(&wrong(typo, &right.log_dir)).starts_with(typo));
    assert!(damaged_path(&wrong(&right.data_dir, &other.log_dir)).starts_with(&other.log_dir));
    assert!(damaged_path(&wrong(&right.log_dir, &right.data_dir)).starts_with(&right.log_dir));
    // An unfinished first start may overwrite its own segment, but no other node's.
    disk.open_dir(&typo.join("zookery")).unwrap().create("creating").unwrap();
    assert!(damaged_path(&wrong(typo, &other.log_dir)).starts_with(typo));

    assert_intact(&Store::open(&right).unwrap()).await;
    assert_eq!(Store::open(&other).unwrap().identity().node, other_node);
}

#[tokio::test(start_paused = true)]
async fn a_newer_format_is_not_taken_for_damage() {
    for name in ["meta", "log-", "snapshot-"] {
        let (disk, options) = populated(6).await;
        let path = files_named(&disk, name).remove(0);
        let mut bytes = disk.contents(&path).unwrap();
        bytes[8] = 2;
        let checksum = crc32fast::hash(&bytes[..12]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        disk.set_contents(&path, Some(bytes));
        assert!(matches!(Store::open(&options), Err(OpenError::NewerFormat { version: 2, .. })), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn damage_while_running_is_not_served() {
    let (disk, options) = populated(7).await;
    let store = Store::open(&options).unwrap();
    let snapshot = store.current_snapshot().unwrap();
    let segment = files_named(&disk, "log-").remove(1);
    for path in [snapshot.path(), &segment] {
        let dir = disk.open_dir(path.parent().unwrap()).unwrap();
        dir.open(path.file_name().unwrap().to_str().unwrap()).unwrap().write_at(b"rot", 150).unwrap();
    }

    let errors = [
        (read_blocks(&snapshot).await.unwrap_err(), snapshot.path()),
        (snapshot.blocks().try_collect::<Vec<_>>().await.unwrap_err(), snapshot.path()),
        (store.log().try_get_log_entries(..).await.unwrap_err(), &segment),
    ];
    for (error, path) in errors {
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_behind_a_tear_does_not_come_back() {
    let (disk, options) = simulated(8);
    let options = Options { segment_bytes: 256 << 10, ..options };
    let store = Store::open(&options).unwrap();
    // One group of two records, with a tear in the first.
    append(&store, entries(1, 0..2, 40_000)).await.unwrap();
    disk.kill();
    let path = files_named(&disk, "log-").remove(0);
    let mut bytes = disk.contents(&path).unwrap();
    bytes[512..1024].fill(0);
    disk.set_contents(&path, Some(bytes));

    // With the start's own seal of 48 bytes, this record ends just where the old second one began.
    let replacement = entries(2, 0..1, 40_000 - 48);
    append(&Store::open(&options).unwrap(), replacement.clone()).await.unwrap();
    disk.power_cut();
    assert!(whole_log(&Store::open(&options).unwrap()).await == replacement);
}
