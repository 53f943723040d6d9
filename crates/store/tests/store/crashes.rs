//! Random work, checked against a model, with a crash at a random operation of the disk.
//!
//! Changes reach the disk in order. So after a crash the store must equal one of the states that the model went
//! through, and none from before the last acknowledgement.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use openraft::storage::RaftLogStorage;
use openraft::{LogIdOptionExt, RaftLogReader};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use zookery_raft::{Entry, LogId, Vote};
use zookery_store::{Log, OpenError, Options, SimDisk, Store};

use crate::support::*;

#[derive(Clone, Default, PartialEq)]
struct Model {
    entries: Vec<Entry>,
    purged: Option<LogId>,
    vote: Option<Vote>,
    snapshot: Option<LogId>,
    server: Option<u64>,
}

impl Model {
    async fn of(store: &Store) -> Model {
        let mut log = store.log();
        let state = log.get_log_state().await.unwrap();
        let snapshot = store.current_snapshot();
        let model = Model {
            entries: whole_log(store).await,
            purged: state.last_purged_log_id,
            vote: log.read_vote().await.unwrap(),
            snapshot: snapshot.as_ref().and_then(|snapshot| snapshot.meta().last_log_id),
            server: store.identity().server,
        };
        assert_eq!(state.last_log_id, model.last());
        if let Some(snapshot) = snapshot {
            assert_eq!(read_blocks(&snapshot).await.unwrap(), blocks(model.snapshot.unwrap()));
        }
        model
    }

    fn last(&self) -> Option<LogId> {
        self.entries.last().map(|entry| entry.log_id).or(self.purged)
    }

    fn id_at(&self, index: u64) -> Option<LogId> {
        self.entries.iter().map(|entry| entry.log_id).chain(self.purged).find(|id| id.index == index)
    }

    fn purge(&mut self, last: LogId) {
        self.entries.retain(|entry| entry.log_id.index > last.index);
        self.purged = Some(last);
    }

    /// A start purges a log that a snapshot has overtaken.
    fn restarted(mut self) -> Model {
        if self.snapshot.next_index() > self.last().next_index() {
            self.purge(self.snapshot.unwrap());
        }
        self
    }
}

type Flush = Pin<Box<dyn Future<Output = io::Result<()>>>>;

struct Run {
    seed: u64,
    rng: StdRng,
    disk: SimDisk,
    options: Options,
    /// Every state since the last start. The last is the present one.
    history: Vec<Model>,
    /// The place in `history` of the latest state that was reported as durable.
    acknowledged: usize,
    flushes: Vec<(usize, Flush)>,
    term: u64,
    committed: Option<LogId>,
    node: Option<u64>,
    boot: u64,
}

impl Run {
    fn new(seed: u64) -> Run {
        let (disk, mut options) = simulated(seed);
        if seed.is_multiple_of(2) {
            options.log_dir = options.data_dir.clone();
        }
        let (rng, history, flushes) = (StdRng::seed_from_u64(seed), vec![Model::default()], Vec::new());
        Run {
            seed,
            rng,
            disk,
            options,
            history,
            acknowledged: 0,
            flushes,
            term: 1,
            committed: None,
            node: None,
            boot: 0,
        }
    }

    fn now(&self) -> &Model {
        self.history.last().unwrap()
    }

    fn change(&mut self, change: impl FnOnce(&mut Model)) {
        let mut model = self.now().clone();
        change(&mut model);
        self.history.push(model);
    }

    fn acknowledge(&mut self) {
        self.acknowledged = self.history.len() - 1;
    }

    fn crash(&mut self) {
        // After a mere kill, what was never flushed is still at the mercy of the next power cut.
        if self.rng.random_bool(0.6) { self.disk.power_cut() } else { self.disk.kill() }
    }

