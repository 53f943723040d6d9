//! Relays between the members, so that one can be cut off while its clients still reach it.

use std::net::SocketAddr;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use zookery_harness::{Ensemble, Port};

pub struct Mesh {
    isolated: watch::Sender<Option<usize>>,
    _relays: JoinSet<()>,
}

impl Mesh {
    /// Points each stopped member's file at a relay of its own for every other member.
    pub async fn between(ensemble: &Ensemble) -> Mesh {
        let (isolated, mut relays) = (watch::Sender::new(None), JoinSet::new());
        for (from, caller) in ensemble.iter().enumerate() {
            for (to, callee) in ensemble.iter().enumerate().filter(|(to, _)| *to != from) {
                let (port, target, isolated) = (Port::reserve(), callee.peer_port.address(), isolated.subscribe());
                let spec = callee.server_spec().replacen(&target.to_string(), &port.address().to_string(), 1);
                caller.set(&format!("server.{}", callee.id), spec);
                let listener = TcpListener::bind(port.address()).await.unwrap();
                relays.spawn(async move {
                    let _reserved = port;
                    while let Ok((socket, _)) = listener.accept().await {
                        tokio::spawn(relay(socket, target, [from, to], isolated.clone()));
                    }
                });
            }
        }
        Mesh { isolated, _relays: relays }
    }

    pub fn cut_off(&self, index: usize) {
        self.isolated.send_replace(Some(index));
    }

    pub fn heal(&self) {
        self.isolated.send_replace(None);
    }
}

/// A link that is cut stays open and silent, as when packets are dropped, and breaks when the cut heals.
async fn relay(
    mut near: TcpStream,
    target: SocketAddr,
    ends: [usize; 2],
    mut isolated: watch::Receiver<Option<usize>>,
) {
    let Ok(mut far) = TcpStream::connect(target).await else { return };
    near.set_nodelay(true).and(far.set_nodelay(true)).ok();
    let is_cut = |isolated: &Option<usize>| isolated.is_some_and(|index| ends.contains(&index));
    tokio::select! {
        biased;
        _ = isolated.wait_for(is_cut) => {}
        _ = copy_bidirectional(&mut near, &mut far) => return,
    }
    isolated.wait_for(|isolated| !is_cut(isolated)).await.ok();
}
