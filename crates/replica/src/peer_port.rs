//! Where, and for whom, a member listens for its peers.

use std::collections::BTreeSet;
use std::future::ready;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};
use zookery_config::{Address, PeerAuth, Server};
use zookery_peer::Link;

use crate::host::Doorman;
use crate::shared::Shared;
use crate::{Error, seats};

type Links = BoxStream<'static, (Link, SocketAddr)>;

/// The ports that are open, and the way to hand the server another.
#[derive(Default)]
pub struct PeerPorts {
    open: Mutex<BTreeSet<u16>>,
    listeners: Mutex<Option<mpsc::UnboundedSender<Links>>>,
}

/// Refuses to open an unauthenticated port to other machines by accident.
pub async fn check_exposure(shared: &Shared) -> Result<(), Error> {
    let Some(own) = configured_address(shared).filter(|_| matches!(shared.config.peer_auth, PeerAuth::Unset)) else {
        return Ok(());
    };
    let address = to_listen_on(shared, own);
    let resolved = tokio::net::lookup_host(&address).await;
    match resolved.is_ok_and(|mut all| all.all(|address| address.ip().is_loopback())) {
        true => Ok(()),
        false => Err(Error::OpenPeerPort(address)),
    }
}

pub async fn serve(shared: Arc<Shared>) -> Result<(), Error> {
    let (sender, mut listeners) = mpsc::unbounded_channel();
    *shared.peer_ports.listeners.lock() = Some(sender);
    match configured_address(&shared) {
        Some(address) => listen(&shared, address).await?,
        None => listen(&shared, &logged_address(&shared).await).await?,
    }
    // A name that resolved to loopback at the start may have moved since.
    let is_open = !matches!(shared.config.peer_auth, PeerAuth::Unset);
    let links = stream::poll_fn(move |cx| listeners.poll_recv(cx))
        .flatten_unordered(None)
        .filter(move |(_, from)| ready(is_open || from.ip().to_canonical().is_loopback()));
    let patience = shared.config.leader_timeout;
    zookery_peer::serve(links.boxed(), Doorman(shared), patience).await.map_err(Error::fatal)
}

/// Listens on the port of this member's `line` too, if a reconfig is giving it a new one.
pub async fn follow(shared: &Shared, line: &str) {
    let is_new = |own: &Server| own.id == shared.server_id() && !shared.peer_ports.open.lock().contains(&own.peer.port);
    if let Some(own) = line.parse().ok().filter(is_new).filter(|_| shared.config.reconfig_enabled)
        && let Ok(Err(error)) = timeout(shared.config.leader_timeout / 2, listen(shared, &own.peer)).await
    {
        warn!("{error}");
    }
}

async fn listen(shared: &Shared, own: &Address) -> Result<(), Error> {
    let address = to_listen_on(shared, own);
    let links = shared.peer_network.listen(&address).await.map_err(|error| Error::Listen {
        address: address.clone(),
        server: shared.server_id(),
        file: shared.config.file.as_ref().map_or("zoo.cfg".into(), |file| file.display().to_string()),
        error,
    })?;
    info!("listening for peers on {address}");
    shared.peer_ports.open.lock().insert(own.port);
    shared.peer_ports.listeners.lock().as_ref().map(|listeners| listeners.send(links));
    Ok(())
}

fn configured_address(shared: &Shared) -> Option<&Address> {
    let own = shared.config.servers.iter().find(|server| Some(server.id) == shared.config.my_id);
    own.filter(|_| !shared.config.standalone).map(|own| &own.peer)
}

/// A member that is restarted as standalone has yet to let the last other member go, and needs its old port
/// for that. For one that is truly alone this never returns.
async fn logged_address(shared: &Shared) -> Address {
    let node = loop {
        match shared.node() {
            Some(node) => break node,
            None => sleep(shared.retry_interval()).await,
        }
    };
    let membership = node.membership();
    match membership.get_node(&node.id).and_then(seats::server_of).filter(|_| membership.nodes().count() > 1) {
        Some(own) => own.peer,
        None => std::future::pending().await,
    }
}

fn to_listen_on(shared: &Shared, address: &Address) -> String {
    if shared.config.listen_on_all_ips { format!("0.0.0.0:{}", address.port) } else { address.to_string() }
}
