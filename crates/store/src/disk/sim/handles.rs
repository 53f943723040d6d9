//! A simulated process's open directories, files and locks.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rand::RngExt;

use super::machine::{Machine, Relink, SharedInode};
use crate::disk::{Dir, File, Lock, Register};

/// The way to the machine, which closes when the process ends. So a store left over from before a crash is harmless.
#[derive(Clone)]
pub struct Process {
    machine: Arc<Mutex<Machine>>,
    number: u64,
}

impl Process {
    pub fn current(machine: &Arc<Mutex<Machine>>) -> Process {
        Process { machine: machine.clone(), number: machine.lock().process }
    }

    fn look(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let machine = self.machine.lock();
        if machine.dead || machine.process != self.number { Err(died()) } else { Ok(machine) }
    }

    pub fn change(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let mut machine = self.look()?;
        match &mut machine.operations_left {
            Some(0) => machine.dead = true,
            Some(left) => *left -= 1,
            None => {}
        }
        if machine.dead { Err(died()) } else { Ok(machine) }
    }
}

fn died() -> io::Error {
    io::Error::other("the simulated process has died")
}

pub struct SimDir {
    pub process: Process,
    pub path: PathBuf,
    pub id: u64,
}

impl SimDir {
    fn file(&self, inode: SharedInode) -> Box<SimFile> {
        Box::new(SimFile { process: self.process.clone(), inode })
    }
}

impl Dir for SimDir {
    fn id(&self) -> (u64, u64) {
        (0, self.id)
    }

    fn lock(&self) -> io::Result<Lock> {
        if !self.process.look()?.locked.insert(self.path.clone()) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(SimLock { process: self.process.clone(), path: self.path.clone() }))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let machine = self.process.look()?;
        let children = machine.names.keys().chain(&machine.dirs).filter(|path| path.parent() == Some(&self.path));
        Ok(children.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(self.file(self.process.look()?.find(&self.path.join(name))?))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(self.file(self.process.change()?.create(self.path.join(name))?))
    }

    fn register(&self, name: &str) -> io::Result<Box<dyn Register>> {
        let (mut machine, path) = (self.process.change()?, self.path.join(name));
        Ok(self.file(machine.find(&path).or_else(|_| machine.create(path))?))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let (mut machine, path) = (self.process.change()?, self.path.join(name));
        machine.find(&path)?;
        machine.relink(Relink { remove: Some(path), add: None });
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let (mut machine, from) = (self.process.change()?, self.path.join(from));
        let inode = machine.find(&from)?;
        machine.relink(Relink { remove: Some(from), add: Some((self.path.join(to), inode)) });
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        self.process.change()?.flush_dir(&self.path)
    }
}

struct SimLock {
    process: Process,
    path: PathBuf,
}

impl Drop for SimLock {
    fn drop(&mut self) {
        if let Ok(mut machine) = self.process.look() {
            machine.locked.remove(&self.path);
        }
    }
}

struct SimFile {
    process: Process,
    inode: SharedInode,
}

impl File for SimFile {
    fn size(&self) -> io::Result<u64> {
        let _machine = self.process.look()?;
        Ok(self.inode.lock().bytes.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let _machine = self.process.look()?;
        let (inode, offset) = (self.inode.lock(), offset as usize);
        buffer.copy_from_slice(inode.bytes.get(offset..offset + buffer.len()).ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut machine = self.process.change()?;
        let fitting = if machine.full { machine.rng.random_range(0..=bytes.len() / 2) } else { bytes.len() };
        self.inode.lock().write(&bytes[..fitting], offset as usize);
        machine.require_space()
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        self.process.change()?.require_space()?;
        self.inode.lock().grow(size as usize);
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        self.process.change()?.flush_file(&self.inode)
    }
}

impl Register for SimFile {
    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        let _machine = self.process.look()?;
        Ok(Some(self.inode.lock().bytes.clone()).filter(|value| !value.is_empty()))
    }

    fn write(&mut self, value: &[u8]) -> io::Result<()> {
        self.process.change()?.require_space()?;
        self.inode.lock().replace(value);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        File::flush(self)
    }
}
