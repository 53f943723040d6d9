//! Short ways to write the common requests. Nodes are open to anyone, and any version matches.

use zookery_wire::{Acl, Create, Op, Read, Request, flags, opcode, perms};

pub const PING: Request = Request::Read(Read::Ping);

pub fn create<'a>(path: &str, data: &'a [u8]) -> Request<'a> {
    create_with(path, data, flags::PERSISTENT)
}

/// For the modes that need no opcode of their own.
pub fn create_with<'a>(path: &str, data: &'a [u8], flags: i32) -> Request<'a> {
    let (path, acl) = (path.to_owned().into(), vec![Acl::anyone(perms::ALL)]);
    Request::Write(Op::Create(Create { opcode: opcode::CREATE, path, data: Some(data), acl, flags, ttl_ms: -1 }))
}

pub fn set<'a>(path: &str, data: &'a [u8]) -> Request<'a> {
    set_if(path, data, -1)
}

pub fn set_if<'a>(path: &str, data: &'a [u8], version: i32) -> Request<'a> {
    Request::Write(Op::SetData { path: path.to_owned().into(), data: Some(data), version })
}

pub fn delete(path: &str) -> Request<'static> {
    Request::Write(Op::Delete { path: path.to_owned().into(), version: -1 })
}

pub fn get(path: &str) -> Request<'static> {
    Request::Read(Read::GetData { path: path.to_owned().into(), watch: false })
}

pub fn get_and_watch(path: &str) -> Request<'static> {
    Request::Read(Read::GetData { path: path.to_owned().into(), watch: true })
}

pub fn exists(path: &str) -> Request<'static> {
    Request::Read(Read::Exists { path: path.to_owned().into(), watch: false })
}

pub fn children(path: &str) -> Request<'static> {
    Request::Read(Read::GetChildren { path: path.to_owned().into(), watch: false, with_stat: false })
}

pub fn sync() -> Request<'static> {
    Request::Sync { path: Some("/".into()) }
}
