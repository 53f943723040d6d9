//! With `reloadMembers`, the server lines are read again while the member runs.
//!
//! Kubernetes stops the members that leave before it restarts those that stay. If these had to restart to
//! learn of the shorter list, each restart would cost the quorum.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tracing::{info, warn};

use crate::Error;
use crate::shared::Shared;

const INTERVAL: Duration = Duration::from_secs(1);

pub async fn follow_file(shared: Arc<Shared>) -> Result<(), Error> {
    let mut last_read = Ok(shared.config.servers.clone());
    loop {
        sleep(INTERVAL).await;
        let config = shared.config.clone();
        let read = tokio::task::spawn_blocking(move || config.reread_servers()).await.map_err(Error::fatal)?;
        let read = read.map_err(|error| error.to_string());
        match &read {
            _ if read == last_read => {}
            Ok(servers) => {
                info!("the file now lists servers {:?}", servers.iter().map(|server| server.id).collect::<Vec<_>>());
                shared.listed.write().clone_from(servers);
                shared.knock.notify_waiters();
            }
            Err(error) => warn!("keeping the earlier server lines: {error}"),
        }
        last_read = read;
    }
}
