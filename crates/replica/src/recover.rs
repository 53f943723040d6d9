//! Makes a new ensemble out of one survivor, when the majority is gone for good.

use std::collections::BTreeMap;
use std::sync::Arc;

use openraft::storage::{RaftLogReader, RaftLogStorage};
use zookery_config::Config;
use zookery_raft::{Entry, LeaderId, LogId, Payload, Seat, Vote};
use zookery_store::Identity;
use zookery_tree::{Command, Outcome, Stamp};

use crate::shared::Shared;
use crate::{Error, Machinery, lobby, node};

/// Clients may have seen zxids that the survivor never did, and refuse a server that is behind them.
const ZXID_LEAP: u64 = 1 << 40;

/// What the new ensemble starts from.
pub struct Recovery {
    /// The last write that the survivor had. Any later one is lost.
    pub last_zxid: u64,
    /// The last that it knew to be committed. Those after it are kept, though they may not have been acknowledged.
    pub committed_zxid: u64,
    pub sessions_closed: usize,
    pub nodes: usize,
}

/// Rewrites a stopped member's files so that it is the only voter. If it is interrupted, run it again.
pub async fn recover(config: Arc<Config>, machinery: Machinery) -> Result<Recovery, Error> {
    let shared = Shared::new(config, machinery)?;
    let (store, (mut ledger, mut tree)) = node::open(&shared).await?;
    if let Some(serving) =
        lobby::profiles(&lobby::survey(&shared, &shared.config.servers, false).await).find(|it| it.led)
    {
        return Err(Error::StillServing(serving.server));
    }

    let mut log = store.log();
    let mut outcome = Outcome::default();
    let snapshot_end = ledger.meta.last_log_id;
    let committed = log.read_committed().await?.max(snapshot_end);
    let last = log.get_log_state().await?.last_log_id.max(snapshot_end);
    let last = last.ok_or_else(|| Error::NothingToRecover(shared.config.data_dir.clone()))?;
    while let next = ledger.meta.last_log_id.map_or(0, |id| id.index + 1)
        && next <= last.index
    {
        let entries = log.limited_get_log_entries(next, last.index + 1).await?;
        if entries.first().map(|entry| entry.log_id.index) != Some(next) {
            return Err(Error::fatal(format!("the log has no entry {next}")));
        }
        entries.iter().try_for_each(|entry| ledger.apply(&mut tree, entry, &mut outcome).map(drop))?;
    }

    // A client may believe in a lock or an ephemeral that was lost. Ending its session tells it.
    let mut holders: Vec<_> = tree.sessions().map(|session| session.holder).collect();
    holders.sort_by_key(|holder| holder.session);
    let index = last.index + ZXID_LEAP;
    let stamp = Stamp { zxid: index as i64 - 1, time: (shared.machinery.wall_clock)() };
    holders.iter().for_each(|&holder| tree.apply(stamp, &Command::Close(holder), &mut outcome));

    let identity = store.identity();
    let term = log.read_vote().await?.map_or(0, |vote| vote.leader_id.term).max(last.leader_id.term) + 1;
    let leader_id = LeaderId { term, node_id: identity.node };
    let alone = BTreeMap::from([(identity.node, Seat::default())]);
    let founding = Entry { log_id: LogId::new(leader_id, index), payload: Payload::Membership(alone.into()) };
    ledger.apply(&mut tree, &founding, &mut outcome)?;

    let snapshot = store.write_snapshot(ledger.meta.clone(), ledger.blocks(tree.view())).await?;
    // The new ensemble id comes first, so that no member of the old one ever hears of this history.
    store.set_identity(Identity { ensemble: Some(rand::random()), founder: None, ..identity }).await?;
    log.save_vote(&Vote { leader_id, committed: true }).await?;
    store.select_snapshot(&snapshot).await?;
    log.purge(founding.log_id).await?;
    store.close().await;
    Ok(Recovery {
        last_zxid: last.index,
        committed_zxid: committed.map_or(0, |id| id.index),
        sessions_closed: holders.len(),
        nodes: tree.node_count(),
    })
}
