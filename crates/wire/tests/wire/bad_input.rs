//! Junk costs an error, and no more memory than its size justifies.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use zookery_wire::{ConnectReply, ConnectRequest, MultiHeader, Op, Read, Request, opcode};

use crate::strategies::{config, request};
use crate::{bytes, decode, payload};

/// The worst case is a list of empty strings: 4 bytes each on the wire, and 24 in a `Vec` that has just doubled.
fn assert_frugal(payload: &[u8]) {
    let peak = allocation_counter::measure(|| drop(decode(payload))).bytes_max;
    assert!(peak <= 1024 + 20 * payload.len() as u64, "{} bytes took {peak}", payload.len());
}

fn word() -> impl Strategy<Value = i32> {
    prop_oneof![-2..6, select(&[i32::MAX, i32::MIN, 1 << 20][..]), any::<i32>()]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_request_cut_anywhere_is_malformed(request in request()) {
        let payload = payload(&request);
        for length in 0..payload.len() {
            prop_assert!(decode(&payload[..length]).is_err(), "cut at {length}");
        }
    }

    #[test]
    fn a_request_with_a_wrong_word_is_cheap(request in request(), place: Index, word in word()) {
        let mut payload = payload(&request);
        let at = place.index(payload.len() - 3);
        payload[at..at + 4].copy_from_slice(&word.to_be_bytes());
        assert_frugal(&payload);
    }

    #[test]
    fn junk_is_cheap(opcode in prop_oneof![-11..23, 100..108], words in vec(word(), 0..20), tail: Vec<u8>) {
        let body = [words.iter().flat_map(|word| word.to_be_bytes()).collect(), tail].concat();
        assert_frugal(&[&bytes((1, opcode)), &body[..]].concat());
        let handshakes = || drop((ConnectRequest::decode(&body), ConnectReply::decode(&body)));
        prop_assert_eq!(allocation_counter::measure(handshakes).bytes_max, 0);
    }
}

#[test]
fn huge_counts_in_small_frames_reserve_nothing() {
    for body in [
        bytes((opcode::GET_DATA, i32::MAX)),
        bytes((opcode::SET_DATA, "/a", i32::MAX)),
        bytes((opcode::SET_ACL, "/a", i32::MAX)),
        bytes((opcode::CREATE, "/a", "data", i32::MAX)),
        bytes((opcode::SET_WATCHES, 0i64, i32::MAX, "/a")),
        bytes((opcode::MULTI, MultiHeader::step(opcode::CREATE), "/a", "data", i32::MAX)),
    ] {
        let payload = [bytes(1), body].concat();
        assert!(decode(&payload).is_err());
        assert_frugal(&payload);
    }
}

#[test]
fn the_densest_list_stays_in_proportion() {
    assert_frugal(&bytes((1, opcode::SET_WATCHES, 0i64, vec![""; 4097], (0, 0))));
}

#[test]
fn a_multi_takes_only_its_own_kind_of_step() {
    let holding = |outer: i32, step: i32, body: &[u8]| {
        decode(&[&bytes((1, outer, MultiHeader::step(step))), body, &bytes(MultiHeader::END)].concat()).is_ok()
    };
    let (read, delete, end) = (bytes(("/a", false)), bytes(("/a", -1)), bytes(MultiHeader::END));
    assert!(holding(opcode::MULTI, opcode::DELETE, &delete) && holding(opcode::MULTI_READ, opcode::GET_DATA, &read));
    assert!(!holding(opcode::MULTI, opcode::GET_DATA, &read));
    assert!(!holding(opcode::MULTI, opcode::MULTI, &end));
    assert!(!holding(opcode::MULTI_READ, opcode::DELETE, &delete));
    assert!(!holding(opcode::MULTI_READ, opcode::EXISTS, &read));
    assert!(!holding(opcode::MULTI_READ, opcode::MULTI_READ, &end));
}

#[test]
fn odd_opcodes_and_a_lone_check_are_unknown() {
    for opcode in [0, -1, -10, 10, 20, 999, opcode::CHECK] {
        assert_eq!(decode(&bytes((1, opcode, "/a", -1))), Ok(Request::Unknown { opcode }));
    }
}

#[test]
fn nulls_and_bad_text_are_left_for_the_tree_to_refuse() {
    let nulls = Op::SetAcl { path: "".into(), acl: Vec::new(), version: 0 };
    assert_eq!(decode(&bytes((1, opcode::SET_ACL, -1, -1, 0))), Ok(Request::Write(nulls)));
    let replaced = Read::GetAcl { path: "/\u{fffd}".into() };
    assert_eq!(decode(&bytes((1, opcode::GET_ACL, &b"/\xff"[..]))), Ok(Request::Read(replaced)));
    assert!(decode(&bytes((1, opcode::GET_ACL, -2))).is_err());
}

#[test]
fn a_ttl_step_with_unknown_flags_is_left_for_the_tree_to_refuse() {
    let step = (MultiHeader::step(opcode::CREATE_TTL), ("/a", -1, -1), 77, 5i64);
    let frame = bytes((1, opcode::MULTI, step, MultiHeader::END));
    let Ok(Request::Multi(steps)) = decode(&frame) else { panic!("the whole multi was refused") };
    assert!(matches!(&steps[..], [Op::Create(it)] if it.opcode == opcode::CREATE_TTL && !it.has_valid_mode()));
}
