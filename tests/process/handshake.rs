//! The first frame, as clients of every age send it.

use zookery_harness::request::PING;
use zookery_harness::{Client, eventually, new_session};
use zookery_wire::{ConnectReply, ConnectRequest, Encode, ErrorCode, Request, frame, xid};

use crate::setup::standalone;

#[tokio::test]
async fn the_reply_has_the_read_only_byte_only_if_the_request_had() {
    let server = standalone(&[]).await;
    for (read_only, length) in [(None, 36), (Some(false), 37), (Some(true), 37)] {
        let mut client = Client::connect(server.address()).await.unwrap();
        client.sender.frame(ConnectRequest { read_only, ..new_session() }).await.unwrap();
        let reply = client.receiver.frame().await.unwrap();
        assert_eq!(reply.len(), length);
        assert_eq!(ConnectReply::decode(&reply).unwrap().read_only, read_only.map(|_| false));
    }
}

#[tokio::test]
async fn any_protocol_version_a_null_password_and_an_early_request_are_accepted() {
    let server = standalone(&[]).await;
    let mut bytes = Vec::new();
    frame(&mut bytes, |out| (77, 0i64, 600_000, 0i64, -1).encode(out));
    PING.encode_frame(5, &mut bytes);
    let mut sessions = Vec::new();
    for piece_length in [1, bytes.len()] {
        let mut client = Client::connect(server.address()).await.unwrap();
        for piece in bytes.chunks(piece_length) {
            client.sender.bytes(piece).await.unwrap();
        }
        sessions.push(ConnectReply::decode(&client.receiver.frame().await.unwrap()).unwrap());
        assert_eq!(client.receiver.reply().await.unwrap().xid, xid::PING);
    }
    assert!(sessions[0].session != sessions[1].session && sessions[0].password != sessions[1].password);
}

#[tokio::test]
async fn the_timeout_is_clamped_to_2_and_20_ticks_on_each_resume() {
    let server = standalone(&[("tickTime", "30000"), ("minSessionTimeout", "-1"), ("maxSessionTimeout", "-1")]).await;
    let session = server.client().await.granted;
    for (timeout_ms, granted) in [(-5, 60_000), (0, 60_000), (123_456, 123_456), (i32::MAX, 600_000)] {
        let new = Client::handshake(server.address(), &ConnectRequest { timeout_ms, ..new_session() }).await.unwrap();
        let resumed = Client::resume(server.address(), &ConnectReply { timeout_ms, ..session }).await.unwrap();
        assert_eq!((new.granted.timeout_ms, resumed.granted.timeout_ms), (granted, granted));
    }
}

#[tokio::test]
async fn a_client_from_the_future_is_closed_and_an_unknown_session_is_expired() {
    let server = standalone(&[]).await;
    let zxid = server.client().await.call(PING).await.zxid;
    let having_seen = |last_zxid_seen| ConnectRequest { last_zxid_seen, ..new_session() };
    assert!(Client::handshake(server.address(), &having_seen(zxid + 1000)).await.is_none());
    assert!(Client::handshake(server.address(), &having_seen(zxid)).await.is_some());

    for password in [&[0; 16][..], &[1; 3], &[]] {
        let request = ConnectRequest { session: 0x1234_5678, password, ..new_session() };
        let mut client = Client::handshake(server.address(), &request).await.unwrap();
        assert_eq!((client.granted.session, client.granted.timeout_ms, client.granted.password), (0, 0, [0; 16]));
        assert_eq!(client.receiver.rest().await, []);
    }
}

#[tokio::test]
async fn an_unknown_auth_scheme_fails_and_closes() {
    let server = standalone(&[]).await;
    let mut client = server.client().await;
    let accepted = client.call(Request::Auth { scheme: "digest".into(), credential: b"no colon" }).await;
    assert_eq!((accepted.xid, accepted.zxid, accepted.err), (1, 0, 0), "the xid is echoed, whether or not it is -4");
    let refused = client.call(Request::Auth { scheme: "magic".into(), credential: b"" }).await;
    assert_eq!((refused.xid, refused.err), (2, ErrorCode::AuthFailed as i32));
    assert_eq!(client.receiver.rest().await, []);
}

#[tokio::test]
async fn connections_past_max_client_cnxns_are_closed_until_one_leaves() {
    let server = standalone(&[("maxClientCnxns", "2")]).await;
    let (first, _second) = (server.client().await, server.client().await);
    assert!(Client::open(server.address()).await.is_none());
    server.logs("maxClientCnxns").await;
    drop(first);
    eventually("room", async || Client::open(server.address()).await.is_some()).await;
}
