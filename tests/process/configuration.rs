//! Configuration as people have it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use zookery_harness::request::{create, get, set};
use zookery_harness::{Ensemble, Member};

use crate::setup::{BINARY, assert_mentions};

#[tokio::test]
async fn a_file_saved_on_windows_works_and_its_idle_keys_are_listed_once() {
    let mut server = Member::standalone(BINARY);
    let port = server.client_port.number;
    server.write_config(&format!(
        "\u{feff}# Saved by Notepad\r\ndataDir : da\\\r\n  ta  \r\nclientPort {port}\r\nclientPortAddress=127.0.0.1\r\n\
         maxSessionTimeout=600000\r\nautopurge.purgeInterval=1\r\nssl.keyStore.password=hunter2\r\n"
    ));
    server.start();
    server.client().await.call(set("/", b"")).await.ok();
    assert!(!server.files("log-").is_empty());
    let log = server.log();
    assert_eq!(log.matches("autopurge.purgeInterval").count(), 1);
    assert_mentions(&log, &["ssl.keyStore.password"]);
    assert!(!log.contains("hunter2"));
}

#[tokio::test]
async fn ids_0_and_300_work_from_read_only_config_folders() {
    let mut ensemble = Ensemble::with_ids(BINARY, [0, 128, 300]);
    let folders: Vec<_> = ensemble.iter().map(|member| member.config_file().with_file_name("")).collect();
    let set_mode = |mode| folders.iter().for_each(|it| fs::set_permissions(it, Permissions::from_mode(mode)).unwrap());
    // Root may write there all the same, so also see that nothing did.
    let changed_at = || -> Vec<_> {
        let paths = folders.iter().flat_map(|folder| [folder.clone(), folder.join("zoo.cfg")]);
        paths.map(|path| path.metadata().unwrap().modified().unwrap()).collect()
    };
    set_mode(0o555);
    let before = changed_at();
    ensemble.start().await;
    for member in ensemble.iter() {
        member.client().await.call(create(&format!("/{}", member.id), b"")).await.ok();
    }
    ensemble.converged().await;
    let config = ensemble[0].client().await.call(get("/zookeeper/config")).await.data().0;
    assert_mentions(&String::from_utf8(config).unwrap(), &["server.0=", "server.128=", "server.300="]);
    assert_eq!(changed_at(), before);
    set_mode(0o755);
}

#[tokio::test]
async fn other_peoples_files_in_the_data_directories_are_left_alone() {
    let mut server = Member::standalone(BINARY);
    let dirs = [server.data_dir(), server.separate_log_dir()];
    let names = ["lost+found/x", "zookeeper_server.pid", "version-2/currentEpoch", "zookery/log-notes.txt"];
    let foreign: Vec<_> = dirs.iter().flat_map(|dir| names.map(|name| dir.join(name))).collect();
    for file in &foreign {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "theirs").unwrap();
    }
    server.start();
    server.client().await.call(create("/a", b"")).await.ok();
    server.restart();
    server.client().await.call(get("/a")).await.ok();
    foreign.iter().for_each(|file| assert_eq!(fs::read(file).unwrap(), b"theirs"));
    let segments = server.files("log-0");
    assert!(!segments.is_empty() && segments.iter().all(|file| file.starts_with(&dirs[1])), "{segments:?}");
}

#[tokio::test]
async fn jute_maxbuffer_in_hex_comes_from_either_variable() {
    for variable in ["JVMFLAGS", "SERVER_JVMFLAGS"] {
        let mut server = Member::standalone(BINARY);
        server.env.insert(variable.into(), "-Xmx1g -Djute.maxbuffer=0x200000".into());
        server.start();
        let mut client = server.client().await;
        client.call(set("/", &vec![1; 0x1f0000])).await.ok();
        assert_eq!(client.try_call(set("/", &vec![1; 0x200000])).await, None);
        server.logs("jute.maxbuffer is 2097152").await;
    }
}
