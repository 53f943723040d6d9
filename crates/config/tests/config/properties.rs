//! Seeded properties: no input panics a parser, and a server survives being written down.

use std::net::Ipv6Addr;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use zookery_config::{Address, Server};

use crate::site::{Site, THREE};

fn address() -> impl Strategy<Value = Address> {
    let host = prop_oneof!["[a-zA-Z0-9._-]{1,30}", any::<u128>().prop_map(|bits| Ipv6Addr::from(bits).to_string())];
    (host, 1..=u16::MAX).prop_map(|(host, port)| Address { host, port })
}

fn server() -> impl Strategy<Value = Server> {
    (any::<u64>(), address(), any::<u16>(), any::<bool>(), proptest::option::of(address()))
        .prop_map(|(id, peer, election_port, observer, client)| Server { id, peer, election_port, observer, client })
}

/// Pieces of the syntax in any order get further into a parser than random characters do.
fn jumble() -> impl Strategy<Value = String> {
    const PIECES: &str = "server.,1,0x,-,9223372036854775807,=,:,;,|,[,],::1,%,a, ,\n,\r,\\,\\u,#,',é,\0,observer,\
                          \ntickTime=,\njute.maxbuffer=,\nclientPortAddress=,-Dzookeeper.maxCnxns=";
    let piece = prop_oneof![9 => select(PIECES.split(',').map(str::to_owned).collect::<Vec<_>>()), 1 => ".{1,3}"];
    proptest::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(2181), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_server_round_trips(server in server()) {
        prop_assert_eq!(server.to_string().parse(), Ok(server));
    }

    #[test]
    fn a_damaged_line_is_refused_or_round_trips(server in server(), at: prop::sample::Index, junk in jumble()) {
        let mut line = server.to_string();
        line.insert_str(at.index(line.len() + 1), &junk);
        if let Ok(parsed) = line.parse::<Server>() {
            prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
        }
    }

    #[test]
    fn any_file_loads_or_gets_a_cure(text in jumble(), bytes: Vec<u8>, flags in jumble()) {
        let site = Site::new("").with_id("1");
        site.write("zoo.cfg", [site.fill(THREE).as_bytes(), text.as_bytes(), b"\n", &bytes].concat());
        if let Err(error) = site.try_load(&[("JVMFLAGS", &flags)]) {
            let message = error.to_string();
            prop_assert!(message.lines().count() == 2 && message.contains("\nhelp: "), "{}", message);
        }
    }
}
