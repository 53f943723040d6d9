//! Watches set on one member, and fired by writes to another.

use zookeeper_client::EventType::{self, NodeChildrenChanged, NodeCreated, NodeDataChanged, NodeDeleted};
use zookeeper_client::{AddWatchMode, WatchedEvent};
use zookery_harness::request::{create, delete, get, get_and_watch, set, sync};
use zookery_harness::{Client, eventually, in_time};
use zookery_wire::{ErrorCode, EventKind, Read, Request, SetWatches};

use crate::setup::{PERSISTENT, steady_ensemble, stock_client};

async fn expect(event: impl Future<Output = WatchedEvent>, kind: EventType, path: &str) -> i64 {
    let event = in_time("a watch event", event).await;
    assert_eq!((event.event_type, event.path.as_str()), (kind, path));
    event.zxid
}

/// The events that come before the reply to a request.
async fn events_before(client: &mut Client, request: Request<'_>) -> Vec<(i32, String)> {
    client.sender.send(&[request]).await.unwrap();
    let mut events = Vec::new();
    loop {
        match client.receiver.reply().await.unwrap() {
            reply if reply.xid == client.sender.xid => break assert_eq!(reply.err, 0),
            notification => events.push(notification.event()),
        }
    }
    events
}

fn event(kind: EventKind, path: &str) -> (i32, String) {
    (kind as i32, path.into())
}

#[tokio::test]
async fn one_shot_watches_fire_with_the_zxid_of_the_change() {
    let ensemble = steady_ensemble(&[]).await;
    let (watcher, writer) = (stock_client(&ensemble[1]).await, stock_client(&ensemble[2]).await);
    let (_, on_creation) = watcher.check_and_watch_stat("/a").await.unwrap();
    let (created, _) = writer.create("/a", b"", &PERSISTENT).await.unwrap();
    assert_eq!(expect(on_creation.changed(), NodeCreated, "/a").await, created.czxid);

    let (_, _, on_data) = watcher.get_and_watch_data("/a").await.unwrap();
    let (_, on_children) = watcher.list_and_watch_children("/a").await.unwrap();
    let (child, _) = writer.create("/a/b", b"", &PERSISTENT).await.unwrap();
    let changed = writer.set_data("/a", b"new", None).await.unwrap();
    assert_eq!(expect(on_children.changed(), NodeChildrenChanged, "/a").await, child.czxid);
    assert_eq!(expect(on_data.changed(), NodeDataChanged, "/a").await, changed.mzxid);

    let (_, on_children) = watcher.list_and_watch_children("/a/b").await.unwrap();
    writer.delete("/a/b", None).await.unwrap();
    expect(on_children.changed(), NodeDeleted, "/a/b").await;
}

#[tokio::test]
async fn persistent_and_recursive_watches_keep_firing() {
    let ensemble = steady_ensemble(&[]).await;
    let (first, second) = (stock_client(&ensemble[0]).await, stock_client(&ensemble[1]).await);
    let mut persistent = first.watch("/a", AddWatchMode::Persistent).await.unwrap();
    let mut recursive = second.watch("/a", AddWatchMode::PersistentRecursive).await.unwrap();
    let writes =
        [create("/a", b""), create("/ab", b""), create("/a/b", b""), set("/a/b", b""), delete("/a/b"), delete("/a")];
    ensemble[2].client().await.pipeline(&writes).await;

    for kind in [NodeCreated, NodeChildrenChanged, NodeChildrenChanged, NodeDeleted] {
        expect(persistent.changed(), kind, "/a").await;
    }
    for (kind, path) in [
        (NodeCreated, "/a"),
        (NodeCreated, "/a/b"),
        (NodeDataChanged, "/a/b"),
        (NodeDeleted, "/a/b"),
        (NodeDeleted, "/a"),
    ] {
        expect(recursive.changed(), kind, path).await;
    }
    assert_eq!(ensemble[1].gauge("watch_count").await, Some(1));
    drop(recursive);
    eventually("the watch to be removed", async || ensemble[1].gauge("watch_count").await == Some(0)).await;
}

#[tokio::test]
async fn an_event_comes_once_after_the_watch_is_set_and_before_the_change_shows() {
    let ensemble = steady_ensemble(&[]).await;
    let mut client = ensemble[ensemble.follower().await].client().await;
    client.call(create("/a", b"")).await.ok();
    client.sender.send(&[get_and_watch("/a"), set("/a", b"1"), get("/a"), set("/a", b"2"), sync()]).await.unwrap();
    for xid in [2, -1, 3, 4, 5, 6] {
        assert_eq!(client.receiver.reply().await.unwrap().xid, xid);
    }

    const DATA_WATCH: i32 = 2;
    let check = Request::Read(Read::CheckWatches { path: "/a".into(), kind: DATA_WATCH });
    let remove = Request::Read(Read::RemoveWatches { path: "/a".into(), kind: DATA_WATCH });
    let replies = client.pipeline(&[check.clone(), get_and_watch("/a"), check, remove.clone(), remove]).await;
    let none = ErrorCode::NoWatcher as i32;
    assert_eq!(replies.iter().map(|reply| reply.err).collect::<Vec<_>>(), [none, 0, 0, 0, none]);
    assert_eq!(events_before(&mut client, set("/a", b"3")).await, []);
}

#[tokio::test]
async fn set_watches_reports_what_was_missed_and_arms_the_rest() {
    use EventKind::{ChildrenChanged, Created, DataChanged, Deleted};
    let ensemble = steady_ensemble(&[]).await;
    let mut old = ensemble[0].client().await;
    let seen = old.pipeline(&["/changed", "/deleted", "/parent", "/same"].map(|path| create(path, b""))).await[3].zxid;
    old.pipeline(&[set("/changed", b""), delete("/deleted"), create("/parent/x", b""), create("/new", b"")]).await;

    let mut client = Client::resume(ensemble[1].address(), &old.granted).await.unwrap();
    let watches = SetWatches {
        relative_zxid: seen,
        data: vec!["/changed".into(), "/deleted".into(), "/same".into()],
        exist: vec!["/new".into(), "/later".into()],
        child: vec!["/parent".into()],
        persistent: vec![],
        recursive: vec!["/parent".into()],
    };
    assert_eq!(
        events_before(&mut client, Request::Read(Read::SetWatches(watches.into()))).await,
        [
            event(DataChanged, "/changed"),
            event(Deleted, "/deleted"),
            event(Created, "/new"),
            event(ChildrenChanged, "/parent")
        ]
    );
    let writes = [set("/changed", b""), set("/same", b""), create("/later", b""), delete("/parent/x")];
    ensemble[2].client().await.pipeline(&writes).await;
    assert_eq!(
        events_before(&mut client, sync()).await,
        [event(DataChanged, "/same"), event(Created, "/later"), event(Deleted, "/parent/x")]
    );
}
