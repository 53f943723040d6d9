//! `zookery bench` runs and reports. How fast is no concern here.

use zookery_harness::request::{children, sync};
use zookery_harness::{Port, Process, command};

use crate::setup::{BINARY, assert_mentions, steady_ensemble};

/// Whether it succeeded, and all that it printed.
async fn bench(servers: &str, arguments: &str) -> (bool, String) {
    let home = tempfile::tempdir().unwrap();
    let mut command = command(BINARY);
    command.args(["bench", "--server", servers, "--connections", "3", "--depth", "4", "--keys", "20", "--warmup", "0"]);
    let mut process = Process::spawn(command.args(arguments.split(' ')), &home.path().join("output"));
    (process.exited().await.success(), process.log())
}

#[tokio::test]
async fn it_reports_throughput_and_percentiles_and_leaves_nothing_behind() {
    let ensemble = steady_ensemble(&[]).await;
    let (succeeded, report) = bench(&ensemble.connect_string(), "mixed --duration 2").await;
    assert!(succeeded, "{report}");
    assert_mentions(&report, &["throughput ", "p50 ", "p99 ", "errors       0\n"]);

    let (succeeded, report) = bench(&ensemble.connect_string(), "fill --json").await;
    assert!(succeeded, "{report}");
    assert_mentions(&report, &["{\"workload\":\"fill\",", "\"count\":20,", "\"errors\":0,"]);
    assert_eq!(ensemble[0].client().await.pipeline(&[sync(), children("/")]).await[1].names(), ["zookeeper"]);
}

#[tokio::test]
async fn it_fails_and_names_a_server_that_is_not_there() {
    let unused = Port::reserve();
    let address = unused.address().to_string();
    let (succeeded, report) = bench(&address, "get --timeout 1").await;
    assert!(!succeeded, "{report}");
    assert_mentions(&report, &["error: ", &address]);
}
