//! Files that are changed, cut short or gone: a member heals from the others, or refuses if it has none.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use zookery_harness::request::set;
use zookery_harness::{Ensemble, Member, eventually};

use crate::support::*;

/// Harms a stopped member, and returns the path that it should complain of.
type Harm = fn(&Member) -> PathBuf;

const HARMS: [(&str, Harm); 11] = [
    ("a changed segment", |member| flip(newest_segment(member), 200)),
    ("a short segment", |member| halve(newest_segment(member))),
    ("a missing segment", |member| remove(newest_segment(member))),
    ("a changed snapshot", |member| flip(snapshot(member), 10_000)),
    ("a short snapshot", |member| halve(snapshot(member))),
    ("a missing snapshot", |member| remove(snapshot(member))),
    ("changed metadata", |member| replace_metadata(member, |bytes| bytes.iter().map(|byte| !byte).collect())),
    ("short metadata", |member| replace_metadata(member, |bytes| bytes[..100].to_vec())),
    ("missing metadata", |member| remove(member.data_dir().join("zookery/meta"))),
    ("a missing log directory", |member| remove(member.home().join("datalog"))),
    ("a missing data directory", |member| remove(member.data_dir().join("zookery"))),
];

fn newest_segment(member: &Member) -> PathBuf {
    member.files("log-").pop().expect("a segment")
}

fn snapshot(member: &Member) -> PathBuf {
    let [only] = member.files("snapshot-").try_into().expect("one snapshot");
    only
}

fn flip(path: PathBuf, offset: u64) -> PathBuf {
    let byte = fs::read(&path).unwrap()[offset as usize];
    File::options().write(true).open(&path).unwrap().write_all_at(&[!byte], offset).unwrap();
    path
}

fn halve(path: PathBuf) -> PathBuf {
    let file = File::options().write(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    path
}

fn remove(path: PathBuf) -> PathBuf {
    if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }.unwrap();
    path
}

