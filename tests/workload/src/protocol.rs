//! The workload's operations, to and from ZooKeeper's requests and replies.

use std::borrow::Cow;

use zookery_wire::{
    Acl, Create, EventKind, Malformed, MultiHeader, Op as Write, Read, Reader, Request, SetWatches, Stat, flags,
    opcode, perms, xid,
};

use crate::history::{Answer, Key, Op, Revision, Value};

const KEYS: &str = "/keys";
const APPENDS: &str = "/appends";
const LOCK: &str = "/lock";
const SET_WATCHES_XID: i32 = -8;

fn path_of(key: Key) -> Cow<'static, str> {
    format!("{KEYS}/{key}").into()
}

pub fn preparations(keys: usize) -> Vec<Op> {
    let paths = [APPENDS.into(), KEYS.into()].into_iter().chain((0..keys).map(path_of));
    paths.map(|path| Op::Prepare(path.into())).collect()
}

/// The xid of a connection's call with this index.
pub fn xid_of(op: &Op, index: usize) -> i32 {
    match op {
        Op::Ping => xid::PING,
        Op::SetWatches { .. } => SET_WATCHES_XID,
        _ => index as i32 + 1,
    }
}

pub fn encode(op: &Op, xid: i32, value_bytes: usize, out: &mut Vec<u8>) {
    let mut data = op.value().unwrap_or(0).to_be_bytes().to_vec();
    if matches!(op, Op::Set { .. }) {
        data.resize(value_bytes.max(data.len()), 0);
    }
    let data = Some(&data[..]);
    let create = |path: String, flags| {
        let acl = vec![Acl::anyone(perms::ALL)];
        Request::Write(Write::Create(Create {
            opcode: opcode::CREATE,
            path: path.into(),
            data,
            acl,
            flags,
            ttl_ms: -1,
        }))
    };
    let request = match op {
        Op::Prepare(path) => create(path.clone(), flags::PERSISTENT),
        Op::Set { keys, if_version, .. } => {
            let mut guard = *if_version;
            let set = |key: &Key| Write::SetData { path: path_of(*key), data, version: guard.take().unwrap_or(-1) };
            let mut steps: Vec<_> = keys.iter().map(set).collect();
            if steps.len() == 1 { Request::Write(steps.remove(0)) } else { Request::Multi(steps) }
        }
        Op::Get { key, watch } => Request::Read(Read::GetData { path: path_of(*key), watch: *watch }),
        Op::Sync => Request::Sync { path: Some(KEYS.into()) },
        Op::Append(value) => create(format!("{APPENDS}/{value}-"), flags::SEQUENTIAL),
        Op::ListAppends => Request::Read(Read::GetChildren { path: APPENDS.into(), watch: false, with_stat: false }),
        Op::AddWatch(Some(key)) => Request::Read(Read::AddWatch { path: path_of(*key), mode: 0 }),
        Op::AddWatch(None) => Request::Read(Read::AddWatch { path: KEYS.into(), mode: 1 }),
        Op::SetWatches { seen_zxid, once, persistent } => Request::Read(Read::SetWatches(Box::new(SetWatches {
            relative_zxid: *seen_zxid,
            data: once.iter().copied().map(path_of).collect(),
            persistent: persistent.iter().flatten().copied().map(path_of).collect(),
            recursive: persistent.iter().filter(|key| key.is_none()).map(|_| KEYS.into()).collect(),
            ..SetWatches::default()
        }))),
        Op::Lock => create(LOCK.into(), flags::EPHEMERAL),
        Op::Unlock => Request::Write(Write::Delete { path: LOCK.into(), version: -1 }),
        Op::GetLockOwner => Request::Read(Read::Exists { path: LOCK.into(), watch: false }),
        Op::Ping => Request::Read(Read::Ping),
    };
    request.encode_frame(xid, out);
}

/// Reads the body of a reply whose header has no error.
pub fn decode_answer(op: &Op, body: &mut Reader) -> Result<Answer, Malformed> {
    let revision = |key, value, stat: Stat| Revision { key, version: stat.version, mzxid: stat.mzxid, value };
    Ok(match op {
        Op::Set { keys, value, .. } => {
            let mut revisions = Vec::new();
            for key in keys {
                if keys.len() > 1 && MultiHeader::decode(body)?.opcode == opcode::ERROR {
                    return Ok(Answer::Error(body.int()?));
                }
                revisions.push(revision(*key, *value, Stat::decode(body)?));
            }
            Answer::Revisions(revisions)
        }
        Op::Get { key, .. } => {
            let value = Reader::new(body.buffer()?.unwrap_or_default()).long()? as Value;
            Answer::Revisions(vec![revision(*key, value, Stat::decode(body)?)])
        }
        Op::Append(_) => Answer::Appended(decode_append(body)?.0),
        Op::ListAppends => {
            let mut appends = body.list(decode_append)?;
            appends.sort();
            Answer::Appends(appends)
        }
        Op::GetLockOwner => Answer::Owner(Stat::decode(body)?.ephemeral_owner),
        _ => Answer::Done,
    })
}

fn decode_append(body: &mut Reader) -> Result<(u64, Value), Malformed> {
    let path = body.text()?;
    let parts = path.rsplit('/').next().and_then(|name| name.split_once('-'));
    let parsed = parts.and_then(|(value, number)| Some((number.parse().ok()?, value.parse().ok()?)));
    parsed.ok_or(Malformed("a sequential node has a name that nobody asked for"))
}

/// Reads the body of a notification. Keys are never deleted, and nothing else is watched.
pub fn decode_event(body: &mut Reader) -> Result<Key, Malformed> {
    let (kind, _state, path) = (body.int()?, body.int()?, body.text()?);
    let key = path.strip_prefix(KEYS).and_then(|rest| rest.strip_prefix('/')?.parse().ok());
    key.filter(|_| kind == EventKind::DataChanged as i32).ok_or(Malformed("an event is not about a key's data"))
}
