//! Answers other members' calls, by handing them to the member that runs here.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use openraft::Raft;
use openraft::raft::AppendEntriesRequest;
use openraft::storage::{RaftStateMachine, Snapshot};
use tonic::transport::Server;
use tonic::transport::server::Connected;
use tonic::{Request, Response, Status, Streaming};
use zookery_raft::{SnapshotMeta, Types};

use crate::dialect::{self, Dialect};
use crate::proto::peer_server::{Peer, PeerServer};
use crate::proto::snapshot_part::Part;
use crate::proto::{self, Empty, Enlistment, Greeting, Profile, Proposal, ReconfigReply, ReconfigRequest};
use crate::screen::screen;
use crate::{ENSEMBLE_HEADER, FRAME_BYTES, Io, Link, MAX_MESSAGE_BYTES, NODE_HEADER, Target, WINDOW_BYTES};

/// How long a heartbeat's reply may wait for the log to be flushed.
const HEARTBEAT_FLUSH_WAIT: Duration = Duration::from_millis(2);

/// Why a member will not do what a peer asks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl Refusal {
    pub fn new(why: impl ToString) -> Self {
        Refusal(why.to_string())
    }
}

fn refuse(why: impl ToString) -> Status {
    Status::failed_precondition(why.to_string())
}

/// The member behind the peer port. Only `hello` and `enlist` are called without `admit` first.
#[tonic::async_trait]
pub trait Host: Send + Sync + 'static {
    type Machine: RaftStateMachine<Types>;

    /// The Raft node, if the call is meant for it.
    fn admit(&self, target: Target) -> Result<Raft<Types, Self::Machine>, Refusal>;

    async fn hello(&self, greeting: Greeting) -> Profile;

    async fn enlist(&self, enlistment: Enlistment) -> Result<(), Refusal>;

    /// Puts writes into the log, until one is refused or they end.
    async fn propose(&self, proposals: BoxStream<'static, Proposal>) -> Result<(), Refusal>;

    async fn barrier(&self, request: proto::BarrierRequest) -> Result<u64, Refusal>;

    async fn reconfig(&self, request: ReconfigRequest) -> Result<ReconfigReply, Refusal>;

    async fn hand_over(&self, successor: Option<u64>) -> Result<(), Refusal>;

    async fn receive_snapshot(
        &self,
        meta: SnapshotMeta,
        blocks: BoxStream<'static, io::Result<Bytes>>,
    ) -> Result<<Self::Machine as RaftStateMachine<Types>>::SnapshotData, Refusal>;
}

/// Serves until the links end. A peer that is silent for twelve times `patience` is dropped.
pub async fn serve(
    links: BoxStream<'static, (Link, SocketAddr)>,
    host: impl Host,
    patience: Duration,
) -> io::Result<()> {
    // The HTTP/2 server would wait for its preface without a limit, and drop junk without a word.
    let links = screen(links, |link, _| dialect::expect(Dialect::Plain, link));
    let links = links.map(|(link, _)| io::Result::Ok(Box::new(link) as Box<dyn Accepted>));
    let service = PeerServer::new(Service(Arc::new(host))).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Server::builder()
        .http2_keepalive_interval(Some(patience * 10))
        .http2_keepalive_timeout(Some(patience * 2))
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES * 4)
        .max_frame_size(FRAME_BYTES)
        .serve_with_incoming(service, links)
        .await
        .map_err(io::Error::other)
}

struct Service<H>(Arc<H>);

type Reply<T> = Result<Response<T>, Status>;

impl<H: Host> Service<H> {
    fn admit<T>(&self, request: Request<T>) -> Result<(Raft<Types, H::Machine>, T), Status> {
        let header = |name| request.metadata().get(name)?.to_str().ok()?.parse().ok();
        let (ensemble, node) = header(ENSEMBLE_HEADER).zip(header(NODE_HEADER)).ok_or_else(|| refuse("no target"))?;
        Ok((self.0.admit(Target { ensemble, node }).map_err(refuse)?, request.into_inner()))
    }
}

/// Ends at the first error. The caller then sees its call end, and starts again.
fn until_broken<T, U: TryFrom<T> + Send>(messages: Streaming<T>) -> impl stream::Stream<Item = U> + Send
where
    T: Send + 'static,
{
    messages.scan((), |(), message| std::future::ready(message.ok().and_then(|message| message.try_into().ok())))
}

async fn answer_heartbeat(
    raft: Raft<Types, impl RaftStateMachine<Types>>,
    request: AppendEntriesRequest<Types>,
) -> Result<proto::AppendReply, Status> {
    let (vote, previous) = (request.vote, request.prev_log_id);
    // openraft answers after the pending flush, and the leader sends no heartbeat until then, so a slow
    // disk would start an election. A heartbeat's success says only that we still follow that leader.
    let still_follows = async {
        tokio::time::sleep(HEARTBEAT_FLUSH_WAIT).await;
        raft.with_raft_state(move |state| *state.vote_ref() == vote).await
    };
    tokio::select! {
        biased;
        result = raft.append_entries(request) => Ok(result.map_err(refuse)?.into()),
        Ok(true) = still_follows => Ok(Ok(previous).into()),
    }
}

