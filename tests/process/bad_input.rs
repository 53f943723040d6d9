//! Bad input costs only its own request or connection.

use std::time::Instant;

use zookery_harness::request::{PING, children, create, exists, get, set};
use zookery_harness::{Client, Ensemble, Member, eventually};
use zookery_wire::{Acl, Encode, ErrorCode, MultiHeader, Read, Request, opcode, perms};

use crate::setup::{BINARY, MIB, standalone, steady_ensemble};

const NULL: i32 = -1;
const MALFORMED: i32 = ErrorCode::MarshallingError as i32;

fn encoded(value: impl Encode) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

/// Sends any bytes as one frame.
async fn send_payload(client: &mut Client, payload: &[u8]) {
    client.sender.bytes(&encoded(payload)).await.unwrap();
}

/// The same on every run.
fn noise(seed: u32, length: usize) -> Vec<u8> {
    let states = std::iter::successors(Some(seed), |state| Some(state.wrapping_mul(1664525).wrapping_add(1013904223)));
    states.skip(3).map(|state| (state >> 24) as u8).take(length).collect()
}

async fn assert_named(server: &Member, client: &Client, what: &str) {
    let sender = format!("{}: ", client.local);
    let is_named = async || server.log().lines().any(|line| line.contains(&sender) && line.contains(what));
    eventually(&format!("the log to say {sender}{what}"), is_named).await;
}

#[tokio::test]
async fn a_wrong_length_or_opcode_closes_only_that_connection() {
    let server = standalone(&[]).await;
    let mut bystander = server.client().await;
    for (length, said) in
        [(-1, "-1 bytes"), (i32::MAX, "2147483647 bytes"), (1 << 20, "jute.maxbuffer"), (0, "no header")]
    {
        let mut client = server.client().await;
        client.sender.bytes(&encoded(length)).await.unwrap();
        assert_eq!(client.receiver.rest().await, []);
        assert_named(&server, &client, said).await;
    }
    for opcode in [0, 999, opcode::CHECK, -10, 20] {
        let mut client = server.client().await;
        let reply = client.call(Request::Unknown { opcode }).await;
        assert_eq!((reply.zxid, reply.err), (-1, ErrorCode::Unimplemented as i32));
        assert_eq!(client.receiver.rest().await, []);
        assert_named(&server, &client, &format!("opcode {opcode}")).await;
    }
    bystander.call(set("/", b"")).await.ok();
}

#[tokio::test]
async fn truncated_bodies_nulls_and_huge_counts_fail_only_that_request() {
    let mut ensemble = steady_ensemble(&[]).await;
    let follower = ensemble.follower().await;
    let mut client = ensemble[follower].client().await;
    let before = ensemble[follower].process().peak_rss();

    let Request::Write(step) = create("/a", b"data") else { unreachable!() };
    for request in [create("/a", b"data"), set("/", b"data"), get("/"), Request::Multi(vec![step])] {
        let mut frame = Vec::new();
        request.encode_frame(7, &mut frame);
        for end in 12..frame.len() {
            send_payload(&mut client, &frame[4..end]).await;
            assert_eq!(client.receiver.reply().await.unwrap().err, MALFORMED, "{request:?} cut at {end}");
        }
    }
    assert_named(&ensemble[follower], &client, "cut short").await;

    let open = vec![Acl::anyone(perms::ALL)];
    for (opcode, body, error) in [
        (opcode::SET_DATA, encoded(("/", i32::MAX)), MALFORMED),
        (opcode::SET_DATA, encoded(("/", -2, -1)), MALFORMED),
        (opcode::CREATE, encoded(("/a", NULL, i32::MAX)), MALFORMED),
        (opcode::SET_WATCHES, encoded((0i64, i32::MAX, "/")), MALFORMED),
        (opcode::CREATE, encoded((NULL, NULL, &open, 0)), MALFORMED),
        (opcode::CREATE, encoded(("", NULL, &open, 0)), ErrorCode::BadArguments as i32),
        (opcode::CREATE, encoded((&b"/\xff"[..], NULL, &open, 0)), ErrorCode::BadArguments as i32),
        (opcode::CREATE, encoded(("/a", NULL, &open, 99)), ErrorCode::BadArguments as i32),
        (opcode::CREATE, encoded(("/a", NULL, NULL, 0)), ErrorCode::InvalidAcl as i32),
        (opcode::SET_ACL, encoded(("/", 1, (31, NULL, NULL), -1)), ErrorCode::InvalidAcl as i32),
        (opcode::DELETE, encoded((NULL, -1)), MALFORMED),
    ] {
        send_payload(&mut client, &[encoded((7, opcode)), body.clone()].concat()).await;
        assert_eq!(client.receiver.reply().await.unwrap().err, error, "opcode {opcode}, {body:?}");
    }

    // This one stops all writes in ZooKeeper.
    let null_acl = (MultiHeader::step(opcode::CREATE), ("/a", NULL, NULL, 0), MultiHeader::END);
    client.sender.frame((7, opcode::MULTI, null_acl)).await.unwrap();
    let failure = (MultiHeader::failure(Some(ErrorCode::InvalidAcl)), MultiHeader::END);
    assert_eq!(client.receiver.reply().await.unwrap().body, encoded(failure));

    client.call(create("/a", b"")).await.ok();
    assert!(ensemble[follower].process().peak_rss() < before + 64 * MIB);
    ensemble.converged().await;
}

