//! A damaged snapshot gives an error. Checksums are the store's job, so one that still makes sense may load.

use std::io;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use zookery_tree::{Change, Command, Outcome, Reply, Tree};
use zookery_wire::{Op, flags};

use crate::harness::{Harness, Picture, create, load};
use crate::history::{config, history};
use crate::stored::{self, Lifetime, Record, node};

fn sample() -> Harness {
    let mut harness = Harness::new(Tree::default());
    let nodes = [("/p", flags::PERSISTENT), ("/p/q", flags::CONTAINER), ("/p/e", flags::EPHEMERAL), ("/t", flags::TTL)];
    let ops = nodes.map(|(path, mode)| Op::Create(create(path, mode)));
    assert_eq!(harness.write(0, Change::Multi(ops.into())).reply, Reply::Multi);
    harness
}

fn is_refused(loaded: io::Result<Tree>) -> bool {
    loaded.is_err_and(|error| error.kind() == io::ErrorKind::InvalidData)
}

#[test]
fn a_snapshot_cut_anywhere_is_refused() {
    let bytes: Vec<u8> = sample().tree.view().into_blocks().flatten().collect();
    for length in 0..bytes.len() {
        assert!(is_refused(Tree::from_blocks([Ok(bytes[..length].to_vec())].into_iter())), "cut at {length}");
    }
}

#[test]
fn a_read_error_is_passed_on() {
    let blocks = sample().tree.view().into_blocks().map(Ok).chain([Err(io::ErrorKind::TimedOut.into())]);
    assert_eq!(Tree::from_blocks(blocks).err().map(|error| error.kind()), Some(io::ErrorKind::TimedOut));
}

#[test]
fn a_tree_that_no_writes_could_make_is_refused() {
    let harness = sample();
    let (sound, owner) = (stored::records(&harness.tree), harness.holders[0].session);
    assert_eq!(Picture::of(&stored::load(&sound).unwrap()), Picture::of(&harness.tree));

    let mut accepted = Vec::new();
    let mut with = |fault, damage: &dyn Fn(&mut Vec<Record>)| {
        let mut records = sound.clone();
        damage(&mut records);
        accepted.extend((!is_refused(stored::load(&records))).then_some(fault));
    };
    with("a missing parent", &|all| node(all, "q").parent = 99);
    with("a missing ACL", &|all| node(all, "q").acl = 99);
    with("a node that is its own parent", &|all| node(all, "q").parent = node(all, "q").id);
    with("a cycle", &|all| node(all, "p").parent = node(all, "q").id);
    with("a repeated number", &|all| node(all, "t").id -= 1);
    with("a repeated name", &|all| node(all, "t").name = "p".into());
    with("a slash in a name", &|all| node(all, "t").name = "a/b".into());
    with("a name that is not text", &|all| node(all, "t").name = vec![0xff]);
    with("no config node", &|all| node(all, "config").name = "other".into());
    with("no quota node", &|all| node(all, "quota").name = "other".into());
    with("a config node that can be reaped", &|all| node(all, "config").lifetime = Lifetime::Ttl(1));
    with("a quota node that can be reaped", &|all| node(all, "quota").lifetime = Lifetime::Container);
    with("an ephemeral root", &|all| node(all, "").lifetime = Lifetime::Ephemeral(owner));
    with("an ephemeral with children", &|all| node(all, "p").lifetime = Lifetime::Ephemeral(owner));
    with("an ephemeral without its session", &|all| node(all, "e").lifetime = Lifetime::Ephemeral(99));
    with("a record after the end", &|all| all.push(all[0].clone()));
    assert_eq!(accepted, [""; 0]);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn whatever_loads_is_a_working_tree(
        past in history(),
        damage in vec((any::<Index>(), prop_oneof![0..8u8, any::<u8>()]), 1..3),
        future in history(),
    ) {
        let mut bytes: Vec<u8> = Harness::after(&past).tree.view().into_blocks().flatten().collect();
        damage.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        let Ok(tree) = Tree::from_blocks([Ok(bytes)].into_iter()) else { return Ok(()) };

        let mut harness = Harness::new(tree);
        future.iter().for_each(|action| drop(harness.act(action)));
        for holder in harness.tree.sessions().map(|session| session.holder).collect::<Vec<_>>() {
            harness.apply(harness.next_stamp(), &Command::Close(holder));
        }
        harness.tree.set_config(harness.next_stamp().zxid, "", &mut Outcome::default());
        prop_assert_eq!(harness.tree.ephemeral_count(), 0);
        prop_assert_eq!(Picture::of(&load(harness.tree.view())), Picture::of(&harness.tree));
    }
}