#[tonic::async_trait]
impl<H: Host> Peer for Service<H> {
    type AppendStream = BoxStream<'static, Result<proto::AppendReply, Status>>;

    async fn append(&self, request: Request<Streaming<proto::AppendRequest>>) -> Reply<Self::AppendStream> {
        let (raft, requests) = self.admit(request)?;
        let mut last = None;
        let replies = raft.stream_append(until_broken(requests)).filter_map(move |result| {
            // News of a commit needs no answer, which spares both sides a wake-up for each write.
            let is_repeat = matches!(&result, Ok(Ok(matched)) if last.replace(*matched) == Some(*matched));
            std::future::ready((!is_repeat).then(|| result.map(Into::into).map_err(refuse)))
        });
        Ok(Response::new(replies.boxed()))
    }

    type HeartbeatStream = BoxStream<'static, Result<proto::AppendReply, Status>>;

    async fn heartbeat(&self, request: Request<Streaming<proto::AppendRequest>>) -> Reply<Self::HeartbeatStream> {
        let (raft, requests) = self.admit(request)?;
        Ok(Response::new(until_broken(requests).then(move |request| answer_heartbeat(raft.clone(), request)).boxed()))
    }

    async fn vote(&self, request: Request<proto::VoteRequest>) -> Reply<proto::VoteReply> {
        let (raft, request) = self.admit(request)?;
        let reply = match request.trial {
            true => raft.pre_vote(request.try_into()?).await,
            false => raft.vote(request.try_into()?).await,
        };
        Ok(Response::new(reply.map_err(refuse)?.into()))
    }

    async fn transfer_leader(&self, request: Request<proto::TransferRequest>) -> Reply<Empty> {
        let (raft, request) = self.admit(request)?;
        raft.handle_transfer_leader(request.try_into()?).await.map_err(refuse)?.map_err(refuse)?;
        Ok(Response::new(Empty {}))
    }

    async fn install_snapshot(&self, request: Request<Streaming<proto::SnapshotPart>>) -> Reply<proto::Ballot> {
        let (raft, mut parts) = self.admit(request)?;
        let Some(Part::Head(head)) = parts.message().await?.and_then(|message| message.part) else {
            return Err(Status::invalid_argument("a snapshot has no head"));
        };
        let (vote, meta) = head.into_parts()?;
        let blocks = stream::try_unfold(parts, async |mut parts| {
            match parts.message().await.map_err(io::Error::other)?.and_then(|message| message.part) {
                Some(Part::Block(block)) => Ok(Some((block, parts))),
                Some(Part::End(_)) => Ok(None),
                Some(Part::Head(_)) | None => Err(io::ErrorKind::UnexpectedEof.into()),
            }
        });
        let snapshot = self.0.receive_snapshot(meta.clone(), blocks.boxed()).await.map_err(refuse)?;
        let reply = raft.install_full_snapshot(vote, Snapshot { meta, snapshot }).await.map_err(refuse)?;
        Ok(Response::new(reply.vote.into()))
    }

    async fn forward(&self, request: Request<Streaming<Proposal>>) -> Reply<Empty> {
        let (_, proposals) = self.admit(request)?;
        self.0.propose(until_broken(proposals).boxed()).await.map_err(refuse)?;
        Ok(Response::new(Empty {}))
    }

    type BarrierStream = BoxStream<'static, Result<proto::BarrierReply, Status>>;

    async fn barrier(&self, request: Request<Streaming<proto::BarrierRequest>>) -> Reply<Self::BarrierStream> {
        let (host, (_, requests)) = (self.0.clone(), self.admit(request)?);
        let replies = until_broken(requests).then(move |request| {
            let host = host.clone();
            async move { Ok(proto::BarrierReply { index: host.barrier(request).await.map_err(refuse)? }) }
        });
        Ok(Response::new(replies.boxed()))
    }

    async fn reconfig(&self, request: Request<ReconfigRequest>) -> Reply<ReconfigReply> {
        let (_, request) = self.admit(request)?;
        self.0.reconfig(request).await.map(Response::new).map_err(refuse)
    }

    async fn hand_over(&self, request: Request<proto::HandOverRequest>) -> Reply<Empty> {
        let (_, request) = self.admit(request)?;
        self.0.hand_over(request.successor).await.map(|()| Response::new(Empty {})).map_err(refuse)
    }

    async fn hello(&self, request: Request<Greeting>) -> Reply<Profile> {
        Ok(Response::new(self.0.hello(request.into_inner()).await))
    }

    async fn enlist(&self, request: Request<Enlistment>) -> Reply<Empty> {
        self.0.enlist(request.into_inner()).await.map_err(refuse)?;
        Ok(Response::new(Empty {}))
    }
}

/// A link in the form that tonic's server takes.
trait Accepted: Io {}

impl<T: Io> Accepted for T {}

impl Connected for Box<dyn Accepted> {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}