fn replace_metadata(member: &Member, change: fn(&[u8]) -> Vec<u8>) -> PathBuf {
    let dir = member.data_dir().join("zookery/meta");
    fs::write(dir.join("db"), change(&fs::read(dir.join("db")).unwrap())).unwrap();
    dir
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        match entry.path().is_dir() {
            true => copy_tree(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// Copies both directories of a stopped member, and returns what puts the copies back.
fn back_up(member: &Member) -> impl Fn() + use<> {
    let home = member.home().to_owned();
    ["data", "datalog"].iter().for_each(|dir| copy_tree(&home.join(dir), &home.join("backup").join(dir)));
    move || {
        for dir in ["data", "datalog"] {
            fs::remove_dir_all(home.join(dir)).ok();
            copy_tree(&home.join("backup").join(dir), &home.join(dir));
        }
    }
}

/// Members that hold `/kept` and have two directories and a snapshot each, with no further one due.
async fn with_history(size: u64, settings: &[(&str, &str)]) -> Ensemble {
    let mut ensemble = Ensemble::new(BINARY, size);
    settings.iter().chain([&SMALL_LOG]).for_each(|(key, value)| ensemble.set(key, value));
    ensemble.iter().for_each(|member| drop(member.separate_log_dir()));
    ensemble.start().await;
    put(&ensemble[0], "/kept").await;
    put(&ensemble[0], "/large").await;
    let mut client = ensemble[0].client().await;
    // Each is more than the log may hold, so the first segment is purged and a newcomer needs the snapshot.
    for _ in 0..3 {
        let zxid = client.call(set("/large", &[7; 200_000])).await.zxid;
        client.call(set("/large", &[8; 100_000])).await.ok();
        let is_recent = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            name.split('-').nth(1).unwrap().parse::<i64>().unwrap() >= zxid
        };
        let has_one = |member: &Member| matches!(&member.files("snapshot-")[..], [only] if is_recent(only));
        eventually("a snapshot on every member", async || ensemble.iter().all(has_one)).await;
    }
    ensemble
}

/// Stops a member whose newest segment has flushed records, and leaves it one snapshot.
async fn settle_and_stop(member: &mut Member) {
    for _ in 0..4 {
        member.client().await;
    }
    eventually("one snapshot", async || member.files("snapshot-").len() == 1).await;
    assert!(member.terminate().await.success());
}

#[tokio::test]
async fn a_damaged_member_sets_its_files_aside_and_heals_with_no_election() {
    let mut ensemble = with_history(3, &[STEADY]).await;
    let (leader, elected) = (ensemble.leader().await, term(&ensemble));
    let mut bystander = Traffic::repeating(ensemble[leader].client().await, set("/large", b"")).await;
    let member = &mut ensemble[others(leader)[0]];
    for (name, harm) in HARMS {
        println!("{name}");
        settle_and_stop(member).await;
        let (path, earlier) = (harm(member), member.log().len());
        member.start();
        member.serving().await;
        assert_holds(member, "/kept").await;

        let log = member.log().split_off(earlier);
        assert_says(&log, &path.to_string_lossy());
        let (_, rest) = log.split_once("moved the damaged files to ").expect("it says where the files went");
        let folder = Path::new(rest.split_once(", and").unwrap().0).file_name().unwrap().to_str().unwrap();
        assert!(member.files(folder).iter().any(|dir| fs::read_dir(dir).unwrap().count() > 0), "{folder} is empty");
    }
    bystander.goes_on().await;
    drop(bystander);
    ensemble.converged().await;
    assert_eq!(term(&ensemble), elected);

    // It votes again.
    ensemble[others(leader)[1]].kill();
    put(&ensemble[leader], "/needs-the-healed-one").await;
}

#[tokio::test]
async fn a_damaged_server_alone_refuses_and_names_the_file() {
    let mut ensemble = with_history(1, &[]).await;
    let member = &mut ensemble[0];
    settle_and_stop(member).await;
    let restore = back_up(member);
    for (name, harm) in HARMS {
        println!("{name}");
        let path = harm(member);
        // The first refusal must not have cleared the way for an empty tree.
        for _ in 0..2 {
            assert_says(&refusal(member).await, &path.to_string_lossy());
        }
        restore();
    }
    member.start();
    assert_holds(member, "/kept").await;
}

#[tokio::test]
async fn a_wrong_log_directory_everywhere_stops_all_until_it_is_changed_back() {
    let mut ensemble = with_history(3, &[STEADY]).await;
    ensemble.kill();
    for member in ensemble.iter_mut() {
        member.set("dataLogDir", member.home().join("elsewhere").display());
        member.start();
    }
    for member in ensemble.iter_mut() {
        assert_eq!(member.process().exited().await.code(), Some(1));
        assert_says(&member.log(), "elsewhere/zookery/log-");
        assert_eq!(member.files("damaged-"), [] as [PathBuf; 0]);
        member.separate_log_dir();
    }
    ensemble.start().await;
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn a_damaged_member_keeps_its_files_in_place_until_there_is_a_quorum() {
    let mut ensemble = with_history(3, &[]).await;
    ensemble.kill();
    remove(ensemble[0].home().join("datalog"));
    ensemble[0].start();
    ensemble[1].start();
    ensemble[1].logs("see `zookery recover`").await;
    assert_eq!(ensemble[0].mode().await, None);
    assert_eq!(ensemble[0].files("damaged-"), [] as [PathBuf; 0]);

    ensemble.start().await;
    assert_holds(&ensemble[0], "/kept").await;
}

#[tokio::test]
async fn a_member_restored_from_an_old_copy_catches_up_and_takes_writes() {
    let mut ensemble = with_history(3, &[STEADY]).await;
    let follower = ensemble.follower().await;
    let member = &mut ensemble[follower];
    member.kill();
    let restore = back_up(member);
    for path in ["/first", "/second"] {
        member.start();
        put(member, path).await;
        member.kill();
    }
    restore();
    member.start();
    put(member, "/restored").await;
    assert_holds(member, "/second").await;
    ensemble.converged().await;
}
