//! Steps and checks that many of these tests share.

mod admin;
mod mesh;
mod traffic;

use zookery_harness::request::{create, create_with, exists, get, sync};
use zookery_harness::{Client, Ensemble, Member, eventually, eventually_some, new_session};
use zookery_wire::{ConnectRequest, ErrorCode, flags};

pub use admin::{CONFIG, RECONFIG, admin, incremental, whole};
pub use mesh::Mesh;
pub use traffic::Traffic;

pub const BINARY: &str = env!("CARGO_BIN_EXE_zookery");

/// For tests that forbid an election, so that a busy machine does not cause one.
pub const STEADY: (&str, &str) = ("leaderTimeout", "3000");
/// A few large writes bring a snapshot and a purge.
pub const SMALL_LOG: (&str, &str) = ("snapshotLogBytes", "65536");

pub async fn launch(size: u64, settings: &[(&str, &str)]) -> Ensemble {
    Ensemble::launch(BINARY, size, settings).await
}

/// The two other indexes of an ensemble of three.
pub fn others(index: usize) -> [usize; 2] {
    [(index + 1) % 3, (index + 2) % 3]
}

/// The latest term in which any member has known a leader. Every election raises it.
pub fn term(ensemble: &Ensemble) -> u64 {
    let logs: String = ensemble.iter().map(Member::log).collect();
    logs.lines().filter_map(|line| line.split_once(", in term ")?.1.parse().ok()).max().expect("there was a leader")
}

/// Creates a node that holds its own path. Like any client, it tries again if it loses its connection.
pub async fn put(member: &Member, path: &str) {
    let mut is_retry = false;
    eventually(&format!("{path} to be created"), async || {
        let reply = member.client().await.try_call(create(path, path.as_bytes())).await;
        if let Some(reply) = reply.as_ref().filter(|reply| !is_retry || reply.err != ErrorCode::NodeExists as i32) {
            reply.ok();
        }
        is_retry = true;
        reply.is_some()
    })
    .await;
}

/// Checks a node that `put` made.
pub async fn assert_holds(member: &Member, path: &str) {
    let reply = eventually_some("a read", async || member.client().await.try_call(get(path)).await).await;
    assert_eq!(reply.data().0, path.as_bytes(), "on server {}", member.id);
}

/// Whether the node exists, as of now on any member.
pub async fn is_present(client: &mut Client, path: &str) -> bool {
    client.call(sync()).await.ok();
    let reply = client.call(exists(path)).await;
    assert!([0, ErrorCode::NoNode as i32].contains(&reply.err), "{reply:?}");
    reply.err == 0
}

pub async fn until_gone(client: &mut Client, path: &str) {
    eventually(&format!("{path} to go"), async || !is_present(client, path).await).await;
}

/// A session that owns the ephemeral `path`. On a busy machine a short one can end at once, so it tries again.
pub async fn owner_of(member: &Member, path: &str, timeout_ms: i32) -> Client {
    eventually_some(&format!("a session to own {path}"), async || {
        let mut client = Client::handshake(member.address(), &ConnectRequest { timeout_ms, ..new_session() }).await?;
        assert_eq!(client.granted.timeout_ms, timeout_ms);
        let reply = client.try_call(create_with(path, b"", flags::EPHEMERAL)).await?;
        (reply.err == 0).then_some(client)
    })
    .await
}

/// Waits until the member's config node has exactly these participants.
pub async fn until_voters(member: &Member, ids: &[u64]) {
    eventually(&format!("server {} to list the voters {ids:?}", member.id), async || {
        let conf = member.word("conf").await.unwrap_or_default();
        let lines = conf.lines().filter(|line| line.contains(":participant"));
        lines.filter_map(|line| line.strip_prefix("server.")?.split_once('=')?.0.parse::<u64>().ok()).eq(ids.to_vec())
    })
    .await;
}

pub async fn until_mode(member: &Member, mode: Option<&str>) {
    eventually(&format!("server {} to be in mode {mode:?}", member.id), async || {
        member.mode().await.as_deref() == mode
    })
    .await;
}

/// Starts a member that must give up, and returns what that run printed.
pub async fn refusal(member: &mut Member) -> String {
    let earlier = member.log().len();
    member.start();
    let status = eventually_some("the member to give up", async || {
        assert_eq!(member.mode().await, None, "server {} serves", member.id);
        member.process().status()
    });
    assert_eq!(status.await.code(), Some(1));
    member.log().split_off(earlier)
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub fn server_line(member: &Member) -> String {
    format!("server.{}={}", member.id, member.server_spec())
}

/// What follows `server.N=` for an observer.
pub fn observer_spec(member: &Member) -> String {
    member.server_spec().replace(';', ":observer;")
}

/// Rewrites the server lines of the member at `index`, so that it lists the first `count` members.
pub fn list_first(ensemble: &Ensemble, index: usize, count: usize) {
    for (position, listed) in ensemble.iter().enumerate() {
        let key = format!("server.{}", listed.id);
        match position < count {
            true => ensemble[index].set(&key, listed.server_spec()),
            false => ensemble[index].unset(&key),
        }
    }
}

/// Starts these members, and waits until they all serve.
pub async fn start_all(members: &mut [Member]) {
    members.iter_mut().for_each(Member::start);
    for member in members {
        member.serving().await;
    }
}
