//! The requests of each workload, and the order in which a connection sends them.

use std::sync::atomic::{AtomicU64, Ordering};

use rand::RngExt;
use rand::rngs::SmallRng;
use zookery_wire::{ErrorCode, Malformed, MultiHeader, Op, Read, Reader, Request, opcode};

use crate::args::Workload;
use crate::scratch::Scratch;
use crate::session::Session;
use crate::template::{Hole, Template};
use crate::{Args, Error};

const MULTI_STEPS: usize = 10;
const PERSISTENT_WATCH: i32 = 0;
const RECURSIVE_WATCH: i32 = 1;

/// What all connections share.
pub(crate) struct Load {
    pub args: Args,
    pub scratch: Scratch,
    get: Template,
    set: Template,
    create: Template,
    delete: Template,
    multi: Template,
    children: Template,
    /// The next key that nobody has created.
    fresh_key: AtomicU64,
}

/// One connection's place in the workload.
pub(crate) struct Place {
    random: SmallRng,
    value_cursor: usize,
    to_delete: Option<u32>,
}

impl Load {
    pub fn new(args: Args) -> Result<Self, Error> {
        if args.parents.is_some() && matches!(args.workload, Workload::Multi | Workload::Children) {
            return Err(Error::Usage("multi and children keep their keys under one parent; leave out --parents"));
        }
        let scratch = Scratch::new(&args);
        let value = Hole::Value.marker();
        let path = |key| scratch.key_path(key).into();
        let set = |key| Op::SetData { path: path(key), data: Some(value.as_bytes()), version: -1 };
        let steps = (0..MULTI_STEPS).map(|step| set(if step == 0 { Hole::Key } else { Hole::NextKey }));
        let children = Read::GetChildren { path: scratch.base.clone().into(), watch: false, with_stat: false };
        Ok(Load {
            get: Template::new(&Request::Read(Read::GetData { path: path(Hole::Key), watch: false })),
            set: Template::new(&Request::Write(set(Hole::Key))),
            create: scratch.create_key(),
            delete: Template::new(&Request::Write(Op::Delete { path: path(Hole::Key), version: -1 })),
            multi: Template::new(&Request::Multi(steps.collect())),
            children: Template::new(&Request::Read(children)),
            fresh_key: AtomicU64::new(0),
            scratch,
            args,
        })
    }

    pub fn place(&self, connection: u32) -> Place {
        let value_cursor = self.scratch.filling.cursor(connection, self.args.connections);
        Place { random: rand::make_rng(), value_cursor, to_delete: None }
    }

    /// Sets the workload's watches, which belong to the connection and not to the session.
    pub async fn watch(&self, session: &mut Session) -> Result<(), Error> {
        let add = |path: String, mode| Request::Read(Read::AddWatch { path: path.into(), mode });
        if self.args.workload != Workload::Watch {
            Ok(())
        } else if self.args.recursive {
            session.call(&add(self.scratch.root.clone(), RECURSIVE_WATCH), "add a watch").await
        } else {
            let template = Template::new(&add(self.scratch.key_path(Hole::Key), PERSISTENT_WATCH));
            self.scratch.for_each_key(session, &template, "add a watch").await
        }
    }

    /// Queues requests until the pipeline is full or the workload has no more. Returns how many.
    pub fn top_up(&self, place: &mut Place, session: &mut Session) -> u32 {
        let before = session.in_flight();
        while session.in_flight() < self.args.depth
            && let Some((template, key)) = self.next_request(place)
        {
            let xid = session.issue();
            template.stamp(xid, key, &self.scratch.filling, &mut place.value_cursor, &mut session.link.outbox);
        }
        session.in_flight() - before
    }

    #[inline]
    fn next_request(&self, place: &mut Place) -> Option<(&Template, u32)> {
        let fresh_key = || self.fresh_key.fetch_add(1, Ordering::Relaxed);
        let template = match self.args.workload {
            Workload::Mixed if place.random.random_range(0..10u32) == 0 => &self.set,
            Workload::Get | Workload::Mixed => &self.get,
            Workload::Set | Workload::Watch => &self.set,
            Workload::Multi => &self.multi,
            Workload::Children => &self.children,
            Workload::CreateDelete => {
                return Some(match place.to_delete.take() {
                    Some(key) => (&self.delete, key),
                    None => (&self.create, *place.to_delete.insert(fresh_key() as u32)),
                });
            }
            Workload::Fill => {
                let key = fresh_key();
                return (key < self.args.keys.into()).then_some((&self.create, key as u32));
            }
            Workload::Sessions | Workload::Idle | Workload::Resume => return None,
        };
        Some((template, place.random.random_range(0..self.args.keys)))
    }

    /// A reply's error code, or 0. A multi that failed says so only in its body.
    #[inline]
    pub fn error_in(&self, header_err: i32, mut body: Reader) -> Result<i32, Malformed> {
        if header_err != 0 || self.args.workload != Workload::Multi {
            return Ok(header_err);
        }
        let mut step = MultiHeader::decode(&mut body)?;
        if step.opcode != opcode::ERROR {
            return Ok(0);
        }
        while !step.done {
            match body.int()? {
                0 => step = MultiHeader::decode(&mut body)?,
                code => return Ok(code),
            }
        }
        Ok(ErrorCode::RuntimeInconsistency as i32)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use zookery_wire::Encode;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        args: Args,
    }

    #[test]
    fn a_failed_multi_is_an_error_although_its_header_says_none() {
        let load = Load::new(Command::parse_from(["bench", "multi"]).args).unwrap();
        let mut body = Vec::new();
        (MultiHeader::failure(None), MultiHeader::failure(Some(ErrorCode::NoAuth)), MultiHeader::END).encode(&mut body);
        assert_eq!(load.error_in(0, Reader::new(&body)), Ok(ErrorCode::NoAuth as i32));
    }
}