#[tokio::test]
async fn whatever_garbled_writes_do_is_replicated_and_replayed() {
    let mut ensemble = Ensemble::launch(BINARY, 3, &[]).await;
    let mut client = ensemble[1].client().await;
    let steps = [create("/a", b"data"), set("/a", b"more"), create("/a/b", b"")].map(|request| match request {
        Request::Write(step) => step,
        _ => unreachable!(),
    });
    let mut count = 0;
    for request in [Request::Multi(steps.to_vec()), create("/other", b"data"), set("/a", b"data")] {
        let mut frame = Vec::new();
        request.encode_frame(7, &mut frame);
        for (position, byte) in (12..frame.len()).flat_map(|at| [0, 1, b'/', b'x', 0x7f, 0xff].map(|byte| (at, byte))) {
            let mut garbled = frame.clone();
            garbled[position] = byte;
            client.sender.bytes(&garbled).await.unwrap();
            count += 1;
        }
    }
    for _ in 0..count {
        assert_eq!(client.receiver.reply().await.unwrap().xid, 7);
    }
    let names = client.call(children("/")).await.names();
    assert!(names.len() > 3, "{names:?}");
    let before = ensemble.converged().await;
    ensemble.kill();
    ensemble.start().await;
    assert_eq!(ensemble.converged().await.split(' ').nth(1), before.split(' ').nth(1));
}

