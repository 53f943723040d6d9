//! openraft's own storage suite, on the real disk.

use std::io;

use futures_util::{Stream, TryStreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::testing::log::{StoreBuilder, Suite};
use openraft::type_config::alias::SnapshotOf;
use openraft::{RaftSnapshotBuilder, StorageError};
use tempfile::TempDir;
use zookery_raft::{LogId, Payload, SnapshotMeta, StoredMembership, Types};
use zookery_store::{Log, Options, OsDisk, Snapshot, Store};

use crate::support::options;

/// A state machine with no state but its position.
#[derive(Clone)]
struct Machine {
    store: Store,
    applied: SnapshotMeta,
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Snapshot;
    type SnapshotBuilder = Machine;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        Ok((self.applied.last_log_id, self.applied.last_membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        while let Some((entry, responder)) = entries.try_next().await? {
            self.applied.last_log_id = Some(entry.log_id);
            if let Payload::Membership(membership) = entry.payload {
                self.applied.last_membership = StoredMembership::new(Some(entry.log_id), membership);
            }
            if let Some(responder) = responder {
                responder.send(());
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Machine {
        self.clone()
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, snapshot: Snapshot) -> io::Result<()> {
        let copy = self.store.receive_snapshot(meta.clone(), snapshot.blocks()).await?;
        self.applied = meta.clone();
        self.store.select_snapshot(&copy).await
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Snapshot>>> {
        Ok(self.store.current_snapshot().map(for_raft))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Snapshot;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Snapshot>> {
        let snapshot = self.store.write_snapshot(self.applied.clone(), [b"state".to_vec()].into_iter()).await?;
        self.store.select_snapshot(&snapshot).await?;
        Ok(for_raft(snapshot))
    }
}

fn for_raft(snapshot: Snapshot) -> SnapshotOf<Types, Snapshot> {
    openraft::Snapshot { meta: snapshot.meta().clone(), snapshot }
}

struct Builder;

impl StoreBuilder<Types, Log, Machine, TempDir> for Builder {
    async fn build(&self) -> Result<(TempDir, Log, Machine), StorageError<Types>> {
        let root = TempDir::new().unwrap();
        let store = Store::open(&Options { cache_bytes: 300, ..options(OsDisk, root.path()) }).unwrap();
        Ok((root, store.log(), Machine { store, applied: SnapshotMeta::default() }))
    }
}

// The paused clock skips the suite's sleeps.
#[tokio::test(start_paused = true)]
async fn openraft_accepts_the_store() {
    Suite::test_all(Builder).await.unwrap();
}
