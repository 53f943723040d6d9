//! Why a member cannot start, or cannot go on.

use std::io;
use std::path::PathBuf;

use zookery_store::OpenError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Open(#[from] OpenError),

    #[error("{0}\nnote: too few other members have usable data to heal this one from, so nothing was changed")]
    NobodyToHealFrom(OpenError),

    #[error(
        "{dir} was written by server {written}, but myid says {myid}\n\
         help: put {written} back in myid, or point dataDir at server {myid}'s directory"
    )]
    WrongId { dir: PathBuf, written: u64, myid: u64 },

    #[error(
        "cannot listen for peers on {address}: {error}\n\
         help: stop whatever has that port, or correct the server.{server} line in {file}"
    )]
    Listen { address: String, server: u64, file: String, error: io::Error },

    #[error(
        "the peer port {0} would be open beyond loopback, and whoever reaches it can rewrite the tree\n\
         help: set ZOOKERY_SECRET to the same 32 or more characters on every member, \
         or put peerAuth=none in zoo.cfg to leave it open as ZooKeeper does"
    )]
    OpenPeerPort(String),

    #[error(
        "another running member has the id {0}, and the ensemble knows that one\n\
         help: give each member a myid of its own, or stop the other"
    )]
    DuplicateId(u64),

    #[error(
        "{0} holds the data of another ensemble than the one that the listed servers run\n\
         help: correct the server lines, or move that directory away to join them as a new member"
    )]
    OtherEnsemble(PathBuf),

    #[error(
        "{dir} holds a standalone server's data, but server {server} has data of its own\n\
         help: an ensemble grows from one server's data; start the others with empty data directories"
    )]
    Rival { dir: PathBuf, server: u64 },

    #[error(
        "this server has no data, no other server to get it from, and may not found an ensemble\n\
         help: list the other servers; or, to start empty, remove joinOnly and the zookery folder in {0}"
    )]
    NothingToJoin(PathBuf),

    #[error("{0} holds no ensemble's data\nhelp: run this on the member that survived")]
    NothingToRecover(PathBuf),

    #[error("server {0} still serves with a quorum\nhelp: start this member as usual, and it will catch up")]
    StillServing(u64),

    #[error("storage failed: {0}")]
    Storage(#[from] io::Error),

    #[error("the member stopped: {0}")]
    Fatal(String),
}

impl Error {
    pub(crate) fn fatal(why: impl ToString) -> Error {
        Error::Fatal(why.to_string())
    }
}
