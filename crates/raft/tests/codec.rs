//! Runs of entries, to and from bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use bytes::Bytes;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use zookery_raft::{Entry, LeaderId, LogId, Membership, Origin, Payload, Seat, Write, decode_entries, encode_entries};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` picks others.
fn config() -> ProptestConfig {
    let config = ProptestConfig { cases: 500, failure_persistence: None, ..ProptestConfig::default() };
    match config.rng_seed {
        RngSeed::Random => ProptestConfig { rng_seed: RngSeed::Fixed(1), ..config },
        RngSeed::Fixed(_) => config,
    }
}

fn encode(entries: &[Entry]) -> Vec<u8> {
    let mut run = Vec::new();
    encode_entries(entries, &mut run);
    run
}

fn decode(run: &[u8]) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    decode_entries(&Bytes::copy_from_slice(run), &mut entries).map(|()| entries)
}

fn entry(term: u64, index: u64, payload: Payload) -> Entry {
    Entry { log_id: LogId::new(LeaderId { term, node_id: 7 }, index), payload }
}

fn write(origin: Option<Origin>, time: i64, command: &[u8]) -> Payload {
    Payload::Normal(Write { origin, time, command: Bytes::copy_from_slice(command) })
}

fn membership(lines: BTreeMap<u64, String>) -> Payload {
    let voters: BTreeSet<_> = lines.keys().copied().collect();
    let seats: BTreeMap<_, _> = lines.into_iter().map(|(node, line)| (node, Seat { line })).collect();
    Payload::Membership(Membership::new(vec![voters], seats).unwrap())
}

/// Mostly batches, whose headers follow from each other, broken now and then in any one field.
fn entries() -> impl Strategy<Value = Vec<Entry>> {
    let start = prop_oneof![0..300u64, Just(u64::MAX - 2)];
    let step = (0..20u8, vec(any::<u8>(), 0..6), btree_map(any::<u64>(), "[a-zé=:]{0,9}", 1..3));
    (start, vec(step, 0..12)).prop_map(|(start, steps)| {
        let (mut term, mut index, mut time, mut has_origin) = (1, start, -1, true);
        let mut origin = Origin { node: 7, boot: 1, number: start };
        let next = |(twist, command, lines): (u8, Vec<u8>, _)| {
            (index, origin) = (index.wrapping_add(1), origin.skip(1));
            match twist {
                0 => return entry(term, index, Payload::Blank),
                1 | 2 => return entry(term, index, membership(lines)),
                3 => term += 1,
                4 => index = index.wrapping_add(1),
                5 => time += 1,
                6 => has_origin = !has_origin,
                7 => origin.node += 1,
                8 => origin.boot += 1,
                9 => origin = origin.skip(1),
                _ => {}
            }
            entry(term, index, write(has_origin.then_some(origin), time, &command))
        };
        steps.into_iter().map(next).collect()
    })
}

fn assert_frugal(run: &[u8]) {
    let peak = allocation_counter::measure(|| drop(decode(run))).bytes_max;
    // Serde reserves up to a megabyte for a list, whatever its count says.
    assert!(peak < 2 << 20, "{} bytes took {peak}", run.len());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn runs_round_trip_alone_and_joined(first in entries(), second in entries()) {
        prop_assert_eq!(&decode(&encode(&first)).unwrap(), &first);
        prop_assert_eq!(decode(&[encode(&first), encode(&second)].concat()).unwrap(), [first, second].concat());
    }

    #[test]
    fn a_run_cut_within_an_entry_is_an_error(entries in entries()) {
        let run = encode(&entries);
        let ends: Vec<_> = (0..=entries.len()).map(|count| encode(&entries[..count]).len()).collect();
        for length in 0..run.len() {
            let expected = ends.binary_search(&length).ok().map(|count| entries[..count].to_vec());
            prop_assert_eq!(decode(&run[..length]).ok(), expected);
        }
    }

    #[test]
    fn damage_is_cheap(entries in entries(), place: Index, junk in vec(select(&[0, 1, 3, 16, 251, 252, 253][..]), 1..9)) {
        let mut run = encode(&entries);
        let at = place.index(run.len() + 1);
        run.splice(at..at, junk);
        assert_frugal(&run);
    }
}

#[test]
fn a_seat_that_claims_to_be_huge_reserves_nothing() {
    let mut run = encode(&[entry(1, 1, membership([(7, "x".into())].into()))]);
    let at = run.iter().position(|&byte| byte == b'x').unwrap() - 1;
    run.splice(at..=at, [252, 0, 0, 0, 16]);
    assert!(decode(&run).is_err());
    assert_frugal(&run);
}

#[test]
fn a_run_cannot_start_in_the_middle_of_a_batch() {
    assert_eq!(decode(&[3, 1, b'b']).unwrap_err().kind(), io::ErrorKind::InvalidData);
}

#[test]
fn the_stored_format_is_unchanged() {
    let origin = Origin { node: 7, boot: 4, number: 5 };
    let entries = [
        entry(1, 0, Payload::Blank),
        entry(1, 1, membership([(7, "s".into())].into())),
        entry(1, 2, write(Some(origin), 3, b"a")),
        entry(1, 3, write(Some(origin.skip(1)), 3, b"b")),
    ];
    let records: [&[u8]; 4] =
        [&[0, 1, 7, 0], &[1, 1, 7, 1, 1, 1, 7, 1, 7, 1, b's'], &[2, 1, 7, 2, 1, 7, 4, 5, 6, 1, b'a'], &[3, 1, b'b']];
    assert_eq!(encode(&entries), records.concat());
}

#[test]
fn commands_share_the_memory_of_their_run() {
    let (run, mut entries) = (Bytes::from(encode(&[entry(1, 1, write(None, 0, b"command"))])), Vec::new());
    decode_entries(&run, &mut entries).unwrap();
    let Payload::Normal(write) = &entries[0].payload else { panic!("it was a write") };
    assert!(run.as_ptr_range().contains(&write.command.as_ptr()));
}
