//! openraft's side of the calls that a member makes.

use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use openraft::StorageError;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::v2::RaftNetworkV2;
use openraft::network::{RPCOption, RaftNetworkFactory, stream_append_sequential};
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, TransferLeaderRequest, TransferLeaderResponse, VoteRequest,
    VoteResponse,
};
use openraft::type_config::alias::SnapshotOf;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use zookery_raft::{NodeId, Seat, Types, Vote};

use crate::client::{addressed, within};
use crate::line::Line;
use crate::proto::snapshot_part::Part;
use crate::{CallError, Directory, Peer, Target, proto};

/// A snapshot that can be sent.
pub trait SnapshotSource: Send + 'static {
    fn blocks(self) -> BoxStream<'static, io::Result<Bytes>>;
}

/// Gives openraft a client for each member. `S` is the state machine's snapshot type.
pub struct RaftNetwork<S> {
    directory: Arc<dyn Directory>,
    snapshot: PhantomData<fn(S)>,
}

impl<S> RaftNetwork<S> {
    pub fn new(directory: Arc<dyn Directory>) -> Self {
        RaftNetwork { directory, snapshot: PhantomData }
    }
}

impl<S: SnapshotSource> RaftNetworkFactory<Types> for RaftNetwork<S> {
    type Network = RaftClient<S>;

    async fn new_client(&mut self, node: NodeId, seat: &Seat) -> RaftClient<S> {
        let network = Self::new(self.directory.clone());
        RaftClient { network, node, seat: seat.clone(), is_for_heartbeats: false, heartbeats: Mutex::default() }
    }

    async fn new_heartbeat_client(&mut self, node: NodeId, seat: &Seat) -> RaftClient<S> {
        RaftClient { is_for_heartbeats: true, ..self.new_client(node, seat).await }
    }
}

pub struct RaftClient<S> {
    network: RaftNetwork<S>,
    node: NodeId,
    seat: Seat,
    is_for_heartbeats: bool,
    /// Never locked. The wrapper makes it `Sync`, as openraft requires.
    heartbeats: Mutex<Line<proto::AppendRequest, proto::AppendReply>>,
}

type RpcResult<T> = Result<T, RPCError<Types>>;

impl<S> RaftClient<S> {
    fn locate(&self) -> (Peer, Target) {
        self.network.directory.locate(self.node, &self.seat)
    }

    async fn ask_for_vote(&self, request: VoteRequest<Types>, trial: bool) -> RpcResult<VoteResponse<Types>> {
        let (mut peer, target) = self.locate();
        let call = peer.control.vote(addressed(target, proto::VoteRequest { trial, ..request.into() }));
        Ok(within(peer.patience, call).await.map_err(unreachable)?.try_into().map_err(unreachable)?)
    }
}

impl<S: SnapshotSource> RaftNetworkV2<Types> for RaftClient<S> {
    type SnapshotData = S;

    /// Only heartbeats come this way.
    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> RpcResult<AppendResult<Types>> {
        let (mut peer, target) = self.locate();
        let line = self.heartbeats.get_mut();
        let reply = line.ask(request.into(), peer.patience, |all| peer.control.heartbeat(addressed(target, all)));
        Ok(reply.await.map_err(unreachable)?.into())
    }

    fn stream_append<'s, I>(
        &'s mut self,
        requests: I,
        option: RPCOption,
    ) -> BoxFuture<'s, RpcResult<BoxStream<'s, RpcResult<AppendResult<Types>>>>>
    where
        I: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        if self.is_for_heartbeats {
            return stream_append_sequential(self, requests, option);
        }
        let (mut peer, target) = self.locate();
        Box::pin(async move {
            let replies = peer.bulk.append(addressed(target, requests.map(Into::into))).await.map_err(unreachable)?;
            Ok(replies.into_inner().map(|reply| Ok(reply.map_err(unreachable)?.into())).boxed())
        })
    }

    async fn vote(&mut self, request: VoteRequest<Types>, _: RPCOption) -> RpcResult<VoteResponse<Types>> {
        self.ask_for_vote(request, false).await
    }

    async fn pre_vote(&mut self, request: VoteRequest<Types>, _: RPCOption) -> RpcResult<VoteResponse<Types>> {
        self.ask_for_vote(request, true).await
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> RpcResult<TransferLeaderResponse<Types>> {
        let (mut peer, target) = self.locate();
        let call = peer.control.transfer_leader(addressed(target, request.into()));
        within(peer.patience, call).await.map_err(unreachable)?;
        Ok(Ok(()))
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: SnapshotOf<Types, S>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let (mut peer, target) = self.locate();
        // The blocks are read here, not in the connection's task, so that damage reaches openraft.
        let (sender, mut receiver) = mpsc::channel(2);
        let head = Part::Head(proto::SnapshotHead::new(vote, &snapshot.meta));
        let blocks = snapshot.snapshot.blocks().map(|block| block.map(Part::Block));
        let mut parts = stream::iter([Ok(head)]).chain(blocks).chain(stream::iter([Ok(Part::End(proto::Empty {}))]));
        let read = async {
            while let Some(part) = parts.next().await {
                if sender.send(proto::SnapshotPart { part: Some(part?) }).await.is_err() {
                    break;
                }
            }
            drop(sender);
            io::Result::Ok(())
        };
        let call = peer.bulk.install_snapshot(addressed(target, stream::poll_fn(move |cx| receiver.poll_recv(cx))));
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            Err(error) = read => {
                Err(StorageError::from_io_error(openraft::ErrorSubject::Snapshot(None), openraft::ErrorVerb::Read, error).into())
            }
            reply = call => Ok(SnapshotResponse::new(reply.map_err(unreachable)?.into_inner().into())),
        }
    }
}

fn unreachable(error: impl Into<CallError>) -> Unreachable<Types> {
    Unreachable::new(&error.into())
}
