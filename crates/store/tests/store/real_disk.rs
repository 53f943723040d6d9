//! What only the real file system and sled can show.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use openraft::RaftLogReader;
use openraft::storage::RaftLogStorage;
use tempfile::TempDir;
use zookery_raft::Vote;
use zookery_store::{OpenError, Options, OsDisk, Store};

use crate::support::*;

fn walk(dir: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
    [vec![dir.to_owned()], children.flat_map(|child| walk(&child)).collect()].concat()
}

async fn fill(options: &Options) {
    let store = Store::open(options).unwrap();
    append(&store, entries(1, 0..100, 100)).await.unwrap();
    take_snapshot(&store, log_id(1, 50)).await.unwrap();
    store.log().save_vote(&Vote::new(2, 1)).await.unwrap();
    store.close().await;
}

#[tokio::test]
async fn files_are_private_and_come_back() {
    let root = TempDir::new().unwrap();
    let options = options(OsDisk, root.path());
    fill(&options).await;
    let store = Store::open(&options).unwrap();
    assert!(whole_log(&store).await == entries(1, 0..100, 100));
    assert_eq!(read_blocks(&store.current_snapshot().unwrap()).await.unwrap(), blocks(log_id(1, 50)));
    for path in [walk(&options.data_dir.join("zookery")), walk(&options.log_dir.join("zookery"))].concat() {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn each_directory_is_locked_until_the_last_handle_goes() {
    let root = TempDir::new().unwrap();
    let first = options(OsDisk, root.path());
    let second = Options { data_dir: root.path().join("second"), ..first.clone() };
    let log = Store::open(&first).unwrap().log();
    assert!(matches!(Store::set_aside(&first), Err(OpenError::Locked { setting: "dataDir", .. })));
    assert!(matches!(Store::open(&second), Err(OpenError::Locked { setting: "dataLogDir", .. })));
    drop(log);
    Store::open(&first).unwrap();
}

#[test]
fn two_paths_to_one_directory_do_not_lock_each_other_out() {
    let root = TempDir::new().unwrap();
    let options = options(OsDisk, root.path());
    fs::create_dir(&options.data_dir).unwrap();
    symlink(&options.data_dir, &options.log_dir).unwrap();
    Store::open(&options).unwrap();
}

#[test]
fn an_unusable_directory_is_named_by_its_setting() {
    for (name, expected) in [("data", "dataDir"), ("log", "dataLogDir")] {
        let root = TempDir::new().unwrap();
        fs::write(root.path().join(name), "not a directory").unwrap();
        let error = Store::open(&options(OsDisk, root.path())).err();
        assert!(matches!(error, Some(OpenError::Io { setting, .. }) if setting == expected), "{error:?}");
    }
}

#[tokio::test]
async fn setting_aside_keeps_our_files_and_leaves_others_alone() {
    let root = TempDir::new().unwrap();
    let options = options(OsDisk, root.path());
    fs::create_dir(&options.data_dir).unwrap();
    fs::write(options.data_dir.join("myid"), "1").unwrap();
    for name in ["damaged-1", "damaged-2"] {
        fill(&options).await;
        let saved = Store::set_aside(&options).unwrap();
        assert_eq!(saved, options.data_dir.join("zookery").join(name));
        assert!(saved.join("meta/db").exists());
        assert!(options.log_dir.join("zookery").join(name).join("log-0000000001").exists());
        assert!(Store::open(&options).unwrap().identity().wary);
    }
    assert!(options.data_dir.join("myid").exists());
}

#[tokio::test]
async fn damage_to_sleds_files_never_brings_back_an_old_vote() {
    let root = TempDir::new().unwrap();
    let options = options(OsDisk, root.path());
    fill(&options).await;
    // The second start has sled write its index, which is one more file to damage.
    Store::open(&options).unwrap().log().save_vote(&Vote::new(3, 1)).await.unwrap();
    let files = walk(root.path()).into_iter().filter(|path| path.is_file());
    let image: Vec<_> = files.map(|path| (fs::read(&path).unwrap(), path)).collect();

    let mut reported = 0;
    for (original, path) in image.iter().filter(|(_, path)| path.parent().unwrap().ends_with("meta")) {
        let used = original.iter().rposition(|&byte| byte != 0).unwrap();
        for at in (0..used).step_by(used / 24 + 1) {
            let mut flipped = original.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped, &original[..at]] {
                fs::remove_dir_all(path.parent().unwrap()).unwrap();
                fs::create_dir(path.parent().unwrap()).unwrap();
                image.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
                fs::write(path, damaged).unwrap();
                match Store::open(&options) {
                    Ok(store) => assert_eq!(store.log().read_vote().await.unwrap(), Some(Vote::new(3, 1))),
                    Err(OpenError::Damaged { .. }) => reported += 1,
                    Err(error) => panic!("byte {at} of {}: {error}", path.display()),
                }
            }
        }
    }
    assert!(reported > 0);
}
