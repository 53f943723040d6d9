//! Znodes on an ensemble, through a stock client.

use std::time::Duration;

use zookeeper_client::{CreateMode, Error, MultiReadResult, MultiWriteError, MultiWriteResult};
use zookery_harness::eventually;

use crate::setup::{CONTAINER, EPHEMERAL, PERSISTENT, open_to_all, steady_ensemble, stock_client};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn all_seven_modes_are_created_and_seen_on_other_members() {
    let ensemble = steady_ensemble(&[]).await;
    let (writer, reader) = (stock_client(&ensemble[1]).await, stock_client(&ensemble[2]).await);
    writer.create("/p", b"", &PERSISTENT).await.unwrap();
    let session = writer.session_id().0;
    let modes = [
        ("/p/plain", PERSISTENT, "", 0),
        ("/p/seq-", open_to_all(CreateMode::PersistentSequential), "0000000001", 0),
        ("/p/eph", EPHEMERAL, "", session),
        ("/p/eph-", open_to_all(CreateMode::EphemeralSequential), "0000000003", session),
        ("/p/container", CONTAINER, "", 0),
        ("/p/ttl", PERSISTENT.with_ttl(HOUR), "", 0),
        ("/p/ttl-", open_to_all(CreateMode::PersistentSequential).with_ttl(HOUR), "0000000006", 0),
    ];
    for (prefix, options, suffix, owner) in modes {
        let (stat, _) = writer.create(prefix, b"value", &options).await.unwrap();
        assert_eq!((stat.ephemeral_owner, stat.data_length, stat.version), (owner, 5, 0), "{prefix}");
        reader.sync("/").await.unwrap();
        assert_eq!(reader.get_data(&format!("{prefix}{suffix}")).await.unwrap(), (b"value".into(), stat));
    }
    assert_eq!(reader.count_descendants_number("/p").await.unwrap(), 7);
    let mut ephemerals = writer.list_ephemerals("/p").await.unwrap();
    ephemerals.sort();
    assert_eq!(ephemerals, ["/p/eph", "/p/eph-0000000003"]);
    assert!(reader.list_ephemerals("/").await.unwrap().is_empty());
    assert_eq!(writer.create("/p/eph/x", b"", &PERSISTENT).await.unwrap_err(), Error::NoChildrenForEphemerals);
}

#[tokio::test]
async fn stats_and_versions_follow_each_write() {
    let ensemble = steady_ensemble(&[]).await;
    let client = stock_client(&ensemble[ensemble.follower().await]).await;
    let (created, _) = client.create("/a", b"1", &PERSISTENT).await.unwrap();
    assert_eq!((created.mzxid, created.pzxid, created.mtime), (created.czxid, created.czxid, created.ctime));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    assert!((now - HOUR.as_millis() as i64..=now).contains(&created.ctime));

    let changed = client.set_data("/a", b"22", Some(0)).await.unwrap();
    assert_eq!((changed.version, changed.data_length, changed.czxid), (1, 2, created.czxid));
    let (child, _) = client.create("/a/b", b"", &PERSISTENT).await.unwrap();
    let (names, parent) = client.get_children("/a").await.unwrap();
    assert_eq!(names, ["b"]);
    assert_eq!((parent.cversion, parent.num_children, parent.pzxid, parent.mzxid), (1, 1, child.czxid, changed.mzxid));

    assert_eq!(client.set_data("/a", b"", Some(0)).await, Err(Error::BadVersion));
    assert_eq!(client.delete("/a", Some(0)).await, Err(Error::BadVersion));
    assert_eq!(client.delete("/a", Some(1)).await, Err(Error::NotEmpty));
    assert_eq!(client.create("/a", b"", &PERSISTENT).await.unwrap_err(), Error::NodeExists);
    assert_eq!(client.create("/x/y", b"", &PERSISTENT).await.unwrap_err(), Error::NoNode);

    client.delete("/a/b", Some(0)).await.unwrap();
    assert_eq!(client.check_stat("/a/b").await, Ok(None));
    assert_eq!(client.check_stat("/a").await.unwrap().unwrap().cversion, 2);
    let (_, sequence) = client.create("/a/", b"", &open_to_all(CreateMode::PersistentSequential)).await.unwrap();
    assert_eq!(sequence.into_i64(), 1, "deletes do not move the sequence");
}

