//! What is encoded decodes to the same.

use proptest::collection::vec;
use proptest::prelude::*;
use zookery_wire::{ConnectReply, ConnectRequest, MultiHeader, Reader, ReplyHeader, Stat};

use crate::strategies::{config, request};
use crate::{bytes, decode, payload};

proptest! {
    #![proptest_config(config())]

    #[test]
    fn requests_with_or_without_surplus_bytes(request in request(), surplus in vec(any::<u8>(), 0..4)) {
        let payload = [payload(&request), surplus].concat();
        prop_assert_eq!(decode(&payload), Ok(request));
    }

    #[test]
    fn handshakes(last_zxid_seen: i64, timeout_ms: i32, session: i64, password: [u8; 16], read_only: Option<bool>) {
        let request = ConnectRequest { last_zxid_seen, timeout_ms, session, password: &password, read_only };
        prop_assert!(ConnectRequest::decode(&bytes(&request)) == Ok(request));
        let reply = ConnectReply { timeout_ms, session, password, read_only };
        prop_assert_eq!(bytes(&reply).len(), if read_only.is_some() { 37 } else { 36 });
        prop_assert!(ConnectReply::decode(&bytes(&reply)) == Ok(reply));
    }

    #[test]
    fn reply_records(xid: i32, zxid: i64, err: i32, done: bool, stat in vec(any::<u8>(), 68)) {
        let (header, step) = (ReplyHeader { xid, zxid, err }, MultiHeader { opcode: xid, done, err });
        prop_assert_eq!(ReplyHeader::decode(&mut Reader::new(&bytes(header))), Ok(header));
        prop_assert_eq!(MultiHeader::decode(&mut Reader::new(&bytes(step))), Ok(step));
        prop_assert_eq!(bytes(Stat::decode(&mut Reader::new(&stat)).unwrap()), stat);
    }
}
