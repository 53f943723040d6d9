//! A register kept in sled, with the flushes that sled leaves out.
//!
//! sled 0.34 flushes with `sync_file_range`, which a power cut undoes. While it runs it changes only its `db` file,
//! provided that values stay under a quarter of a segment. Its other files are written when it opens.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::Register;
use super::os::lock_patiently;

const KEY: &str = "metadata";
const SEGMENT_BYTES: usize = 64 << 10;

pub struct SledRegister {
    path: PathBuf,
    /// Absent after a failed write, since sled refuses everything from then on.
    db: Option<sled::Db>,
    /// Open for as long as sled is, so that it hears of every failed write-back.
    file: fs::File,
}

impl SledRegister {
    pub fn open(path: PathBuf) -> io::Result<SledRegister> {
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path.join("db"))?;
        let mut register = SledRegister { path, db: None, file };
        register.db()?;
        Ok(register)
    }

    fn db(&mut self) -> io::Result<&sled::Db> {
        let db = match self.db.take() {
            Some(db) => db,
            None => self.start()?,
        };
        Ok(self.db.insert(db))
    }

    fn start(&self) -> io::Result<sled::Db> {
        // sled's threads keep its lock for a moment after it is dropped.
        lock_patiently(&self.file)?;
        self.file.unlock()?;
        // sled is about to write a durable index of this file.
        self.file.sync_data().map_err(io::Error::other)?;
        let config = sled::Config::new().path(&self.path).segment_size(SEGMENT_BYTES);
        let db = config.cache_capacity(64 << 10).flush_every_ms(None).open().map_err(translate)?;
        secure(&self.path).map_err(io::Error::other)?;
        Ok(db)
    }
}

/// Makes sled's files private and durable.
fn secure(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let file = fs::File::open(entry?.path())?;
        let mode = if file.metadata()?.is_dir() { 0o700 } else { 0o600 };
        // Some volumes have no modes. The directory above is private in any case.
        let _ = file.set_permissions(Permissions::from_mode(mode));
        file.sync_all()?;
    }
    fs::File::open(dir)?.sync_all()
}

fn translate(error: sled::Error) -> io::Error {
    match error {
        sled::Error::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => error,
        other => io::Error::new(io::ErrorKind::InvalidData, other.to_string()),
    }
}

impl Register for SledRegister {
    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.db()?.get(KEY).map_err(translate)?.map(|value| value.to_vec()))
    }

    fn write(&mut self, value: &[u8]) -> io::Result<()> {
        assert!(value.len() < SEGMENT_BYTES / 16, "sled would put this value in a file that nobody flushes");
        let db = self.db()?;
        let written = db.insert(KEY, value).and_then(|_| db.flush());
        if written.is_err() {
            self.db = None;
        }
        written.map(drop).map_err(translate)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }
}
