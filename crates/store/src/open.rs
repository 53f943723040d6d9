//! Starting: tell a first start from a loss, check everything, and only then change anything.

use std::io;
use std::sync::Arc;

use crate::aside;
use crate::layout::{self, CREATING, Folders, METADATA, WARY};
use crate::log::{self, Contents, Segment};
use crate::metadata::{Metadata, MetadataStore};
use crate::queue::{Shared, State};
use crate::snapshot::Snapshot;
use crate::store::Options;
use crate::writer::{Change, Task, Writer};

pub fn open(options: &Options) -> io::Result<Arc<Shared>> {
    let folders = Folders::lock(options)?;
    aside::resume(&folders)?;
    let mut metadata_store = match is_first_start(&folders)? {
        true => create(&folders, options)?,
        false => MetadataStore::open(&folders.data)?,
    };
    let metadata = metadata_store.load()?;
    let (index, found) = log::scan(&folders.log, &metadata)?;
    if found.revision > metadata.revision {
        let why = format!("it is at revision {}, but the log has seen {}", metadata.revision, found.revision);
        return Err(metadata_store.location.damaged(why));
    }
    let snapshot = metadata.snapshot.map(|id| Snapshot::open(&folders.data, id)).transpose()?;
    let mut contents = Contents::restore(index, metadata.purged, found.committed, options.cache_bytes)?;

    let tail = found.repair(options.segment_bytes)?;
    // A crash came between installing a snapshot and purging the log that it replaced, which may contradict it.
    let overtaken = snapshot.as_ref().and_then(|snapshot| snapshot.meta().last_log_id);
    let overtaken = overtaken.filter(|last| last.index >= contents.next_index());
    let change = overtaken.filter(|&last| contents.purge(last)).map_or(Change::Nothing, Change::Purge);

    let writer = Writer::new(tail, metadata_store, metadata.clone());
    let current_snapshot = metadata.snapshot.map(|id| id.name());
    let first_segment = metadata.first_segment;
    let shared = Shared::new(State::new(contents, metadata, snapshot), writer, folders);
    // The last process may have died before it flushed what we have just read.
    shared.folders.both().iter().try_for_each(|folder| folder.flush())?;
    shared.perform_now([Task::Change(change, None), Task::Flush(None)])?;
    remove_orphans(&shared.folders, first_segment, current_snapshot)?;
    Ok(shared)
}

/// A start is the first only if neither directory holds anything that was ever used.
fn is_first_start(folders: &Folders) -> io::Result<bool> {
    let creating = folders.data.has(CREATING)?;
    if !creating && folders.data.has(METADATA)? {
        return Ok(false);
    }
    for folder in folders.both() {
        for name in folder.list()?.iter().filter(|name| layout::is_state(name)) {
            let unused = creating
                && match layout::segment_sequence(name) {
                    Some(1) => log::is_blank(&folder.open_file(name)?)?,
                    _ => name == METADATA && folder.is(&folders.data),
                };
            if !unused {
                let why = format!("it is missing, although {} exists", folder.location.path.join(name).display());
                return Err(folders.data.location.join(METADATA).damaged(why));
            }
        }
    }
    Ok(true)
}

fn create(folders: &Folders, options: &Options) -> io::Result<MetadataStore> {
    let Folders { data, log, .. } = folders;
    data.create(CREATING)?;
    data.flush()?;
    data.remove(METADATA)?;

    let metadata = Metadata::new(options.disk.random().max(1), data.has(WARY)?);
    Segment::create(log, metadata.identity.node, metadata.first_segment, options.segment_bytes)?;
    let mut metadata_store = MetadataStore::open(data)?;
    metadata_store.save(&metadata)?;
    data.flush()?;

    data.remove(CREATING)?;
    Ok(metadata_store)
}

fn remove_orphans(folders: &Folders, first_segment: u64, current_snapshot: Option<String>) -> io::Result<()> {
    for name in folders.data.list()? {
        if name == WARY || layout::is_snapshot(&name) && Some(&name) != current_snapshot.as_ref() {
            folders.data.remove(&name)?;
        }
    }
    for name in folders.log.list()? {
        if layout::segment_sequence(&name).is_some_and(|sequence| sequence < first_segment) {
            folders.log.remove(&name)?;
        }
    }
    Ok(())
}
