//! The network as a process sees it: dialling, listening, reading and writing.

use std::io::{self, ErrorKind, Read};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::stream::{BoxStream, Stream};
use rand::RngExt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::sleep;
use zookery_peer::{Link, Network};

use super::stream::{End, Segment, State};
use super::{Backlog, Host, Net, Wires, address};

const WINDOW_BYTES: usize = 64 << 10;
const SYN_RETRY: Duration = Duration::from_secs(1);
const SHORT_WRITE_ODDS: f64 = 0.05;

pub struct Interface {
    pub(super) net: Net,
    pub(super) host: Host,
}

fn parse(address: &str) -> io::Result<(Host, u16)> {
    let address: std::net::SocketAddrV4 = address.parse().map_err(|_| ErrorKind::InvalidInput)?;
    Ok((address.ip().octets()[3], address.port()))
}

#[zookery_peer::async_trait]
impl Network for Interface {
    async fn dial(&self, address: &str) -> io::Result<Link> {
        let (host, port) = parse(address)?;
        let travel = || sleep(Duration::from_millis(self.net.0.lock().delay()));
        let socket = loop {
            travel().await;
            {
                let mut wires = self.net.0.lock();
                if wires.reaches(self.host, host) && wires.reaches(host, self.host) {
                    break wires.connect(self.host, host, port).map(|id| Socket { net: self.net.clone(), id });
                }
            }
            sleep(SYN_RETRY).await;
        };
        travel().await;
        Ok(Box::new(socket.ok_or(ErrorKind::ConnectionRefused)?))
    }

    async fn listen(&self, address: &str) -> io::Result<BoxStream<'static, (Link, SocketAddr)>> {
        let key = (self.host, parse(address)?.1);
        let mut wires = self.net.0.lock();
        if wires.listeners.contains_key(&key) {
            return Err(ErrorKind::AddrInUse.into());
        }
        wires.listeners.insert(key, Backlog::default());
        Ok(Box::pin(Listener { net: self.net.clone(), key }))
    }
}

struct Listener {
    net: Net,
    key: (Host, u16),
}

impl Stream for Listener {
    type Item = (Link, SocketAddr);

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut wires = self.net.0.lock();
        let Some(backlog) = wires.listeners.get_mut(&self.key) else { return Poll::Ready(None) };
        let Some(id) = backlog.ends.pop_front() else {
            backlog.acceptor = Some(context.waker().clone());
            return Poll::Pending;
        };
        let from = address(wires.ends[&id].peer, (id / 2) as u16);
        Poll::Ready(Some((Box::new(Socket { net: self.net.clone(), id }), from)))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut wires = self.net.0.lock();
        for id in wires.listeners.remove(&self.key).unwrap_or_default().ends {
            wires.close(id);
        }
    }
}

struct Socket {
    net: Net,
    id: u64,
}

impl Socket {
    fn end<'a>(&self, wires: &'a mut Wires) -> io::Result<&'a mut End> {
        wires.ends.get_mut(&self.id).ok_or(ErrorKind::NotConnected.into())
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let mut wires = self.net.0.lock();
        let end = self.end(&mut wires)?;
        if end.received.is_empty() && !end.has_received_fin {
            if end.state != State::Open {
                return Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
            }
            end.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let count = end.received.read(buffer.initialize_unfilled_to(end.received.len().min(buffer.remaining())))?;
        buffer.advance(count);
        if let Some(sender) = wires.ends.get_mut(&(self.id ^ 1)) {
            sender.outstanding -= count;
            sender.writer.take().into_iter().for_each(Waker::wake);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut wires = self.net.0.lock();
        // Short writes put the ends of reads, and of connections, in the middle of frames.
        let is_short = bytes.len() > 1 && wires.rng.random_bool(SHORT_WRITE_ODDS);
        let wanted = if is_short { wires.rng.random_range(1..bytes.len()) } else { bytes.len() };
        let end = self.end(&mut wires)?;
        if end.state != State::Open || end.has_sent_fin {
            return Poll::Ready(Err(ErrorKind::BrokenPipe.into()));
        }
        if end.outstanding == WINDOW_BYTES {
            end.writer = Some(context.waker().clone());
            return Poll::Pending;
        }
        let count = wanted.min(WINDOW_BYTES - end.outstanding);
        end.outstanding += count;
        wires.send(self.id, Segment::Data(bytes[..count].to_vec()));
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut wires = self.net.0.lock();
        if !std::mem::replace(&mut self.end(&mut wires)?.has_sent_fin, true) {
            wires.send(self.id, Segment::Fin);
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.net.0.lock().close(self.id);
    }
}