    /// Opens the store, through a few crashes in the start itself, and checks what it holds.
    async fn start(&mut self) -> Store {
        let seed = self.seed;
        let store = loop {
            let operations = self.rng.random_range(0..40);
            self.disk.die_after(operations);
            match Store::open(&self.options) {
                Ok(store) if !self.disk.is_dead() => break store,
                Ok(_) | Err(OpenError::Io { .. } | OpenError::FlushFailed { .. }) => self.crash(),
                Err(error) => panic!("seed {seed}: a crash was taken for something else: {error}"),
            }
        };
        self.disk.die_after(u64::MAX);
        assert_eq!(*self.node.get_or_insert(store.identity().node), store.identity().node, "seed {seed}");

        let found = Model::of(&store).await;
        let mut allowed = self.history.drain(..).skip(self.acknowledged);
        assert!(allowed.any(|model| model.restarted() == found), "seed {seed}: an acknowledged change was lost");
        drop(allowed);
        if let Some(hint) = store.log().read_committed().await.unwrap().filter(|&hint| Some(hint) > found.purged) {
            assert_eq!(found.id_at(hint.index), Some(hint), "seed {seed}: the commit hint is not in the log");
            assert!(Some(hint) <= self.committed, "seed {seed}: {hint} was never committed");
        }
        assert_eq!(files_named(&self.disk, "snapshot-").len(), found.snapshot.iter().len(), "seed {seed}: orphans");
        // Committed entries that were never flushed here are gone, and the model makes up others in their place.
        self.committed = self.committed.min(found.last()).max(found.snapshot);
        self.term += 1;
        (self.history, self.acknowledged) = (vec![found], 0);
        store
    }

    async fn live(&mut self) {
        let store = self.start().await;
        let operations = self.rng.random_range(0..120);
        self.disk.die_after(operations);
        let mut log = store.log();
        for _ in 0..60 {
            if self.step(&store, &mut log).await.is_err() {
                break;
            }
        }
        self.crash();
        for (state, flush) in self.flushes.drain(..) {
            if let Some(Ok(())) = flush.now_or_never() {
                self.acknowledged = self.acknowledged.max(state);
            }
        }
        // The old store's jobs run on, as they would when a simulation drops a member.
        if self.rng.random() {
            idle().await;
        }
    }

    async fn step(&mut self, store: &Store, log: &mut Log) -> io::Result<()> {
        let next = self.now().last().next_index();
        match self.rng.random_range(0..100) {
            0..35 => self.append(log).await?,
            35..50 => tokio::time::sleep(Duration::from_millis(self.rng.random_range(0..30))).await,
            50..65 => self.read(log).await?,
            65..73 => {
                let from = self.rng.random_range(self.committed.next_index()..=next);
                let last = from.checked_sub(1).and_then(|index| self.now().id_at(index));
                self.change(|model| model.entries.retain(|entry| entry.log_id.index < from));
                self.term += 1;
                log.truncate_after(last).await?;
            }
            73..83 => {
                let index = self.rng.random_range(self.committed.next_index()..=next);
                self.committed = self.committed.max(self.now().id_at(index));
                log.save_committed(self.committed).await?;
            }
            83..86 => {
                let vote = Vote::new(self.term, self.rng.random());
                self.change(|model| model.vote = Some(vote));
                log.save_vote(&vote).await?;
                self.acknowledge();
            }
            86..94 => self.compact(store, log).await?,
            94..96 => self.install(store, log, log_id(self.term, next + 3)).await?,
            96..98 => {
                let identity = zookery_store::Identity { server: Some(self.rng.random()), ..store.identity() };
                self.change(|model| model.server = identity.server);
                store.set_identity(identity).await?;
                self.acknowledge();
            }
            98 => {
                let boot = store.next_boot(0).await?;
                assert!(boot > self.boot, "seed {}: boot {boot} came twice", self.seed);
                self.boot = boot;
                self.acknowledge();
            }
            _ => self.meet_fault().await,
        }
        Ok(())
    }

