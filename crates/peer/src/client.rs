//! Connections to other members, and the calls that are not Raft's own.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Response, Status};
use zookery_raft::{NodeId, Seat};

use crate::line::Line;
use crate::proto::peer_client::PeerClient;
use crate::proto::{
    BarrierReply, BarrierRequest, Enlistment, Greeting, HandOverRequest, Profile, Proposal, ReconfigReply,
    ReconfigRequest,
};
use crate::{ENSEMBLE_HEADER, FRAME_BYTES, MAX_MESSAGE_BYTES, NODE_HEADER, Network, WINDOW_BYTES};

/// A call was refused, or got no answer.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CallError(String);

impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        // The layers between say only "transport error".
        let cause = std::iter::successors(status.source(), |&error| error.source()).last();
        CallError(cause.map_or_else(|| status.message().escape_debug().to_string(), ToString::to_string))
    }
}

/// Whom a call is meant for, whoever may be at the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub ensemble: u64,
    pub node: NodeId,
}

pub type BarrierLine = Line<BarrierRequest, BarrierReply>;

/// Finds a member of our own ensemble. It is asked at each call, so that addresses can change.
pub trait Directory: Send + Sync + 'static {
    fn locate(&self, node: NodeId, seat: &Seat) -> (Peer, Target);
}

/// Keeps the connections to each address.
pub struct Peers {
    network: Arc<dyn Network>,
    patience: Duration,
    known: Mutex<HashMap<String, Peer>>,
}

impl Peers {
    /// `patience` is how long a peer may be silent before a dial or a short call fails.
    pub fn new(network: Arc<dyn Network>, patience: Duration) -> Peers {
        Peers { network, patience, known: Mutex::default() }
    }

    pub fn at(&self, address: &str) -> Peer {
        let mut known = self.known.lock();
        let peer = known.entry(address.to_owned()).or_insert_with(|| Peer {
            control: self.client(address),
            bulk: self.client(address),
            address: address.into(),
            network: self.network.clone(),
            patience: self.patience,
        });
        peer.clone()
    }

    fn client(&self, address: &str) -> PeerClient<Channel> {
        let (network, address, patience) = (self.network.clone(), Arc::<str>::from(address), self.patience);
        let connector = tower::service_fn(move |_| {
            let (network, address) = (network.clone(), address.clone());
            async move { Ok::<_, io::Error>(TokioIo::new(timeout(patience, network.dial(&address)).await??)) }
        });
        // Pings, not deadlines, end the long calls to a silent peer.
        let channel = Endpoint::from_static("http://peer")
            .http2_keep_alive_interval(patience * 2)
            .keep_alive_timeout(patience * 2)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES * 4)
            .max_frame_size(FRAME_BYTES)
            .connect_with_connector_lazy(connector);
        PeerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }
}

/// Whoever listens at one address.
#[derive(Clone)]
pub struct Peer {
    /// Small, urgent calls have a connection of their own, so that they never queue behind data.
    pub(crate) control: PeerClient<Channel>,
    pub(crate) bulk: PeerClient<Channel>,
    address: Arc<str>,
    network: Arc<dyn Network>,
    pub(crate) patience: Duration,
}

impl Peer {
    pub async fn hello(mut self, greeting: Greeting) -> Result<Profile, CallError> {
        within(self.patience, self.control.hello(greeting)).await
    }

    pub async fn enlist(mut self, enlistment: Enlistment) -> Result<(), CallError> {
        within(self.patience, self.control.enlist(enlistment)).await.map(drop)
    }

    /// Sends writes until the leader refuses one, or the link breaks.
    pub async fn forward(
        mut self,
        target: Target,
        proposals: impl Stream<Item = Proposal> + Send + 'static,
    ) -> CallError {
        let (_stop_on_drop, stopped) = oneshot::channel::<()>();
        match self.bulk.forward(addressed(target, proposals.take_until(stopped))).await {
            Ok(_) => CallError("the leader ended the stream".into()),
            Err(status) => status.into(),
        }
    }

    /// `line` must have been used with no other target.
    pub async fn barrier(
        mut self,
        target: Target,
        line: &mut BarrierLine,
        request: BarrierRequest,
    ) -> Result<u64, CallError> {
        let reply = line.ask(request, self.patience, |requests| self.control.barrier(addressed(target, requests)));
        Ok(reply.await?.index)
    }

    pub async fn reconfig(mut self, target: Target, request: ReconfigRequest) -> Result<ReconfigReply, CallError> {
        Ok(self.control.reconfig(addressed(target, request)).await?.into_inner())
    }

    pub async fn hand_over(mut self, target: Target, successor: Option<NodeId>) -> Result<(), CallError> {
        within(self.patience, self.control.hand_over(addressed(target, HandOverRequest { successor }))).await.map(drop)
    }

    /// Whether its machine says that nothing listens there. Silence proves nothing.
    pub async fn is_gone(&self) -> bool {
        let dialled = timeout(self.patience, self.network.dial(&self.address)).await;
        matches!(dialled, Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused)
    }
}

pub(crate) fn addressed<T>(target: Target, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(ENSEMBLE_HEADER, target.ensemble.into());
    request.metadata_mut().insert(NODE_HEADER, target.node.into());
    request
}

pub(crate) async fn within<T>(
    patience: Duration,
    call: impl Future<Output = Result<Response<T>, Status>>,
) -> Result<T, CallError> {
    Ok(timeout(patience, call).await.map_err(|_| CallError("it does not answer".into()))??.into_inner())
}