#[tokio::test]
async fn a_multi_happens_whole_or_not_at_all() {
    let ensemble = steady_ensemble(&[]).await;
    let client = stock_client(&ensemble[ensemble.follower().await]).await;
    let mut multi = client.new_multi_writer();
    multi.add_create("/m", b"1", &PERSISTENT).unwrap();
    multi.add_create("/m/gone", b"", &CONTAINER).unwrap();
    multi.add_set_data("/m", b"2", Some(0)).unwrap();
    multi.add_check_version("/m", 1).unwrap();
    multi.add_delete("/m/gone", None).unwrap();
    let results = multi.commit().await.unwrap();
    use MultiWriteResult::{Check, Create, Delete, SetData};
    let [Create { stat: first, .. }, Create { path, .. }, SetData { stat: last }, Check, Delete] = &results[..] else {
        panic!("{results:?}");
    };
    assert_eq!((path.as_str(), last.mzxid, last.version), ("/m/gone", first.czxid, 1));

    let before = client.get_data("/m").await.unwrap();
    multi.add_set_data("/m", b"3", None).unwrap();
    multi.add_create("/m/never", b"", &EPHEMERAL).unwrap();
    multi.add_check_version("/m", 1).unwrap();
    multi.add_delete("/m/never", None).unwrap();
    assert_eq!(multi.commit().await, Err(MultiWriteError::OperationFailed { index: 2, source: Error::BadVersion }));

    let mut reads = client.new_multi_reader();
    reads.add_get_data("/m").unwrap();
    reads.add_get_data("/m/never").unwrap();
    reads.add_get_children("/m").unwrap();
    let results = reads.commit().await.unwrap();
    use MultiReadResult::{Children, Data};
    let [Data { data, stat }, MultiReadResult::Error { err: Error::NoNode }, Children { children }] = &results[..]
    else {
        panic!("{results:?}");
    };
    assert_eq!((data, stat, children.len()), (&before.0, &before.1, 0));
}

#[tokio::test]
async fn emptied_containers_and_lapsed_ttl_nodes_are_reaped() {
    let ensemble = steady_ensemble(&[("znode.container.checkIntervalMs", "100")]).await;
    let client = stock_client(&ensemble[ensemble.follower().await]).await;
    let brief = PERSISTENT.with_ttl(Duration::from_millis(50));
    let mut multi = client.new_multi_writer();
    multi.add_create("/unused", b"", &CONTAINER).unwrap();
    multi.add_create("/lasting", b"", &PERSISTENT.with_ttl(HOUR)).unwrap();
    multi.add_create("/brief", b"", &brief).unwrap();
    for (parent, options) in [("/container", &CONTAINER), ("/ttl", &brief)] {
        multi.add_create(parent, b"", options).unwrap();
        multi.add_create(&format!("{parent}/child"), b"", &PERSISTENT).unwrap();
    }
    multi.commit().await.unwrap();
    let top = async || {
        let mut names = client.list_children("/").await.unwrap();
        names.sort();
        names
    };
    eventually("the TTL node to go", async || client.check_stat("/brief").await == Ok(None)).await;
    assert_eq!(top().await, ["container", "lasting", "ttl", "unused", "zookeeper"]);

    client.delete("/container/child", None).await.unwrap();
    client.delete("/ttl/child", None).await.unwrap();
    eventually("the parents to go", async || top().await == ["lasting", "unused", "zookeeper"]).await;
}

#[tokio::test]
async fn the_config_node_lists_the_members_as_curator_reads_them() {
    let ensemble = steady_ensemble(&[]).await;
    let line = |member: &zookery_harness::Member| {
        format!("server.{}={}\n", member.id, member.server_spec().replace(';', ":participant;"))
    };
    let servers: String = ensemble.iter().map(line).collect();
    for member in ensemble.iter() {
        let client = stock_client(member).await;
        let (text, stat) = client.get_config().await.unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), format!("{servers}version={:x}", stat.mzxid));
        assert_eq!(stat.version, -1);
        assert_eq!(client.set_data("/zookeeper/config", b"", None).await, Err(Error::NoAuth));
    }
}

#[tokio::test]
async fn a_hard_quota_set_as_zkcli_does_refuses_writes() {
    let ensemble = steady_ensemble(&[("enforceQuota", "true")]).await;
    let client = stock_client(&ensemble[ensemble.follower().await]).await;
    for (path, data) in [
        ("/q", ""),
        ("/zookeeper/quota/q", ""),
        ("/zookeeper/quota/q/zookeeper_limits", "count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2"),
        ("/zookeeper/quota/q/zookeeper_stats", "count=0,bytes=0"),
        ("/q/first", "abc"),
    ] {
        client.create(path, data.as_bytes(), &PERSISTENT).await.unwrap();
    }
    assert_eq!(client.create("/q/second", b"", &PERSISTENT).await.unwrap_err(), Error::QuotaExceeded);
    assert_eq!(client.get_data("/zookeeper/quota/q/zookeeper_stats").await.unwrap().0, b"count=2,bytes=3");
}
