//! A client's requests that leave every kind of node, an ACL of each scheme and a quota behind.

use zookery_wire::{Acl, Create, Op, Read, Request, SetWatches, flags, opcode, perms};

fn create(opcode: i32, flags: i32, path: &'static str, data: &'static str) -> Op<'static> {
    let ttl_ms = if opcode == opcode::CREATE_TTL { 5 } else { -1 };
    let (path, data, acl) = (path.into(), Some(data.as_bytes()), vec![Acl::anyone(perms::ALL)]);
    Op::Create(Create { opcode, path, data, acl, flags, ttl_ms })
}

/// As frames, one after the other.
pub fn frames() -> Vec<u8> {
    let plain = |path, data| create(opcode::CREATE, flags::PERSISTENT, path, data);
    let delete = |path: &'static str| Op::Delete { path: path.into(), version: -1 };
    let acl = [("auth", ""), ("ip", "127.0.0.0/8"), ("ip", "::1"), ("digest", "a:b")].map(|(scheme, id)| Acl {
        perms: perms::ALL,
        scheme: scheme.into(),
        id: id.into(),
    });
    let writes = [
        plain("/a", "data"),
        plain("/gone", ""),
        plain("/zookeeper/quota/a", ""),
        plain("/zookeeper/quota/a/zookeeper_limits", "count=2,bytes=-1=;byteHardLimit=40;countHardLimit=5"),
        plain("/zookeeper/quota/a/zookeeper_stats", ""),
        create(opcode::CREATE2, flags::EPHEMERAL_SEQUENTIAL, "/a/lock", "mine"),
        create(opcode::CREATE_CONTAINER, flags::CONTAINER, "/c", ""),
        create(opcode::CREATE_TTL, flags::TTL, "/a/t", ""),
        plain("/c/d", ""),
        Op::SetAcl { path: "/c".into(), acl: acl.into(), version: 0 },
        delete("/gone"),
    ];
    let set = Op::SetData { path: "/a".into(), data: None, version: 0 };
    let get = Read::GetData { path: "/a".into(), watch: true };
    let others = [
        Request::Multi(vec![delete("/c/d"), plain("/a/b", "b"), set.clone(), set.clone()]),
        Request::Multi(vec![set, delete("/c/d"), Op::Check { path: "/a".into(), version: 1 }]),
        Request::Read(Read::Multi(vec![get.clone()])),
        Request::Read(get),
        Request::Read(Read::SetWatches(Box::new(SetWatches { data: vec!["/a".into()], ..SetWatches::default() }))),
    ];
    let mut out = Vec::new();
    writes.map(Request::Write).iter().chain(&others).for_each(|request| request.encode_frame(1, &mut out));
    out
}
