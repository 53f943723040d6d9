//! Moving a damaged node's files out of the way.

use std::io;
use std::path::PathBuf;

use crate::folder::Folder;
use crate::layout::{CREATING, Folders, WARY, is_state};

/// A file with this prefix and a folder's name says that a move into that folder has begun.
const MOVING: &str = "moving-to-";

pub fn set_aside(folders: &Folders) -> io::Result<PathBuf> {
    if let Some(path) = resume(folders)? {
        return Ok(path);
    }
    let taken = [folders.data.list()?, folders.log.list()?].concat();
    let mut names = (1u64..).map(|number| format!("damaged-{number}"));
    let target = names.find(|name| !taken.contains(name)).expect("the numbers do not run out");
    folders.data.create(&format!("{MOVING}{target}"))?;
    move_into(folders, &target)
}

/// Finishes a move that was interrupted, if there is one.
pub fn resume(folders: &Folders) -> io::Result<Option<PathBuf>> {
    let names = folders.data.list()?;
    names.iter().find_map(|name| name.strip_prefix(MOVING)).map(|target| move_into(folders, target)).transpose()
}

fn move_into(folders: &Folders, target: &str) -> io::Result<PathBuf> {
    // The marker must outlast any move.
    folders.data.flush()?;
    for folder in folders.both() {
        let destination = Folder::open(&folder.disk, folder.location.join(target))?;
        for name in folder.list()?.iter().filter(|name| is_state(name) || *name == CREATING) {
            folder.rename(name, &format!("{target}/{name}"))?;
        }
        destination.flush()?;
        folder.flush()?;
    }
    folders.data.rename(&format!("{MOVING}{target}"), WARY)?;
    folders.data.flush()?;
    Ok(folders.data.location.path.join(target))
}
