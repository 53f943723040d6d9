//! The subtree that a run works in: its layout, its making and its removal.

use zookery_wire::{Acl, Create, ErrorCode, Op, Read, Request, flags, opcode, perms};

use crate::session::Session;
use crate::template::{Filling, Hole, Template};
use crate::{Args, Error};

const LEVEL: &str = "/level";

pub(crate) struct Scratch {
    pub root: String,
    /// The root, or the deepest level below it. Holds the keys, or their parents.
    pub base: String,
    pub filling: Filling,
    keys: u32,
    parents: Option<u32>,
    acl: Acl<'static>,
    distinct_acls: bool,
}

impl Scratch {
    pub fn new(args: &Args) -> Self {
        let root = format!("{}/bench-{:08x}", args.under.trim_end_matches('/'), rand::random::<u32>());
        let creator = Acl { perms: perms::ALL, scheme: "auth".into(), id: "".into() };
        Scratch {
            base: root.clone() + &LEVEL.repeat(args.levels.into()),
            root,
            filling: Filling::new(args.keys, args.parents.unwrap_or(1), args.value_bytes as usize),
            keys: args.keys,
            parents: args.parents,
            acl: if args.digest.is_some() { creator } else { Acl::anyone(perms::ALL) },
            distinct_acls: args.distinct_acls,
        }
    }

    fn parent_path(&self) -> String {
        match self.parents {
            Some(_) => format!("{}/{}", self.base, Hole::Parent.marker()),
            None => self.base.clone(),
        }
    }

    /// A key's path, for a template.
    pub fn key_path(&self, key: Hole) -> String {
        format!("{}/{}", self.parent_path(), key.marker())
    }

    pub fn create_key(&self) -> Template {
        let mut acl = vec![self.acl.clone()];
        if self.distinct_acls {
            let id = format!("{}:unused", Hole::Key.marker());
            acl.push(Acl { perms: perms::READ, scheme: "digest".into(), id: id.into() });
        }
        Template::new(&create(&self.key_path(Hole::Key), Hole::Value.marker().as_bytes(), acl))
    }

    /// Fails if the root exists, so that what is removed later is ours alone.
    pub async fn claim(&self, session: &mut Session) -> Result<(), Error> {
        session.call(&create(&self.root, &[], vec![self.acl.clone()]), &format!("create {}", self.root)).await
    }

    pub async fn furnish(&self, session: &mut Session, with_keys: bool) -> Result<(), Error> {
        let directory = |path| create(path, &[], vec![self.acl.clone()]);
        for end in (self.root.len()..=self.base.len()).step_by(LEVEL.len()).skip(1) {
            session.call(&directory(&self.base[..end]), "create the levels").await?;
        }
        if let Some(parents) = self.parents {
            let template = Template::new(&directory(&self.parent_path()));
            self.repeat(session, &template, parents, "create the parents").await?;
        }
        if with_keys {
            self.for_each_key(session, &self.create_key(), "create the keys").await?;
        }
        Ok(())
    }

    pub async fn for_each_key(&self, session: &mut Session, template: &Template, action: &str) -> Result<(), Error> {
        self.repeat(session, template, self.keys, action).await
    }

    async fn repeat(&self, session: &mut Session, template: &Template, count: u32, action: &str) -> Result<(), Error> {
        let mut cursor = 0;
        for key in 0..count {
            template.stamp(session.issue(), key, &self.filling, &mut cursor, &mut session.link.outbox);
            if session.has_full_batch() {
                session.confirm(action).await?;
            }
        }
        session.confirm(action).await
    }

    pub async fn remove(&self, session: &mut Session) -> Result<(), Error> {
        session.sync().await?;
        // Most znodes are leaves, so try to delete first, and list only those that turn out to have children.
        let mut groups = vec![vec![self.root.clone()]];
        while let Some(paths) = groups.pop() {
            let parents = delete_leaves(session, &paths).await?;
            if let Some(parent) = parents.last() {
                let children = list(session, parent).await?;
                groups.extend(parents.iter().map(|parent| vec![parent.clone()]));
                groups.push(children);
            }
        }
        Ok(())
    }
}

fn create<'a>(path: &'a str, data: &'a [u8], acl: Vec<Acl<'a>>) -> Request<'a> {
    let (path, data) = (path.into(), Some(data));
    Request::Write(Op::Create(Create { opcode: opcode::CREATE, path, data, acl, flags: flags::PERSISTENT, ttl_ms: -1 }))
}

/// Returns the paths that are not leaves.
async fn delete_leaves(session: &mut Session, paths: &[String]) -> Result<Vec<String>, Error> {
    let mut parents = Vec::new();
    let mut unanswered = paths.iter();
    for (index, path) in paths.iter().enumerate() {
        session.send(&Request::Write(Op::Delete { path: path.into(), version: -1 }));
        if session.has_full_batch() || index + 1 == paths.len() {
            let settled = session.settle(|code, _| {
                let path = unanswered.next().expect("each reply has its request");
                if code == ErrorCode::NotEmpty as i32 {
                    parents.push(path.clone());
                } else if code != 0 && code != ErrorCode::NoNode as i32 {
                    return Err(Error::Refused { action: format!("delete {path}"), code });
                }
                Ok(())
            });
            settled.await?;
        }
    }
    Ok(parents)
}

async fn list(session: &mut Session, parent: &str) -> Result<Vec<String>, Error> {
    session.send(&Request::Read(Read::GetChildren { path: parent.into(), watch: false, with_stat: false }));
    let mut children = Vec::new();
    let settled = session.settle(|code, mut body| {
        if code != 0 {
            return Err(Error::Refused { action: format!("list {parent}"), code });
        }
        children = body.list(|names| Ok(format!("{parent}/{}", names.text()?)))?;
        Ok(())
    });
    settled.await.map(|()| children)
}
