//! A snapshot's frames: a length, the body's checksum, a checksum of those two, and the body.

use std::io;
use std::sync::Arc;

use crate::folder::NamedFile;
use crate::format::{Magic, placed_checksum, u32_at};

pub const MAGIC: &Magic = b"zkrysnap";
pub const MAX_BODY_BYTES: usize = 256 << 20;
const HEADER_BYTES: usize = 12;
/// Stands in place of a length in the last frame, which has no body.
const END: u32 = u32::MAX;

/// The header for `body`, or with `None` the end marker.
pub fn header(body: Option<&[u8]>, salt: u64, offset: u64) -> Vec<u8> {
    let length = body.map_or(END, |body| body.len() as u32);
    let checksum = placed_checksum(salt, offset, body.unwrap_or_default());
    let mut header = [length, checksum].map(u32::to_le_bytes).concat();
    header.extend(placed_checksum(salt, offset, &header).to_le_bytes());
    header
}

/// Yields verified bodies, up to the end marker or the first error. Blocks.
pub struct Frames {
    file: Arc<NamedFile>,
    salt: u64,
    offset: u64,
    finished: bool,
}

impl Frames {
    pub fn new(file: Arc<NamedFile>, salt: u64, offset: u64) -> Frames {
        Frames { file, salt, offset, finished: false }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Frames { salt, offset, .. } = *self;
        let verify = |bytes: &[u8], checksum| match placed_checksum(salt, offset, bytes) == checksum {
            true => Ok(()),
            false => Err(self.file.location.damaged(format!("the block at byte {offset} has changed"))),
        };
        let header = self.file.read(offset, HEADER_BYTES)?;
        verify(&header[..8], u32_at(&header, 8))?;
        let length = u32_at(&header, 0);
        if length == END {
            return Ok(None);
        }
        if length as usize > MAX_BODY_BYTES {
            return Err(self.file.location.damaged(format!("the block at byte {offset} is too long")));
        }
        let body = self.file.read(offset + HEADER_BYTES as u64, length as usize)?;
        verify(&body, u32_at(&header, 4))?;
        self.offset += (HEADER_BYTES + body.len()) as u64;
        Ok(Some(body))
    }
}

impl Iterator for Frames {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        let frame = self.read().transpose();
        self.finished = !matches!(frame, Some(Ok(_)));
        frame
    }
}
