//! Which server each Raft node is, and where to reach it.

use std::sync::Arc;

use zookery_config::{Address, Server};
use zookery_peer::{Directory, Peer, Target};
use zookery_raft::{Membership, NodeId, Seat};

use crate::shared::Shared;

/// Nothing for a standalone server.
pub fn server_of(seat: &Seat) -> Option<Server> {
    seat.line.parse().ok()
}

pub fn seat_for(server: &Server) -> Seat {
    Seat { line: server.to_string() }
}

pub fn is_voter(membership: &Membership, node: NodeId) -> bool {
    membership.get_joint_config().iter().any(|voters| voters.contains(&node))
}

/// The voters and the observers, without the learners that are on their way in or out.
pub fn seated(membership: &Membership) -> impl Iterator<Item = (NodeId, Option<Server>)> {
    membership
        .nodes()
        .map(|(&node, seat)| (node, server_of(seat)))
        .filter(|(node, server)| is_voter(membership, *node) || server.as_ref().is_some_and(|server| server.observer))
}

/// Whether the node has its seat on both sides of any change that is under way. Until then the ensemble
/// cannot count on it, and an operator who took it for ready could stop one member too many.
pub fn is_settled(membership: &Membership, node: NodeId) -> bool {
    let is_observer = membership.get_node(&node).and_then(server_of).is_some_and(|server| server.observer);
    is_observer || (is_voter(membership, node) && membership.get_joint_config().iter().all(|it| it.contains(&node)))
}

/// The line that most files give for a server. A wildcard is only for listening, so it is the last resort.
pub fn agreed_line<'a>(lines: &[&'a Server], current: Option<&Server>) -> Option<&'a Server> {
    let support = |line: &Server| lines.iter().filter(|other| **other == line).count();
    lines.iter().copied().max_by_key(|&line| (!line.peer.is_wildcard(), support(line), Some(line) == current, line))
}

impl Shared {
    /// The file rules, unless reconfig does.
    pub fn address_of(&self, logged: &Server) -> Address {
        let listed = self.config.servers.iter().find(|listed| listed.id == logged.id);
        let file_rules = !self.config.reconfig_enabled || logged.peer.is_wildcard();
        listed.filter(|_| file_rules).unwrap_or(logged).peer.clone()
    }

    pub fn peer_for(&self, logged: &Server) -> Peer {
        self.peers.at(&self.address_of(logged).to_string())
    }

    pub fn locate(&self, node: NodeId, seat: &Seat) -> (Peer, Target) {
        let ensemble = self.store().and_then(|store| store.identity().ensemble).unwrap_or_default();
        // A seat without a line has no address, and dialling it fails like any other bad address.
        let peer = server_of(seat).map_or_else(|| self.peers.at(""), |server| self.peer_for(&server));
        (peer, Target { ensemble, node })
    }
}

pub struct AddressBook(pub Arc<Shared>);

impl Directory for AddressBook {
    fn locate(&self, node: NodeId, seat: &Seat) -> (Peer, Target) {
        // openraft keeps its clients when a seat changes.
        let current = self.0.node().and_then(|own| own.metrics(|it| it.membership_config.get_node(&node).cloned()));
        self.0.locate(node, current.as_ref().unwrap_or(seat))
    }
}
