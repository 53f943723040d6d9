//! A preallocated log file, and its header.

use std::io;
use std::sync::Arc;

use crate::folder::{Folder, NamedFile};
use crate::format::{self, Magic, PREAMBLE_BYTES, u64_at};
use crate::layout::segment_name;

const MAGIC: &Magic = b"zkry-log";
const MIN_BYTES: u64 = 512;

/// Where the first record starts: after the preamble, four numbers, four spare bytes and a checksum.
pub const FIRST_RECORD: u64 = PREAMBLE_BYTES as u64 + 40;

pub struct Segment {
    pub file: NamedFile,
    pub node: u64,
    pub sequence: u64,
    pub size: u64,
    pub salt: u64,
}

impl Segment {
    /// Makes an empty segment, durable in both name and size.
    pub fn create(folder: &Folder, node: u64, sequence: u64, size: u64) -> io::Result<Arc<Segment>> {
        let (size, salt, name) = (size.max(MIN_BYTES), folder.disk.random(), segment_name(sequence));
        let mut fields = [node, sequence, size, salt].map(u64::to_le_bytes).concat();
        fields.extend([0; 4]);
        let header = [format::preamble(MAGIC), format::with_checksum(fields)].concat();

        let file = folder.create(&name)?;
        let written = file.allocate(size).and_then(|()| file.write(&header, 0)).and_then(|()| file.flush_draft());
        // An allocation that failed halfway would hold on to the disk's last free space.
        written.inspect_err(|_| folder.discard(&name))?;
        folder.flush()?;
        Ok(Arc::new(Segment { file, node, sequence, size, salt }))
    }

    pub fn open(folder: &Folder, node: u64, sequence: u64) -> io::Result<Arc<Segment>> {
        let file = folder.open_file(&segment_name(sequence))?;
        let location = &file.location;
        let header = file.read(0, FIRST_RECORD as usize)?;
        format::check_preamble(&header, MAGIC, location)?;
        let fields = format::without_checksum(&header[PREAMBLE_BYTES..]);
        let fields = fields.ok_or_else(|| location.damaged("its header's checksum is wrong"))?;
        let [owner, written_as, size, salt] = [0, 8, 16, 24].map(|at| u64_at(fields, at));
        if owner != node {
            return Err(location.damaged(format!("it belongs to node {owner:x}, but dataDir to node {node:x}")));
        }
        if written_as != sequence {
            return Err(location.damaged(format!("it was written as {}", segment_name(written_as))));
        }
        file.require_size(size)?;
        Ok(Arc::new(Segment { file, node, sequence, size, salt }))
    }
}
