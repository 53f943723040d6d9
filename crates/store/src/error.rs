//! Why a store cannot be used.
//!
//! Inside the crate these travel within `io::Error`, so a running store reports trouble in the same words.

use std::io;
use std::path::{Path, PathBuf};

use crate::format::VERSION;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Something that was flushed is changed, cut short or missing. [`crate::Store::set_aside`] clears the way.
    #[error(
        "{path} is damaged: {why}; check dataDir and dataLogDir, and if they are right, \
         let an ensemble heal this member, or restore a lone server from a backup"
    )]
    Damaged { path: PathBuf, why: String },

    #[error("{path} is locked by another process; stop it, or give this member its own {setting}")]
    Locked { setting: &'static str, path: PathBuf },

    /// `setting` is `dataDir` or `dataLogDir`.
    #[error("cannot use {path}: {source}; check that {setting} is a directory that this user can write, with room")]
    Io { setting: &'static str, path: PathBuf, source: io::Error },

    #[error("cannot flush {path}: {source}; check the disk under {setting}, then start again")]
    FlushFailed { setting: &'static str, path: PathBuf, source: io::Error },

    #[error("{path} has format {version}, but this Zookery reads only format {VERSION}; run a newer Zookery")]
    NewerFormat { path: PathBuf, version: u32 },
}

impl OpenError {
    /// Whether freeing space is the cure.
    pub fn is_full(&self) -> bool {
        matches!(self, OpenError::Io { source, .. } if is_full(source))
    }

    pub(crate) fn wrap(self) -> io::Error {
        let kind = match &self {
            OpenError::Damaged { .. } => io::ErrorKind::InvalidData,
            OpenError::Locked { .. } => io::ErrorKind::WouldBlock,
            OpenError::Io { .. } if self.is_full() => io::ErrorKind::StorageFull,
            OpenError::Io { source, .. } => source.kind(),
            // Never `StorageFull`, which is retried: the kernel may have dropped the pages that it failed to write.
            OpenError::FlushFailed { .. } => io::ErrorKind::Other,
            OpenError::NewerFormat { .. } => io::ErrorKind::Unsupported,
        };
        io::Error::new(kind, self)
    }

    /// Undoes `wrap`. Any other error is blamed on `data_dir`.
    pub(crate) fn recover(error: io::Error, data_dir: &Path) -> OpenError {
        error.downcast().unwrap_or_else(|source| OpenError::Io { setting: "dataDir", path: data_dir.into(), source })
    }
}

pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

pub(crate) fn is_failed_flush(error: &io::Error) -> bool {
    matches!(error.get_ref().and_then(|inner| inner.downcast_ref()), Some(OpenError::FlushFailed { .. }))
}

/// A path and the setting that leads to it: what an error needs in order to be useful.
#[derive(Clone)]
pub(crate) struct Location {
    pub setting: &'static str,
    pub path: PathBuf,
}

impl Location {
    pub fn join(&self, name: &str) -> Location {
        Location { setting: self.setting, path: self.path.join(name) }
    }

    pub fn damaged(&self, why: impl ToString) -> io::Error {
        OpenError::Damaged { path: self.path.clone(), why: why.to_string() }.wrap()
    }

    pub fn failed(&self, source: io::Error) -> io::Error {
        let Location { setting, path } = self.clone();
        match source.kind() {
            io::ErrorKind::InvalidData => self.damaged(source),
            io::ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
            io::ErrorKind::WouldBlock => OpenError::Locked { setting, path }.wrap(),
            _ => OpenError::Io { setting, path, source }.wrap(),
        }
    }

    pub fn flush_failed(&self, source: io::Error) -> io::Error {
        OpenError::FlushFailed { setting: self.setting, path: self.path.clone(), source }.wrap()
    }
}
