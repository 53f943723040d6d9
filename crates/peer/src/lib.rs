//! Carries Raft's messages, forwarded writes and introductions between members, over gRPC.
//!
//! It translates and holds no rules: commands and snapshot blocks are opaque, and the disk is out of sight.

mod certificates;
mod client;
mod convert;
mod dialect;
mod line;
mod network;
mod raft_network;
mod screen;
mod server;
mod tcp;
mod tls;

mod proto {
    tonic::include_proto!("zookery.peer.v1");
}

pub use certificates::CertificateTls;
pub use client::{BarrierLine, CallError, Directory, Peer, Peers, Target};
pub use network::{Io, Link, Network};
pub use proto::profile::Stage;
pub use proto::{BarrierRequest, Enlistment, Greeting, Profile, Proposal, ReconfigReply, ReconfigRequest, SeedSummary};
pub use raft_network::{RaftNetwork, SnapshotSource};
pub use server::{Host, Refusal, serve};
pub use tcp::Tcp;
pub use tls::SharedSecretTls;
pub use tonic::async_trait;

/// Above the largest request that a client can be allowed, even with all its text re-encoded.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// Enough for a distant peer to stream at full speed, and a bound on what waits for a stalled one.
const WINDOW_BYTES: u32 = 8 << 20;
const FRAME_BYTES: u32 = 1 << 20;

const ENSEMBLE_HEADER: &str = "zookery-ensemble";
const NODE_HEADER: &str = "zookery-node";
