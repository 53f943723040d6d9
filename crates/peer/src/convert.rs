//! openraft's messages to and from protobuf.

use bytes::Bytes;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, ConflictHint, TransferLeaderRequest, VoteRequest, VoteResponse,
};
use tonic::Status;
use zookery_raft::{
    Entry, LeaderId, LogId, Payload, SnapshotMeta, StoredMembership, Types, Vote, decode_entries, encode_entries,
    entry_size,
};

use crate::proto;

impl From<LogId> for proto::LogPosition {
    fn from(id: LogId) -> Self {
        Self { term: id.leader_id.term, leader: id.leader_id.node_id, index: id.index }
    }
}

impl From<proto::LogPosition> for LogId {
    fn from(position: proto::LogPosition) -> Self {
        LogId::new(LeaderId { term: position.term, node_id: position.leader }, position.index)
    }
}

impl From<Vote> for proto::Ballot {
    fn from(vote: Vote) -> Self {
        Self { term: vote.leader_id.term, node: vote.leader_id.node_id, won: vote.committed }
    }
}

impl From<proto::Ballot> for Vote {
    fn from(ballot: proto::Ballot) -> Self {
        Vote { leader_id: LeaderId { term: ballot.term, node_id: ballot.node }, committed: ballot.won }
    }
}

fn required(ballot: Option<proto::Ballot>) -> Result<Vote, Status> {
    ballot.map(Into::into).ok_or_else(|| Status::invalid_argument("a ballot is missing"))
}

fn to_run(entries: &[Entry]) -> Bytes {
    let mut run = Vec::with_capacity(entries.iter().map(entry_size).sum());
    encode_entries(entries, &mut run);
    run.into()
}

fn from_run(run: &Bytes) -> Result<Vec<Entry>, Status> {
    let mut entries = Vec::new();
    decode_entries(run, &mut entries)?;
    Ok(entries)
}

impl From<AppendEntriesRequest<Types>> for proto::AppendRequest {
    fn from(request: AppendEntriesRequest<Types>) -> Self {
        Self {
            leader: Some(request.vote.into()),
            previous: request.prev_log_id.map(Into::into),
            committed: request.leader_commit.map(Into::into),
            entries: to_run(&request.entries),
        }
    }
}

impl TryFrom<proto::AppendRequest> for AppendEntriesRequest<Types> {
    type Error = Status;

    fn try_from(request: proto::AppendRequest) -> Result<Self, Status> {
        Ok(Self {
            vote: required(request.leader)?,
            prev_log_id: request.previous.map(Into::into),
            leader_commit: request.committed.map(Into::into),
            entries: from_run(&request.entries)?,
        })
    }
}

impl From<AppendResult<Types>> for proto::AppendReply {
    fn from(result: AppendResult<Types>) -> Self {
        match result {
            Ok(matched) => Self { matched: matched.map(Into::into), ..Self::default() },
            Err(AppendError::HigherVote(vote)) => Self { higher: Some(vote.into()), ..Self::default() },
            Err(AppendError::Conflict { log_id, hint }) => Self {
                conflict: Some(log_id.into()),
                conflict_hint: hint.into_iter().flat_map(|hint| hint.log_ids).map(Into::into).collect(),
                ..Self::default()
            },
        }
    }
}

impl From<proto::AppendReply> for AppendResult<Types> {
    fn from(reply: proto::AppendReply) -> Self {
        match (reply.higher, reply.conflict) {
            (Some(higher), _) => Err(AppendError::HigherVote(higher.into())),
            (None, Some(conflict)) => {
                let log_ids: Vec<LogId> = reply.conflict_hint.into_iter().map(Into::into).collect();
                let hint = (!log_ids.is_empty()).then(|| ConflictHint::new(log_ids));
                Err(AppendError::Conflict { log_id: conflict.into(), hint })
            }
            (None, None) => Ok(reply.matched.map(Into::into)),
        }
    }
}

impl From<VoteRequest<Types>> for proto::VoteRequest {
    fn from(request: VoteRequest<Types>) -> Self {
        Self {
            candidate: Some(request.vote.into()),
            last: request.last_log_id.map(Into::into),
            handed_over_by: request.leadership_transfer_from.map(Into::into),
            trial: false,
        }
    }
}

impl TryFrom<proto::VoteRequest> for VoteRequest<Types> {
    type Error = Status;

    fn try_from(request: proto::VoteRequest) -> Result<Self, Status> {
        Ok(Self {
            vote: required(request.candidate)?,
            last_log_id: request.last.map(Into::into),
            leadership_transfer_from: request.handed_over_by.map(Into::into),
        })
    }
}

impl From<VoteResponse<Types>> for proto::VoteReply {
    fn from(reply: VoteResponse<Types>) -> Self {
        Self { current: Some(reply.vote.into()), granted: reply.vote_granted, last: reply.last_log_id.map(Into::into) }
    }
}

impl TryFrom<proto::VoteReply> for VoteResponse<Types> {
    type Error = Status;

    fn try_from(reply: proto::VoteReply) -> Result<Self, Status> {
        Ok(Self::new(required(reply.current)?, reply.last.map(Into::into), reply.granted))
    }
}

impl From<TransferLeaderRequest<Types>> for proto::TransferRequest {
    fn from(request: TransferLeaderRequest<Types>) -> Self {
        Self {
            leader: Some((*request.from_leader()).into()),
            successor: *request.to_node_id(),
            last: request.last_log_id().copied().map(Into::into),
        }
    }
}

impl TryFrom<proto::TransferRequest> for TransferLeaderRequest<Types> {
    type Error = Status;

    fn try_from(request: proto::TransferRequest) -> Result<Self, Status> {
        Ok(Self::new(required(request.leader)?, request.successor, request.last.map(Into::into)))
    }
}

impl proto::SnapshotHead {
    pub(crate) fn new(leader: Vote, meta: &SnapshotMeta) -> Self {
        let stored = &meta.last_membership;
        let entry =
            stored.log_id().map(|log_id| Entry { log_id, payload: Payload::Membership(stored.membership().clone()) });
        Self {
            leader: Some(leader.into()),
            last: meta.last_log_id.map(Into::into),
            membership: to_run(entry.as_slice()),
        }
    }

    pub(crate) fn into_parts(self) -> Result<(Vote, SnapshotMeta), Status> {
        let Some(Entry { log_id, payload: Payload::Membership(membership) }) = from_run(&self.membership)?.pop() else {
            return Err(Status::invalid_argument("a snapshot has no membership"));
        };
        let last_membership = StoredMembership::new(Some(log_id), membership);
        Ok((required(self.leader)?, SnapshotMeta { last_log_id: self.last.map(Into::into), last_membership }))
    }
}
