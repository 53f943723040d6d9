//! A tree with two clients, and all that can be seen of it from outside.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use zookery_tree::{Caller, Change, Command, Holder, Outcome, Reply, Stamp, Tree, View, Znode};
use zookery_wire::{Acl, Create, EventKind, Op, Reader, Stat, flags, opcode, perms};

use crate::history::Action;

pub fn anonymous() -> Caller<'static> {
    Caller { address: Ipv4Addr::LOCALHOST.into(), identities: Vec::new(), unchecked: false }
}

pub fn create(path: &str, mode: i32) -> Create<'static> {
    let (opcode, ttl_ms) = match mode {
        flags::CONTAINER => (opcode::CREATE_CONTAINER, -1),
        flags::TTL | flags::TTL_SEQUENTIAL => (opcode::CREATE_TTL, 30),
        _ => (opcode::CREATE2, -1),
    };
    Create { opcode, path: path.to_owned().into(), data: None, acl: vec![Acl::anyone(perms::ALL)], flags: mode, ttl_ms }
}

pub fn children(node: Znode) -> Vec<String> {
    let mut names = Reader::new(node.listing()).list(|reader| Ok(reader.text()?.into_owned())).unwrap();
    names.sort();
    names
}

pub fn load(view: View) -> Tree {
    Tree::from_blocks(view.into_blocks().map(Ok)).unwrap()
}

/// An `Outcome` that can be kept and compared.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub reply: Reply,
    pub steps: Vec<(String, Stat)>,
    pub events: Vec<(EventKind, String)>,
}

pub struct Harness {
    pub tree: Tree,
    pub holders: [Holder; 2],
    pub caller: Caller<'static>,
    outcome: Outcome,
}

impl Harness {
    pub fn new(tree: Tree) -> Harness {
        let mut harness =
            Harness { tree, holders: Default::default(), caller: anonymous(), outcome: Outcome::default() };
        harness.open(0);
        harness.open(1);
        harness
    }

    /// Starts with a quota on `/a`, so that writes also change its stats node.
    pub fn after(history: &[Action]) -> Harness {
        let mut harness = Harness::new(Tree::default());
        let limits = b"count=2,bytes=-1=;byteHardLimit=12;countHardLimit=6";
        for (name, data) in [("", None), ("/zookeeper_limits", Some(&limits[..])), ("/zookeeper_stats", None)] {
            let node = Create { data, ..create(&format!("/zookeeper/quota/a{name}"), flags::PERSISTENT) };
            assert_eq!(harness.write(0, Change::One(Op::Create(node))).reply, Reply::One);
        }
        history.iter().for_each(|action| drop(harness.act(action)));
        harness
    }

    /// A second member, which has caught up by snapshot.
    pub fn reloaded(&self) -> Harness {
        Harness { tree: load(self.tree.view()), caller: self.caller.clone(), outcome: Outcome::default(), ..*self }
    }

    pub fn next_stamp(&self) -> Stamp {
        let zxid = self.tree.zxid() + 1;
        Stamp { zxid, time: 1000 + zxid * 10 }
    }

    pub fn act(&mut self, action: &Action) -> Answer {
        match action {
            Action::Write(client, change) => self.write(*client, change.clone()),
            Action::Reap(path) => {
                self.apply(self.next_stamp(), &Command::Reap { path: path.into(), never_used_ms: None })
            }
            Action::Reconnect(client) => {
                let closed = self.apply(self.next_stamp(), &Command::Close(self.holders[*client]));
                self.open(*client);
                closed
            }
        }
    }

    pub fn write(&mut self, client: usize, change: Change) -> Answer {
        self.write_at(self.next_stamp(), client, change)
    }

    pub fn write_at(&mut self, stamp: Stamp, client: usize, change: Change) -> Answer {
        let (holder, caller) = (self.holders[client], self.caller.clone());
        self.apply(stamp, &Command::Write { holder, caller, enforce_quota: true, change })
    }

    pub fn apply(&mut self, stamp: Stamp, command: &Command) -> Answer {
        self.tree.apply(stamp, command, &mut self.outcome);
        Answer {
            reply: self.outcome.reply,
            steps: self.outcome.steps().map(|step| (step.path.to_owned(), step.stat)).collect(),
            events: self.outcome.events().map(|event| (event.kind, event.path.to_owned())).collect(),
        }
    }

    fn open(&mut self, client: usize) {
        let open = Command::Open { server: 1, timeout_ms: 4000, password: [7; 16] };
        let Reply::Session(holder) = self.apply(self.next_stamp(), &open).reply else { panic!("no session") };
        self.holders[client] = holder;
    }
}

#[derive(Debug, PartialEq)]
pub struct NodePicture {
    pub data: Option<Vec<u8>>,
    pub stat: Stat,
    pub acl: Vec<Acl<'static>>,
    pub descendants: u64,
}

/// What the nodes and every index over them say.
#[derive(Debug, PartialEq)]
pub struct Picture {
    /// Found by following the child lists.
    pub nodes: BTreeMap<String, NodePicture>,
    pub ephemerals: Vec<(String, i64)>,
    /// What would be reaped at the end of time.
    pub reapable: Vec<String>,
    pub node_count: usize,
    pub ephemeral_count: usize,
    pub data_size: u64,
    pub digest: u64,
}

impl Picture {
    pub fn of(tree: &Tree) -> Picture {
        let (mut nodes, mut pending) = (BTreeMap::new(), vec![String::new()]);
        while let Some(path) = pending.pop() {
            let node = tree.peek(&path).unwrap();
            pending.extend(children(node).iter().map(|name| format!("{path}/{name}")));
            let (acl, stat) = tree.read_acl(&path, &Caller { unchecked: true, ..anonymous() }).unwrap();
            let (data, descendants) = (node.data().map(Vec::from), node.descendant_count());
            nodes.insert(path, NodePicture { data, stat, acl, descendants });
        }
        let sessions = tree.sessions().map(|session| session.holder.session);
        let mut ephemerals: Vec<_> = sessions.flat_map(|id| tree.ephemerals(id).map(move |path| (path, id))).collect();
        let mut reapable: Vec<_> = tree.reapable(|_| i64::MAX, Some(0)).collect();
        ephemerals.sort();
        reapable.sort();
        Picture {
            nodes,
            ephemerals,
            reapable,
            node_count: tree.node_count(),
            ephemeral_count: tree.ephemeral_count(),
            data_size: tree.data_size(),
            digest: tree.view().digest(),
        }
    }
}
