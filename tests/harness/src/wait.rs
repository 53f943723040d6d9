//! Waiting on conditions.

use std::time::Duration;

/// Only a broken test waits this long, so it can be generous to a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The result of `work`. `what` completes "gave up waiting for".
pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls until `probe` finds something.
pub async fn eventually_some<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    };
    in_time(what, polling).await
}

/// Polls until `condition` holds.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually_some(what, async || condition().await.then_some(())).await;
}