#[tokio::test]
async fn junk_on_any_port_is_turned_away_and_logged_without_flooding() {
    const JUNK_CONNECTIONS: u32 = 200;
    let mut ensemble = steady_ensemble(&[]).await;
    let leader = &ensemble[ensemble.leader().await];
    let mut bystander = leader.client().await;
    let (earlier, since) = (leader.log().lines().count(), Instant::now());
    for address in [leader.address(), leader.peer_port.address()] {
        let mut browser = Client::connect(address).await.unwrap();
        browser.sender.bytes(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        browser.receiver.rest().await;
        assert_named(leader, &browser, "").await;
        for seed in 0..JUNK_CONNECTIONS {
            let mut client = Client::connect(address).await.unwrap();
            client.sender.bytes(&noise(seed, 2000)).await.ok();
            client.receiver.rest().await;
        }
    }
    let mut impostor = Client::connect(leader.peer_port.address()).await.unwrap();
    impostor.sender.bytes(&[&b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[..], &noise(1, 100_000)].concat()).await.ok();
    impostor.receiver.rest().await;

    // Each of the two kinds of line gets 20 in 10 seconds, and a note that there were more.
    let allowed = 2 * 21 * (1 + since.elapsed().as_secs() as usize / 10);
    assert!(leader.log().lines().count() - earlier <= allowed + 2);
    bystander.call(set("/", b"")).await.ok();
    ensemble.converged().await;
}

#[tokio::test]
async fn connections_that_never_finish_a_handshake_are_closed() {
    let mut ensemble = steady_ensemble(&[]).await;
    let before = ensemble[0].process().peak_rss();
    let mut stalled = Vec::new();
    for address in [ensemble[0].address(), ensemble[0].peer_port.address()] {
        for opening in [&b""[..], &[0, 0], &[0, 0, 0, 45, 0, 0]].repeat(30) {
            let mut client = Client::connect(address).await.unwrap();
            client.sender.bytes(opening).await.unwrap();
            stalled.push(client);
        }
    }
    let mut bystander = ensemble[0].client().await;
    bystander.call(set("/", b"")).await.ok();
    for client in &mut stalled {
        assert_eq!(client.receiver.rest().await, []);
    }
    ensemble[0].logs("handshake did not finish").await;
    bystander.call(set("/", b"")).await.ok();
    assert!(ensemble[0].process().peak_rss() < before + 64 * MIB);
}

#[tokio::test]
async fn a_length_that_is_only_claimed_takes_no_memory() {
    let mut server = standalone(&[("jute.maxbuffer", "0x8000000")]).await;
    let before = server.process().peak_rss();
    let mut claimants = Vec::new();
    for _ in 0..20 {
        let mut client = server.client().await;
        client.sender.bytes(&encoded((0x7000000, 1, opcode::SET_DATA))).await.unwrap();
        claimants.push(client);
    }
    server.client().await.call(set("/", b"")).await.ok();
    assert!(server.process().peak_rss() < before + 64 * MIB);
}

#[tokio::test]
async fn replies_that_are_never_read_do_not_pile_up() {
    let mut server = standalone(&[]).await;
    let mut bystander = server.client().await;
    // Unlike a value, a list of names cannot be shared between replies.
    bystander.call(create("/wide", b"")).await.ok();
    bystander.call(create(&format!("/wide/{}", "n".repeat(250_000)), b"")).await.ok();
    let before = server.process().peak_rss();

    let mut deaf = Vec::new();
    for first in [exists("/"), set("/", b"reads queue up behind a write")] {
        let mut client = server.client().await;
        // A gigabyte of replies.
        client.sender.send(&[vec![first], vec![children("/wide"); 4000]].concat()).await.unwrap();
        let unread = format!("/{}[0](queued=0,", client.local);
        eventually("it to be read no further", async || server.word("stat").await.unwrap().contains(&unread)).await;
        deaf.push(client);
    }
    bystander.pipeline(&vec![set("/", b""); 100]).await[99].ok();
    assert!(server.process().peak_rss() < before + 128 * MIB);

    // It was only slow, and has lost nothing.
    for xid in 1..=200 {
        assert_eq!(deaf[1].receiver.reply().await.map(|reply| (reply.xid, reply.err)), Some((xid, 0)));
    }
}

#[tokio::test]
async fn a_client_that_never_reads_its_events_is_closed() {
    let server = standalone(&[]).await;
    let (mut deaf, mut writer) = (server.client().await, server.client().await);
    let path = format!("/{}", "n".repeat(1_000_000));
    writer.call(create(&path, b"")).await.ok();
    deaf.call(Request::Read(Read::AddWatch { path: "/".into(), mode: 1 })).await.ok();
    for megabytes in 0.. {
        assert!(megabytes < 160, "its events pile up");
        writer.call(set(&path, b"")).await.ok();
        if server.log().contains("watch events") {
            break;
        }
    }
    assert_named(&server, &deaf, "does not read").await;
    deaf.receiver.rest().await;
    writer.call(PING).await.ok();
}