    async fn append(&mut self, log: &mut Log) -> io::Result<()> {
        let next = self.now().last().next_index();
        let (count, bytes) = [(1, 10), (4, 150), (5, 0), (70, 3), (1, 6000)][self.rng.random_range(0..5)];
        let batch = entries(self.term, next..next + count, bytes);
        for entry in &batch {
            self.change(|model| model.entries.push(entry.clone()));
        }
        self.flushes.push((self.history.len() - 1, Box::pin(submit(log, batch).await?)));
        Ok(())
    }

    /// Reads two adjoining ranges, since the second one reads ahead.
    async fn read(&mut self, log: &mut Log) -> io::Result<()> {
        let mut start = self.rng.random_range(self.now().purged.index().unwrap_or(0)..=self.now().last().next_index());
        for _ in 0..2 {
            let range = start..start + self.rng.random_range(0..30);
            let found = log.try_get_log_entries(range.clone()).await?;
            let expected = self.now().entries.iter().filter(|entry| range.contains(&entry.log_id.index));
            assert!(found.iter().eq(expected), "seed {}: wrong entries in {range:?}", self.seed);
            start = range.end;
        }
        Ok(())
    }

    async fn compact(&mut self, store: &Store, log: &mut Log) -> io::Result<()> {
        let Some(last) = self.committed.filter(|&last| Some(last) > self.now().snapshot) else { return Ok(()) };
        self.change(|model| model.snapshot = Some(last));
        take_snapshot(store, last).await?;
        self.acknowledge();
        let index = self.rng.random_range(self.now().purged.next_index()..=last.index);
        let purged = self.now().id_at(index).unwrap();
        self.change(|model| model.purge(purged));
        log.purge(purged).await
    }

    /// Does what a follower does with a snapshot from beyond the end of its log.
    async fn install(&mut self, store: &Store, log: &mut Log, last: LogId) -> io::Result<()> {
        log.save_committed(Some(last)).await?;
        let blocks = stream::iter(blocks(last).into_iter().map(|block| Ok(Bytes::from(block))));
        let snapshot = store.receive_snapshot(meta(last), blocks).await?;
        self.change(|model| model.snapshot = Some(last));
        store.select_snapshot(&snapshot).await?;
        self.acknowledge();
        self.committed = Some(last);
        self.change(|model| model.purge(last));
        log.purge(last).await
    }

    async fn meet_fault(&mut self) {
        if self.rng.random() {
            self.disk.fail_next_flush();
        } else {
            self.disk.set_full(true);
            idle().await;
            self.disk.set_full(false);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_loses_nothing_acknowledged_and_never_looks_like_damage() {
    let seeds = std::env::var("ZOOKERY_STORE_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed);
        for _ in 0..6 {
            run.live().await;
        }
        run.start().await;
    }
}

#[tokio::test(start_paused = true)]
async fn setting_aside_survives_a_crash_at_every_step() {
    for seed in 0..120 {
        let (disk, options) = simulated(seed);
        let store = Store::open(&options).unwrap();
        append(&store, entries(1, 0..3, 3000)).await.unwrap();
        take_snapshot(&store, log_id(1, 1)).await.unwrap();
        let (old_node, old_files) = (store.identity().node, disk.files().len());
        disk.kill();

        // Enough operations to reach, with the higher seeds, the end of the first start that follows.
        disk.die_after(seed / 3);
        let finished = Store::set_aside(&options).is_ok();
        drop(Store::open(&options));
        disk.power_cut();
        if !finished {
            Store::set_aside(&options).unwrap();
        }

        let store = Store::open(&options).unwrap();
        assert!(store.identity().wary && store.identity().node != old_node, "seed {seed}");
        assert!(Model::of(&store).await == Model::default(), "seed {seed}");
        let saved = disk.files().into_iter().filter(|path| path.parent().unwrap().ends_with("damaged-1"));
        assert_eq!(saved.count(), old_files, "seed {seed}");
    }
}
