//! Helpers that the tests share.

use std::future::Future;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use openraft::RaftLogReader;
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::type_config::TypeConfigExt;
use openraft::vote::RaftLeaderId;
use zookery_raft::{Entry, LeaderId, LogId, Payload, SnapshotMeta, Types, Write};
use zookery_store::{Disk, Log, OpenError, Options, SimDisk, Snapshot, Store};

/// Small segments and a small cache, so that a short test crosses many of the one and misses the other.
pub fn options(disk: impl Disk, root: &Path) -> Options {
    let (data_dir, log_dir) = (root.join("data"), root.join("log"));
    Options { disk: Arc::new(disk), data_dir, log_dir, segment_bytes: 4096, cache_bytes: 2048 }
}

pub fn simulated(seed: u64) -> (SimDisk, Options) {
    let disk = SimDisk::new(seed);
    (disk.clone(), options(disk, Path::new("/")))
}

pub fn log_id(term: u64, index: u64) -> LogId {
    LogId::new(LeaderId::new(term, 1), index)
}

pub fn entry(term: u64, index: u64, bytes: usize) -> Entry {
    let command = vec![(term * 31 + index) as u8; bytes].into();
    Entry { log_id: log_id(term, index), payload: Payload::Normal(Write { origin: None, time: 7, command }) }
}

pub fn entries(term: u64, indexes: Range<u64>, bytes: usize) -> Vec<Entry> {
    indexes.map(|index| entry(term, index, bytes)).collect()
}

/// Appends, and returns a future for the flush.
pub async fn submit(log: &mut Log, entries: Vec<Entry>) -> io::Result<impl Future<Output = io::Result<()>> + use<>> {
    let (sender, flushed) = Types::oneshot();
    log.append(entries, IOFlushed::signal(sender)).await?;
    Ok(async { flushed.await.expect("every append is answered") })
}

pub async fn append(store: &Store, entries: Vec<Entry>) -> io::Result<()> {
    submit(&mut store.log(), entries).await?.await
}

pub async fn whole_log(store: &Store) -> Vec<Entry> {
    store.log().try_get_log_entries(..).await.unwrap()
}

pub fn meta(last: LogId) -> SnapshotMeta {
    SnapshotMeta { last_log_id: Some(last), last_membership: Default::default() }
}

/// What the snapshot at `last` holds.
pub fn blocks(last: LogId) -> Vec<Vec<u8>> {
    vec![vec![last.index as u8; 600], Vec::new(), last.to_string().into_bytes()]
}

pub async fn take_snapshot(store: &Store, last: LogId) -> io::Result<()> {
    let snapshot = store.write_snapshot(meta(last), blocks(last).into_iter()).await?;
    store.select_snapshot(&snapshot).await
}

pub async fn read_blocks(snapshot: &Snapshot) -> io::Result<Vec<Vec<u8>>> {
    snapshot.read(|blocks| blocks.collect()).await
}

pub fn files_named(disk: &SimDisk, prefix: &str) -> Vec<PathBuf> {
    disk.files().into_iter().filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(prefix)).collect()
}

/// With a paused clock, returns once every job and short timer has run.
pub async fn idle() {
    tokio::time::sleep(Duration::from_secs(1)).await;
}

#[track_caller]
pub fn damaged_path(options: &Options) -> PathBuf {
    match Store::open(options).err() {
        Some(OpenError::Damaged { path, .. }) => path,
        other => panic!("expected damage, got {other:?}"),
    }
}
