//! Runs of entries as bytes, the same on disk and between peers.

use std::borrow::Cow;
use std::io;

use bincode::config;
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Entry, LogId, Membership, Origin, Payload, Write};

/// Part of the stored format: add variants at the end only.
#[derive(Serialize, Deserialize)]
enum Record<'a> {
    Blank(LogId),
    Membership(LogId, Cow<'a, Membership>),
    Write(Header, #[serde(with = "serde_bytes")] &'a [u8]),
    /// A write whose header follows from the one before, as all but the first of a batch do.
    NextWrite(#[serde(with = "serde_bytes")] &'a [u8]),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Header {
    log_id: LogId,
    origin: Option<Origin>,
    time: i64,
}

impl Header {
    fn next(self) -> Header {
        Header {
            log_id: LogId::new(self.log_id.leader_id, self.log_id.index.wrapping_add(1)),
            origin: self.origin.map(|origin| origin.skip(1)),
            time: self.time,
        }
    }
}

/// The limit bounds one record. Commands are far smaller.
const FORMAT: config::Configuration<config::LittleEndian, config::Varint, config::Limit<{ 1 << 29 }>> =
    config::standard().with_limit();

/// Appends `entries` to `out`, as one run that `decode_entries` reads back.
pub fn encode_entries<'a>(entries: impl IntoIterator<Item = &'a Entry>, out: &mut Vec<u8>) {
    let mut expected = None;
    for entry in entries {
        let record = match &entry.payload {
            Payload::Blank => Record::Blank(entry.log_id),
            Payload::Membership(membership) => Record::Membership(entry.log_id, Cow::Borrowed(membership)),
            Payload::Normal(write) => {
                let header = Header { log_id: entry.log_id, origin: write.origin, time: write.time };
                match expected.replace(header.next()) == Some(header) {
                    true => Record::NextWrite(&write.command),
                    false => Record::Write(header, &write.command),
                }
            }
        };
        bincode::serde::encode_into_std_write(&record, out, FORMAT).expect("a Vec takes any record");
    }
}

/// Appends the entries of one run to `out`. Their commands share the memory of `run`.
pub fn decode_entries(run: &Bytes, out: &mut Vec<Entry>) -> io::Result<()> {
    let mut rest = &run[..];
    let mut expected: Option<Header> = None;
    while !rest.is_empty() {
        let (header, command) = match take_record(&mut rest)? {
            Record::Blank(log_id) => {
                out.push(Entry { log_id, payload: Payload::Blank });
                continue;
            }
            Record::Membership(log_id, membership) => {
                out.push(Entry { log_id, payload: Payload::Membership(membership.into_owned()) });
                continue;
            }
            Record::Write(header, command) => (header, command),
            Record::NextWrite(command) => (expected.ok_or_else(|| invalid("a write has no header"))?, command),
        };
        expected = Some(header.next());
        let write = Write { origin: header.origin, time: header.time, command: run.slice_ref(command) };
        out.push(Entry { log_id: header.log_id, payload: Payload::Normal(write) });
    }
    Ok(())
}

fn take_record<'a>(rest: &mut &'a [u8]) -> io::Result<Record<'a>> {
    let (record, length) = bincode::serde::borrow_decode_from_slice(rest, FORMAT).map_err(invalid)?;
    *rest = &rest[length..];
    Ok(record)
}

/// Borrows before it copies. For a plain `String`, bincode reserves whatever a damaged length claims.
pub(crate) fn text_that_is_there<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let bytes: Cow<[u8]> = serde_bytes::deserialize(source)?;
    String::from_utf8(bytes.into_owned()).map_err(de::Error::custom)
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}
