//! The fixed parts of replies. Bodies are plain tuples of [`Encode`] values.

use crate::{Encode, ErrorCode, EventKind, Malformed, Reader, opcode};

/// Xids with a fixed meaning.
pub mod xid {
    pub const NOTIFICATION: i32 = -1;
    pub const PING: i32 = -2;
    pub const AUTH: i32 = -4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyHeader {
    pub xid: i32,
    pub zxid: i64,
    /// 0, or an error code, in which case no body follows.
    pub err: i32,
}

impl ReplyHeader {
    #[inline]
    pub fn decode(reader: &mut Reader) -> Result<Self, Malformed> {
        Ok(ReplyHeader { xid: reader.int()?, zxid: reader.long()?, err: reader.int()? })
    }
}

impl Encode for ReplyHeader {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        (self.xid, self.zxid, self.err).encode(out);
    }
}

/// Precedes each step of a multi, in the request and in the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MultiHeader {
    pub opcode: i32,
    pub done: bool,
    pub err: i32,
}

impl MultiHeader {
    pub const END: MultiHeader = MultiHeader { opcode: -1, done: true, err: -1 };

    pub fn step(opcode: i32) -> Self {
        MultiHeader { opcode, done: false, err: 0 }
    }

    /// A whole step of a reply that has no result. `None` is a step that worked and was rolled back.
    pub fn failure(error: Option<ErrorCode>) -> impl Encode {
        let err = error.map_or(0, |error| error as i32);
        (MultiHeader { opcode: opcode::ERROR, done: false, err }, err)
    }

    pub fn decode(reader: &mut Reader) -> Result<Self, Malformed> {
        Ok(MultiHeader { opcode: reader.int()?, done: reader.bool()?, err: reader.int()? })
    }
}

impl Encode for MultiHeader {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.opcode, self.done, self.err).encode(out);
    }
}

/// A watch event, header included.
#[derive(Clone, Copy, Debug)]
pub struct Notification<'a> {
    pub zxid: i64,
    pub kind: EventKind,
    pub path: &'a str,
}

impl Encode for Notification<'_> {
    fn encode(&self, out: &mut Vec<u8>) {
        const SYNC_CONNECTED: i32 = 3;
        let header = ReplyHeader { xid: xid::NOTIFICATION, zxid: self.zxid, err: 0 };
        (header, self.kind as i32, SYNC_CONNECTED, self.path).encode(out);
    }
}
