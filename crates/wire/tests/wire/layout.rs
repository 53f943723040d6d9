//! Bytes spelled out, since a round trip cannot see a mistake that is made in both directions.

use zookery_wire::{
    Acl, ConnectRequest, Create, ErrorCode, EventKind, MultiHeader, Notification, Op, Read, Request, SetWatches, Stat,
};

use crate::{bytes, decode, payload};

fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace([' ', '\n'], "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

#[test]
fn a_multi_with_a_ttl_create() {
    let create = Create { opcode: 21, path: "/a".into(), data: None, acl: vec![Acl::anyone(31)], flags: 5, ttl_ms: 9 };
    let expected = "00000007 0000000e
        00000015 00 ffffffff
        00000002 2f61 ffffffff 00000001 0000001f 00000005 776f726c64 00000006 616e796f6e65 00000005 0000000000000009
        ffffffff 01 ffffffff";
    assert_eq!(payload(&Request::Multi(vec![Op::Create(create)])), hex(expected));
}

#[test]
fn the_older_set_watches_has_three_lists() {
    let watches = SetWatches { relative_zxid: 9, child: vec!["/a".into()], ..SetWatches::default() };
    let payload = hex("fffffff8 00000065 0000000000000009 00000000 ffffffff 00000001 00000002 2f61");
    assert_eq!(decode(&payload), Ok(Request::Read(Read::SetWatches(Box::new(watches)))));
}

#[test]
fn a_handshake_of_any_version_with_a_null_password() {
    let expected = ConnectRequest { last_zxid_seen: 1, timeout_ms: 2, session: 3, password: &[], read_only: None };
    assert!(
        ConnectRequest::decode(&hex("00000063 0000000000000001 00000002 0000000000000003 ffffffff")) == Ok(expected)
    );
}

#[test]
fn a_stat() {
    let stat = Stat {
        czxid: 1,
        mzxid: 2,
        ctime: 3,
        mtime: 4,
        version: 5,
        cversion: 6,
        aversion: 7,
        ephemeral_owner: 8,
        data_length: 9,
        num_children: 10,
        pzxid: 11,
    };
    let expected = "0000000000000001 0000000000000002 0000000000000003 0000000000000004 00000005 00000006 00000007
        0000000000000008 00000009 0000000a 000000000000000b";
    assert_eq!(bytes(stat), hex(expected));
}

#[test]
fn a_notification() {
    let notification = Notification { zxid: 9, kind: EventKind::ChildrenChanged, path: "/a" };
    assert_eq!(bytes(notification), hex("ffffffff 0000000000000009 00000000 00000004 00000003 00000002 2f61"));
}

#[test]
fn the_steps_of_a_failed_multi() {
    assert_eq!(bytes(MultiHeader::failure(None)), hex("ffffffff 00 00000000 00000000"));
    assert_eq!(bytes(MultiHeader::failure(Some(ErrorCode::NoNode))), hex("ffffffff 00 ffffff9b ffffff9b"));
}
