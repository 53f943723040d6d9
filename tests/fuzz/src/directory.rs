//! A store's directory on a simulated disk: making a valid one, and reading all of any.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use openraft::RaftLogReader;
use openraft::storage::{RaftLogStorage, RaftLogStorageExt};
use zookery_raft::{Entry, LeaderId, LogId, Membership, Origin, Payload, Seat, SnapshotMeta, Write};
use zookery_store::{Options, SimDisk, Store};

pub type Files = Vec<(PathBuf, Vec<u8>)>;
type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Debug, PartialEq)]
pub struct Contents {
    pub entries: Vec<Entry>,
    pub blocks: Vec<Vec<u8>>,
}

/// Several segments with every kind of record, a purge and a snapshot, closed cleanly.
pub fn valid() -> Files {
    let disk = SimDisk::new(1);
    block_on(fill(&disk)).expect("a sound disk takes a store");
    disk.files().into_iter().filter_map(|path| Some((path.clone(), disk.contents(&path)?))).collect()
}

pub fn read(files: &Files) -> Outcome<Contents> {
    let disk = SimDisk::new(2);
    files.iter().for_each(|(path, bytes)| disk.set_contents(path, Some(bytes.clone())));
    block_on(async {
        let store = Store::open(&options(&disk))?;
        let entries = store.log().try_get_log_entries(..).await?;
        let blocks = match store.current_snapshot() {
            Some(snapshot) => snapshot.read(|blocks| blocks.collect()).await?,
            None => Vec::new(),
        };
        store.close().await;
        Ok(Contents { entries, blocks })
    })
}

async fn fill(disk: &SimDisk) -> Outcome<()> {
    let store = Store::open(&options(disk))?;
    let mut log = store.log();
    for first in (0..24).step_by(3) {
        log.blocking_append((first..first + 3).map(|index| entry(1, index))).await?;
    }
    log.save_committed(Some(log_id(1, 15))).await?;
    log.truncate_after(Some(log_id(1, 19))).await?;
    log.blocking_append((20..26).map(|index| entry(2, index))).await?;
    let meta = SnapshotMeta { last_log_id: Some(log_id(1, 9)), ..SnapshotMeta::default() };
    let snapshot = store.write_snapshot(meta, [vec![1; 40], Vec::new(), vec![2; 9]].into_iter()).await?;
    store.select_snapshot(&snapshot).await?;
    log.purge(log_id(1, 4)).await?;
    store.close().await;
    Ok(())
}

fn entry(term: u64, index: u64) -> Entry {
    let payload = match index % 10 {
        0 => Payload::Blank,
        1 => {
            let seats = BTreeMap::from([(7, Seat { line: "server.1=a:1:2".into() })]);
            Payload::Membership(Membership::new(vec![BTreeSet::from([7])], seats).expect("the voter has a seat"))
        }
        _ => {
            let origin = Some(Origin { node: 7, boot: 1, number: index });
            Payload::Normal(Write { origin, time: 1000, command: vec![index as u8; 12].into() })
        }
    };
    Entry { log_id: log_id(term, index), payload }
}

fn log_id(term: u64, index: u64) -> LogId {
    LogId::new(LeaderId { term, node_id: 7 }, index)
}

fn options(disk: &SimDisk) -> Options {
    let (data_dir, log_dir) = ("/data".into(), "/data".into());
    Options { disk: Arc::new(disk.clone()), data_dir, log_dir, segment_bytes: 512, cache_bytes: 0 }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime starts").block_on(work)
}
