//! TCP ports that stay ours while a member is down.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::net::TcpSocket;

/// Below the ports that the kernel gives to outgoing connections.
const RANGE: Range<u32> = 23000..32000;

/// A TCP port on 127.0.0.1. Holding the UDP port of the same number keeps other tests off it, in any process.
pub struct Port {
    pub number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Port {
        Port::reserve_row(1).remove(0)
    }

    /// Ports with consecutive numbers.
    pub fn reserve_row(count: u16) -> Vec<Port> {
        // Moving on, rather than reusing a port, keeps one test's stray clients away from the next one's servers.
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        let row = |_| {
            let offset =
                std::process::id().wrapping_mul(997).wrapping_add(TAKEN.fetch_add(count.into(), Ordering::Relaxed));
            let first = (RANGE.start + offset % RANGE.len() as u32) as u16;
            (first..first + count).map(Port::claim).collect()
        };
        RANGE.into_iter().find_map(row).expect("a free port")
    }

    fn claim(number: u16) -> Option<Port> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        // It never listens, so a copy in a child that is being forked cannot block a member.
        let probe = TcpSocket::new_v4().ok()?;
        probe.set_reuseaddr(true).ok()?;
        probe.bind((Ipv4Addr::UNSPECIFIED, number).into()).ok()?;
        Some(Port { number, _claim: claim })
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}
