//! Where, and for whom, a member listens for its peers.

use std::future::ready;
use std::sync::Arc;

use futures_util::stream::{self, StreamExt};
use tracing::{info, warn};
use zookery_config::{Address, PeerAuth};

use crate::host::Doorman;
use crate::shared::Shared;
use crate::{Error, seats};

/// Refuses to open an unauthenticated port to other machines by accident.
pub async fn check_exposure(shared: &Shared) -> Result<(), Error> {
    let Some(address) = configured_address(shared).filter(|_| matches!(shared.config.peer_auth, PeerAuth::Unset))
    else {
        return Ok(());
    };
    let resolved = tokio::net::lookup_host(&address).await;
    match resolved.is_ok_and(|mut all| all.all(|address| address.ip().is_loopback())) {
        true => Ok(()),
        false => Err(Error::OpenPeerPort(address)),
    }
}

pub async fn serve(shared: Arc<Shared>) -> Result<(), Error> {
    let first = match configured_address(&shared) {
        Some(address) => address,
        None => next_address(&shared, &[]).await,
    };
    let links = listen(&shared, &first).await?;
    let later = stream::unfold((shared.clone(), vec![first]), async |(shared, mut used)| {
        let address = next_address(&shared, &used).await;
        let links = listen(&shared, &address).await.inspect_err(|error| warn!("{error}")).ok();
        used.push(address);
        Some((links, (shared, used)))
    });
    // A name that resolved to loopback at the start may have moved since.
    let is_open = !matches!(shared.config.peer_auth, PeerAuth::Unset);
    let links = stream::select(links, later.filter_map(ready).boxed().flatten_unordered(None))
        .filter(move |(_, from)| ready(is_open || from.ip().to_canonical().is_loopback()));
    zookery_peer::serve(links.boxed(), Doorman(shared.clone()), shared.config.leader_timeout)
        .await
        .map_err(Error::fatal)
}

async fn listen(
    shared: &Shared,
    address: &str,
) -> Result<stream::BoxStream<'static, (zookery_peer::Link, std::net::SocketAddr)>, Error> {
    let links = shared.peer_network.listen(address).await.map_err(|error| Error::Listen {
        address: address.to_owned(),
        server: shared.server_id(),
        file: shared.config.file.as_ref().map_or("zoo.cfg".into(), |file| file.display().to_string()),
        error,
    })?;
    info!("listening for peers on {address}");
    Ok(links)
}

fn configured_address(shared: &Shared) -> Option<String> {
    let own = shared.config.servers.iter().find(|server| Some(server.id) == shared.config.my_id);
    own.filter(|_| !shared.config.standalone).map(|own| to_listen_on(shared, &own.peer))
}

/// Waits until the log seats this member at an address that its file does not give. That happens when a
/// reconfig moves it, and when it is restarted as standalone and has yet to let the last other member go.
async fn next_address(shared: &Shared, used: &[String]) -> String {
    let port_of = |address: &str| address.rsplit_once(':').map(|(_, port)| port.to_owned());
    loop {
        let seat = shared.node().and_then(|node| {
            let membership = node.membership();
            seats::server_of(membership.get_node(&node.id)?).filter(|_| membership.nodes().count() > 1)
        });
        if let Some(server) = seat.filter(|_| shared.config.standalone || shared.config.reconfig_enabled) {
            let address = to_listen_on(shared, &server.peer);
            if used.iter().all(|used| port_of(used) != port_of(&address)) {
                return address;
            }
        }
        tokio::time::sleep(shared.config.leader_timeout / 3).await;
    }
}

fn to_listen_on(shared: &Shared, address: &Address) -> String {
    if shared.config.listen_on_all_ips { format!("0.0.0.0:{}", address.port) } else { address.to_string() }
}
