//! The real network.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{info, warn};

use crate::{Link, Network};

const BACKLOG: u32 = 4096;
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const RESOLVE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Tcp;

#[tonic::async_trait]
impl Network for Tcp {
    async fn dial(&self, address: &str) -> io::Result<Link> {
        link(TcpStream::connect(address).await?)
    }

    /// A name may resolve late, or move. Only a mistake that waiting cannot cure is an error.
    async fn listen(&self, address: &str) -> io::Result<BoxStream<'static, (Link, SocketAddr)>> {
        let name = address.parse::<SocketAddr>().is_err().then(|| address.to_owned());
        let mut has_warned = false;
        let socket = loop {
            match bind(address).await {
                Ok(socket) => break socket,
                Err(error) if name.is_none() => return Err(error),
                Err(error) if matches!(error.kind(), io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied) => {
                    return Err(error);
                }
                Err(error) if !has_warned => warn!("waiting for {address} to resolve to this machine: {error}"),
                Err(_) => {}
            }
            has_warned = true;
            sleep(RETRY_INTERVAL).await;
        };
        let listener = Listener { socket, name, next_check: Instant::now() + RESOLVE_INTERVAL, moved: None };
        Ok(stream::unfold(listener, async |mut listener| Some((listener.accept().await, listener))).boxed())
    }
}

struct Listener {
    socket: TcpListener,
    name: Option<String>,
    next_check: Instant,
    /// A lookup runs beside the listener, since a resolver can hang for seconds.
    moved: Option<tokio::task::JoinHandle<Option<TcpListener>>>,
}

impl Listener {
    async fn accept(&mut self) -> (Link, SocketAddr) {
        loop {
            let accepted = tokio::select! {
                biased;
                accepted = self.socket.accept() => accepted,
                () = sleep_until(self.next_check), if self.name.is_some() => {
                    self.follow_name().await;
                    continue;
                }
            };
            match accepted.and_then(|(socket, from)| Ok((link(socket)?, from))) {
                Ok(accepted) => return accepted,
                Err(error) => {
                    warn!("cannot accept a connection: {error}");
                    sleep(RETRY_INTERVAL).await;
                }
            }
        }
    }

    async fn follow_name(&mut self) {
        self.next_check = Instant::now() + RESOLVE_INTERVAL;
        if let Some(lookup) = self.moved.take_if(|lookup| lookup.is_finished())
            && let Ok(Some(socket)) = lookup.await
        {
            self.socket = socket;
        }
        if let (None, Some(name), Ok(current)) = (&self.moved, &self.name, self.socket.local_addr()) {
            self.moved = Some(tokio::spawn(rebind_if_moved(name.clone(), current)));
        }
    }
}

async fn rebind_if_moved(name: String, current: SocketAddr) -> Option<TcpListener> {
    if lookup_host(&name).await.ok()?.any(|address| address == current) {
        return None;
    }
    let socket = bind(&name).await.ok()?;
    info!("{name} has moved; listening on {}", socket.local_addr().ok()?);
    Some(socket)
}

async fn bind(address: &str) -> io::Result<TcpListener> {
    let mut addresses: Vec<_> = lookup_host(address).await?.collect();
    // As in Java, so that `localhost` is where ZooKeeper's clients look for it.
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        result = bind_to(address);
        if !result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable) {
            break;
        }
    }
    result
}

fn bind_to(address: SocketAddr) -> io::Result<TcpListener> {
    // As in Java, the wildcard takes IPv6 too, on a machine that has it.
    if address.ip().is_unspecified()
        && let Ok(socket) = TcpSocket::new_v6()
        && rustix::net::sockopt::set_ipv6_v6only(&socket, false).is_ok()
    {
        return listen_on(socket, (std::net::Ipv6Addr::UNSPECIFIED, address.port()).into());
    }
    listen_on(if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?, address)
}

fn listen_on(socket: TcpSocket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn link(socket: TcpStream) -> io::Result<Link> {
    socket.set_nodelay(true)?;
    Ok(Box::new(socket))
}
