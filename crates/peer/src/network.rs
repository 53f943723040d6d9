//! The seam between the transport and real sockets, where TLS or a simulation fits in.

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{Future, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::Instant;
use tracing::warn;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(60);
const MAX_HANDSHAKES: usize = 128;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub type Link = Box<dyn Io>;

/// Addresses are `host:port`, and a name is resolved anew each time.
#[tonic::async_trait]
pub trait Network: Send + Sync + 'static {
    async fn dial(&self, address: &str) -> io::Result<Link>;

    async fn listen(&self, address: &str) -> io::Result<BoxStream<'static, (Link, SocketAddr)>>;
}

/// Puts each new link through `handshake`, bounded in time and number, and logs those that fail.
pub(crate) fn screen<F: Future<Output = io::Result<Link>> + Send + 'static>(
    links: BoxStream<'static, (Link, SocketAddr)>,
    handshake: impl Fn(Link) -> F + Send + 'static,
) -> BoxStream<'static, (Link, SocketAddr)> {
    let handshakes =
        links.map(move |(link, from)| {
            let handshake = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake(link));
            async move {
                (handshake.await.unwrap_or_else(|_| Err(io::Error::other("it did not finish its handshake"))), from)
            }
        });
    // A member that is kept out tries again many times a second.
    let (mut reported, mut since) = (HashSet::new(), Instant::now());
    let report = move |(result, from): (io::Result<Link>, SocketAddr)| {
        let from = SocketAddr::new(from.ip().to_canonical(), from.port());
        if since.elapsed() > REPORT_INTERVAL || reported.len() > MAX_HANDSHAKES {
            (reported, since) = (HashSet::new(), Instant::now());
        }
        // Health checks, and peers that test whether we are alive, connect and leave.
        if let Err(error) = &result
            && !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
            && reported.insert((from.ip(), error.to_string()))
        {
            warn!("closed a connection to the peer port from {from}: {error}");
        }
        std::future::ready(result.ok().map(|link| (link, from)))
    };
    handshakes.buffer_unordered(MAX_HANDSHAKES).filter_map(report).boxed()
}
