//! A tree with one client, whose writes take the same way through bytes as they do in a member.

use std::net::Ipv4Addr;

use zookery_tree::{Caller, Change, Command, Holder, Identity, Outcome, Reply, Stamp, Tree};
use zookery_wire::{Read, Reader, Request, RequestHeader};

pub struct Member {
    pub tree: Tree,
    holder: Holder,
    outcome: Outcome,
}

impl Member {
    pub fn new(tree: Tree) -> Member {
        let mut member = Member { tree, holder: Holder::default(), outcome: Outcome::default() };
        member.open();
        member
    }

    /// Skips malformed requests, and stops at a frame that is cut short.
    pub fn serve(&mut self, frames: &[u8]) {
        let mut frames = Reader::new(frames);
        while let Ok(Some(payload)) = frames.buffer() {
            let Some(request) = decode(payload) else { continue };
            let mut again = Vec::new();
            request.encode_frame(1, &mut again);
            assert_eq!(decode(&again[4..]).as_ref(), Some(&request));
            match request {
                Request::Write(op) => self.write(Change::One(op)),
                Request::Multi(ops) => self.write(Change::Multi(ops)),
                Request::Read(Read::GetData { path, .. } | Read::GetAcl { path } | Read::GetChildren { path, .. }) => {
                    let _ = self.tree.read_acl(&path, &caller());
                    let _ = self.tree.read(&path, &caller()).map(|node| (node.shared_data(), node.listing()));
                }
                Request::CloseSession => {
                    self.apply(&Command::Close(self.holder));
                    self.open();
                }
                _ => {}
            }
        }
    }

    /// The indexes that writes kept up must equal those that a load builds from nothing.
    pub fn check_snapshot(&self) {
        let loaded = Tree::from_blocks(self.tree.view().into_blocks().map(Ok)).expect("a snapshot loads");
        assert_eq!(summary(&loaded), summary(&self.tree));
    }

    /// Ends every session, reaps what is due, and publishes a configuration.
    pub fn wind_up(&mut self) {
        let holders: Vec<_> = self.tree.sessions().map(|session| session.holder).collect();
        for holder in holders {
            assert_eq!(self.apply(&Command::Close(holder)), Reply::Done);
        }
        assert_eq!(self.tree.ephemeral_count(), 0, "an ephemeral outlived its session");
        for path in self.tree.reapable(|_| i64::MAX, Some(0)).collect::<Vec<_>>() {
            self.apply(&Command::Reap { path: path.into(), never_used_ms: Some(0) });
        }
        self.tree.set_config(self.tree.zxid(), "version=1", &mut self.outcome);
    }

    fn open(&mut self) {
        let reply = self.apply(&Command::Open { server: 1, timeout_ms: 4000, password: [7; 16] });
        let Reply::Session(holder) = reply else { panic!("opening a session gave {reply:?}") };
        self.holder = holder;
    }

    fn write(&mut self, change: Change) {
        let before = summary(&self.tree);
        let reply = self.apply(&Command::Write { holder: self.holder, caller: caller(), enforce_quota: true, change });
        if matches!(reply, Reply::Failed(_) | Reply::MultiFailed { .. }) {
            assert_eq!(summary(&self.tree), before, "a refused write changed the tree");
            assert_eq!(self.outcome.events().count(), 0, "a refused write was announced");
        }
    }

    fn apply(&mut self, command: &Command) -> Reply {
        let mut logged = Vec::new();
        command.encode(&mut logged);
        let replayed = Command::decode(&logged).expect("what was accepted can be replayed");
        assert!(replayed == *command, "the log changed a command");
        let zxid = self.tree.zxid().wrapping_add(1);
        self.tree.apply(Stamp { zxid, time: zxid.wrapping_mul(1000) }, &replayed, &mut self.outcome);
        self.outcome.reply
    }
}

fn decode(payload: &[u8]) -> Option<Request<'_>> {
    let mut reader = Reader::new(payload);
    Request::decode(RequestHeader::decode(&mut reader).ok()?.opcode, &mut reader).ok()
}

fn caller() -> Caller<'static> {
    let identities = vec![Identity { scheme: "digest".into(), id: "a:b".into() }];
    Caller { address: Ipv4Addr::LOCALHOST.into(), identities, unchecked: false }
}

fn summary(tree: &Tree) -> (u64, u64, u64, [usize; 3]) {
    let below_root = tree.peek("/").expect("there is a root").descendant_count();
    let counts = [tree.node_count(), tree.ephemeral_count(), tree.reapable(|_| i64::MAX, Some(0)).count()];
    (tree.view().digest(), tree.data_size(), below_root, counts)
}
