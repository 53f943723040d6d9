//! The servers and clients that tests start from.

use std::path::Path;
use std::time::Duration;

use zookeeper_client::{self as zk, Acls, CreateMode, CreateOptions};
use zookery_harness::{Ensemble, Member, in_time};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zookery");
pub const LONG_SESSION: Duration = Duration::from_secs(300);
pub const MIB: u64 = 1 << 20;

pub const PERSISTENT: CreateOptions = open_to_all(CreateMode::Persistent);
pub const EPHEMERAL: CreateOptions = open_to_all(CreateMode::Ephemeral);
pub const CONTAINER: CreateOptions = open_to_all(CreateMode::Container);

pub const fn open_to_all(mode: CreateMode) -> CreateOptions<'static> {
    mode.with_acls(Acls::anyone_all())
}

pub async fn standalone(settings: &[(&str, &str)]) -> Member {
    let mut server = Member::standalone(BINARY);
    settings.iter().for_each(|(key, value)| server.set(key, value));
    server.start();
    server.serving().await;
    server
}

/// Three members that keep their leader however busy the machine is. Not for tests that need an election.
pub async fn steady_ensemble(settings: &[(&str, &str)]) -> Ensemble {
    Ensemble::launch(BINARY, 3, &[&[("leaderTimeout", "20000")], settings].concat()).await
}

/// A client that we did not write, tied to one member.
pub async fn stock_client(member: &Member) -> zk::Client {
    connect(zk::Client::connector().with_session_timeout(LONG_SESSION), member).await
}

pub async fn connect(connector: zk::Connector, member: &Member) -> zk::Client {
    in_time("a stock client to connect", connector.connect(&member.address().to_string())).await.unwrap()
}

/// The zxid of the newest snapshot on disk, or 0.
pub fn snapshot_zxid(member: &Member) -> i64 {
    let zxid = |file: &Path| file.file_name()?.to_str()?.split('-').nth(1)?.parse().ok();
    member.files("snapshot-").iter().filter_map(|file| zxid(file)).max().unwrap_or(0)
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Starts a member that must exit with a failure, and checks what it says.
pub async fn assert_refused(member: &mut Member, parts: &[&str]) {
    let earlier = member.log().len();
    member.start();
    assert_eq!(member.process().exited().await.code(), Some(1));
    let log = member.log();
    let (_, error) = log[earlier..].split_once("error: ").expect("an error message");
    assert_mentions(error, parts);
}
