//! Starts a whole member: the replica, and the client port in front of it.

use std::future::ready;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tracing::{info, warn};
use zookery_config::Address;
use zookery_frontend::Frontend;
use zookery_peer::{Link, Network};
use zookery_replica::Replica;

pub use zookery_config::{Config, Environment};
pub use zookery_frontend::VERSION;
pub use zookery_replica::Machinery;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot listen for clients on {address}: {error}\n\
         help: stop whatever has that port, or change clientPort or clientPortAddress in {file}"
    )]
    Listen { address: Address, file: String, error: io::Error },

    #[error(transparent)]
    Replica(#[from] zookery_replica::Error),
}

pub struct Member {
    config: Arc<Config>,
    network: Arc<dyn Network>,
    replica: Replica,
}

impl Member {
    /// Touches nothing until `run`.
    pub fn new(config: Config, machinery: Machinery) -> Result<Member, Error> {
        let config = Arc::new(config);
        Ok(Member { network: machinery.network.clone(), replica: Replica::new(config.clone(), machinery)?, config })
    }

    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    /// Runs until `stop`. Raft runs on the caller's runtime and clients are served on `clients`, so that
    /// with two runtimes no amount of client traffic delays a heartbeat.
    pub async fn run(&self, clients: &Handle, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let frontend = Frontend::new(self.config.clone(), self.replica.clone());
        let observer = frontend.observer();
        let mut stop = std::pin::pin!(stop);
        let mut tasks = JoinSet::new();

        // A socket belongs to the runtime that makes it.
        let (network, config) = (self.network.clone(), self.config.clone());
        let listening = clients.spawn(async move { listen(&*network, &config, &config.client_address).await });
        let links = tokio::select! {
            biased;
            () = &mut stop => return Ok(()),
            links = listening => links.expect("listening does not panic")?,
        };
        let links = stream::select(links, self.links_after_reconfig());
        let serving = tasks.spawn_on(async move { frontend.serve(links).await }, clients);
        let stop = async {
            stop.await;
            // Clients move at once, instead of waiting on a member that is handing over.
            serving.abort();
        };
        Ok(self.replica.run(observer, stop).await?)
    }

    /// Clients that arrive at any new address that a reconfig gives this member.
    fn links_after_reconfig(&self) -> BoxStream<'static, (Link, SocketAddr)> {
        let (network, config, replica) = (self.network.clone(), self.config.clone(), self.replica.clone());
        let mut changes = self.replica.published();
        changes.mark_changed();
        let mut ports = vec![config.client_address.port];
        let addresses = stream::unfold((changes, replica), async |(mut changes, replica)| {
            changes.changed().await.ok()?;
            // Replaying the log passes through addresses that are long out of date.
            replica.sync().await;
            let own = changes.borrow_and_update().servers().into_iter().find(|it| it.id == replica.server_id());
            Some((own.and_then(|own| own.client), (changes, replica)))
        });
        let is_new = move |address: &Address| {
            let is_new = !ports.contains(&address.port);
            ports.extend(is_new.then_some(address.port));
            ready(is_new)
        };
        let addresses =
            addresses.take(if config.reconfig_enabled { usize::MAX } else { 0 }).filter_map(ready).filter(is_new);
        let listeners = addresses.filter_map(move |address| {
            let (network, config) = (network.clone(), config.clone());
            async move { listen(&*network, &config, &address).await.inspect_err(|error| warn!("{error}")).ok() }
        });
        listeners.boxed().flatten_unordered(None).boxed()
    }
}

async fn listen(
    network: &dyn Network,
    config: &Config,
    address: &Address,
) -> Result<BoxStream<'static, (Link, SocketAddr)>, Error> {
    let links = network.listen(&address.to_string()).await.map_err(|error| Error::Listen {
        address: address.clone(),
        file: config.file.as_ref().map_or("a zoo.cfg".into(), |file| file.display().to_string()),
        error,
    })?;
    info!("listening for clients on {address}");
    Ok(links)
}
