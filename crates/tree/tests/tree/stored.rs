//! The snapshot format, written out a second time. It pins the format, and makes trees that writes cannot.

use std::io;

use bincode::config::standard;
use serde::{Deserialize, Serialize};
use zookery_tree::{Holder, Tree};

#[derive(Clone, Serialize, Deserialize)]
pub enum Record {
    Session(Holder, i32, [u8; 16]),
    Acl(u32, Vec<(i32, String, String)>),
    Node(Node),
    End { zxid: i64, time: i64 },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub id: u32,
    pub parent: u32,
    pub acl: u32,
    pub name: Vec<u8>,
    data: Option<Vec<u8>>,
    pub lifetime: Lifetime,
    zxids_and_times: [i64; 5],
    versions: [i32; 2],
    pub counter: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Lifetime {
    Persistent,
    Ephemeral(i64),
    Container,
    Ttl(i64),
}

pub fn records(tree: &Tree) -> Vec<Record> {
    let bytes = tree.view().into_blocks().collect::<Vec<_>>().concat();
    let (mut rest, mut records) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        records.push(bincode::serde::decode_from_std_read(&mut rest, standard()).unwrap());
    }
    records
}

pub fn load(records: &[Record]) -> io::Result<Tree> {
    Tree::from_blocks(records.iter().map(|record| Ok(bincode::serde::encode_to_vec(record, standard()).unwrap())))
}

pub fn node<'a>(records: &'a mut [Record], name: &str) -> &'a mut Node {
    let named = |record: &'a mut Record| match record {
        Record::Node(node) if node.name == name.as_bytes() => Some(node),
        _ => None,
    };
    records.iter_mut().find_map(named).unwrap()
}
