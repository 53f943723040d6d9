//! A reply or a notification. Each way of reading its body panics if it carries an error.

use zookery_wire::{Reader, ReplyHeader, Stat, xid};

const HEADER_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub xid: i32,
    pub zxid: i64,
    pub err: i32,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn decode(frame: &[u8]) -> Reply {
        let ReplyHeader { xid, zxid, err } = ReplyHeader::decode(&mut Reader::new(frame)).expect("a reply header");
        Reply { xid, zxid, err, body: frame[HEADER_BYTES..].into() }
    }

    /// Asserts success, and gives the body.
    #[track_caller]
    pub fn ok(&self) -> Reader<'_> {
        assert_eq!(self.err, 0, "request {} failed", self.xid);
        Reader::new(&self.body)
    }

    /// Of create or sync.
    #[track_caller]
    pub fn path(&self) -> String {
        self.ok().text().unwrap().into()
    }

    /// Of exists, setData or setACL.
    #[track_caller]
    pub fn stat(&self) -> Stat {
        Stat::decode(&mut self.ok()).unwrap()
    }

    /// Of getData.
    #[track_caller]
    pub fn data(&self) -> (Vec<u8>, Stat) {
        let mut body = self.ok();
        (body.buffer().unwrap().unwrap_or_default().into(), Stat::decode(&mut body).unwrap())
    }

    /// Of getChildren or getEphemerals, sorted.
    #[track_caller]
    pub fn names(&self) -> Vec<String> {
        let mut names = self.ok().list(|item| item.text().map(String::from)).unwrap();
        names.sort();
        names
    }

    /// A notification's type and path.
    #[track_caller]
    pub fn event(&self) -> (i32, String) {
        assert_eq!(self.xid, xid::NOTIFICATION, "not a notification: {self:?}");
        let mut body = self.ok();
        let (kind, _state) = (body.int().unwrap(), body.int().unwrap());
        (kind, body.text().unwrap().into())
    }
}
