//! Recomputes the checksums of the store's files, so that damage gets past them to the parsers behind.

use std::path::Path;

const PREAMBLE: usize = 16;
const FIRST_RECORD: usize = 56;
const RECORD_HEADER: usize = 48;
const FRAME_HEADER: usize = 12;

/// Goes as far as the file's lengths lead.
pub fn repair(path: &Path, bytes: &mut [u8]) {
    let name = path.file_name().and_then(|name| name.to_str()).expect("the store's names are text");
    seal(bytes.get_mut(..PREAMBLE));
    if name.starts_with("log-") {
        segment(bytes);
    } else if let Some((_, salt)) = name.rsplit_once('-') {
        snapshot(bytes, u64::from_str_radix(salt, 16).expect("a snapshot's name ends in its salt"));
    } else {
        seal(bytes.get_mut(PREAMBLE..));
    }
}

fn segment(bytes: &mut [u8]) -> Option<()> {
    seal(bytes.get_mut(PREAMBLE..FIRST_RECORD))?;
    let salt = u64::from_le_bytes(*bytes[PREAMBLE + 24..].first_chunk()?);
    let mut offset = FIRST_RECORD;
    loop {
        let (header, rest) = bytes.get_mut(offset..)?.split_at_mut_checked(RECORD_HEADER)?;
        if header.iter().all(|&byte| byte == 0) {
            return None;
        }
        let length = u32::from_le_bytes(*header[8..].first_chunk()?) as usize;
        header[4..8].copy_from_slice(&placed(salt, offset, rest.get(..length).unwrap_or_default()));
        let checksum = placed(salt, offset, &header[4..]);
        header[..4].copy_from_slice(&checksum);
        offset += RECORD_HEADER + length.next_multiple_of(8);
    }
}

fn snapshot(bytes: &mut [u8], salt: u64) -> Option<()> {
    let mut offset = PREAMBLE;
    loop {
        let (header, rest) = bytes.get_mut(offset..)?.split_at_mut_checked(FRAME_HEADER)?;
        let length = u32::from_le_bytes(*header.first_chunk()?) as usize;
        header[4..8].copy_from_slice(&placed(salt, offset, rest.get(..length).unwrap_or_default()));
        let checksum = placed(salt, offset, &header[..8]);
        header[8..].copy_from_slice(&checksum);
        offset += FRAME_HEADER + length;
    }
}

/// Makes the last four bytes the checksum of the others.
fn seal(bytes: Option<&mut [u8]>) -> Option<()> {
    let (body, checksum) = bytes?.split_last_chunk_mut()?;
    *checksum = crc32fast::hash(body).to_le_bytes();
    Some(())
}

fn placed(salt: u64, offset: usize, bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(&[&salt.to_le_bytes(), &(offset as u64).to_le_bytes(), bytes].concat()).to_le_bytes()
}
