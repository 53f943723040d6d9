//! What all our files share: the preamble that names their kind and format, and checksums.

use std::io;

use bincode::config;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Location, OpenError};

pub const VERSION: u32 = 1;

/// Eight bytes of magic, the version, and a checksum of both, so that a flipped bit is not taken for a newer format.
pub const PREAMBLE_BYTES: usize = 16;

pub type Magic = [u8; 8];

pub fn preamble(magic: &Magic) -> Vec<u8> {
    with_checksum([&magic[..], &VERSION.to_le_bytes()].concat())
}

pub fn check_preamble(bytes: &[u8], magic: &Magic, location: &Location) -> io::Result<()> {
    let preamble = bytes.get(..PREAMBLE_BYTES).and_then(without_checksum).filter(|bytes| bytes.starts_with(magic));
    match preamble.map(|bytes| u32_at(bytes, magic.len())) {
        Some(VERSION) => Ok(()),
        Some(version) if version > VERSION => {
            Err(OpenError::NewerFormat { path: location.path.clone(), version }.wrap())
        }
        _ => Err(location.damaged("its first bytes are not what Zookery wrote")),
    }
}

pub fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn without_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(body)
}

/// A checksum that holds only at one offset of one file. So neither a stray copy of a header nor a client's data that
/// imitates one can pass for the real thing.
pub fn placed_checksum(salt: u64, offset: u64, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&salt.to_le_bytes());
    hasher.update(&offset.to_le_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

pub fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(*bytes[offset..].first_chunk().expect("the field is within the header"))
}

pub fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*bytes[offset..].first_chunk().expect("the field is within the header"))
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::standard()).expect("a Vec takes any value")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], location: &Location) -> io::Result<T> {
    let decoded = bincode::serde::decode_from_slice(bytes, config::standard().with_limit::<{ 1 << 24 }>());
    decoded.map(|(value, _)| value).map_err(|error| location.damaged(error))
}
