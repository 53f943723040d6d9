//! Sizes at which ZooKeeper breaks, or at which a small request could cost much.

use zookery_tree::{Change, Identity, Reply, Tree};
use zookery_wire::{Acl, Create, ErrorCode, EventKind, Op, flags, perms};

use crate::harness::{Answer, Harness, create};
use crate::history::Action;
use crate::stored::{self, Record};

fn make(harness: &mut Harness, path: &str, mode: i32) -> Answer {
    let answer = harness.write(0, Change::One(Op::Create(create(path, mode))));
    assert_eq!(answer.reply, Reply::One);
    answer
}

/// Making each level by its full path would take quadratic time.
fn chain(depth: u32) -> Tree {
    let mut harness = Harness::new(Tree::default());
    make(&mut harness, "/d", flags::PERSISTENT);
    let mut records = stored::records(&harness.tree);
    let (top, end) = (stored::node(&mut records, "d").clone(), records.pop());
    for id in top.id + 1..top.id + depth {
        let mut node = top.clone();
        (node.id, node.parent) = (id, id - 1);
        records.push(Record::Node(node));
    }
    records.extend(end);
    stored::load(&records).unwrap()
}

#[test]
fn a_path_20_000_deep_needs_little_stack() {
    let work = || {
        let mut harness = Harness::new(chain(19_990));
        for depth in 19_991..20_000 {
            make(&mut harness, &"/d".repeat(depth), flags::CONTAINER);
        }
        let (deepest, parent) = ("/d".repeat(20_000), "/d".repeat(19_999));
        make(&mut harness, &deepest, flags::EPHEMERAL);
        make(&mut harness, "/zookeeper/quota/d", flags::PERSISTENT);
        make(&mut harness, "/zookeeper/quota/d/zookeeper_stats", flags::PERSISTENT);
        let usage = harness.tree.peek("/zookeeper/quota/d/zookeeper_stats").unwrap().data();
        assert_eq!(usage, Some(&b"count=20000,bytes=0"[..]));

        let mut loaded = harness.reloaded();
        assert_eq!(loaded.tree.view().digest(), harness.tree.view().digest());
        assert_eq!(loaded.tree.data_size(), harness.tree.data_size());
        let events = loaded.act(&Action::Reconnect(0)).events;
        assert!(events == [(EventKind::Deleted, deepest), (EventKind::ChildrenChanged, parent.clone())]);
        assert!(loaded.tree.reapable(|_| 0, None).eq([parent]));
        assert_eq!(loaded.tree.peek("/d").unwrap().descendant_count(), 19_998);
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

fn with_root_counter(counter: u64) -> Harness {
    let mut records = stored::records(&Tree::default());
    stored::node(&mut records, "").counter = counter;
    Harness::new(stored::load(&records).unwrap())
}

#[test]
fn sequence_numbers_go_on_rising_where_zookeepers_stick() {
    for (counter, expected) in [
        (i32::MAX as u64, ["/q2147483647", "/q2147483648", "/q2147483649"]),
        (u32::MAX as u64, ["/q4294967295", "/q4294967296", "/q4294967297"]),
    ] {
        let mut harness = with_root_counter(counter);
        for name in expected {
            assert_eq!(make(&mut harness, "/q", flags::SEQUENTIAL).steps[0].0, name);
            harness = harness.reloaded();
        }
    }
}

#[test]
fn no_stored_counter_panics_a_create() {
    make(&mut with_root_counter(u64::MAX), "/q", flags::SEQUENTIAL);
}

fn with_identities(count: usize, name_length: usize) -> Harness {
    let mut harness = Harness::new(Tree::default());
    let identity = |n| Identity { scheme: "digest".into(), id: format!("{n:0name_length$}:hash").into() };
    harness.caller.identities = (0..count).map(identity).collect();
    harness
}

/// Permission masks are not validated, so each number gives a distinct entry.
fn create_for_creator(numbers: std::ops::Range<i32>) -> Op<'static> {
    let entry = |number: i32| Acl { perms: perms::ALL | number << 5, scheme: "auth".into(), id: "".into() };
    Op::Create(Create { acl: numbers.map(entry).collect(), ..create("/n", flags::SEQUENTIAL) })
}

#[test]
fn auth_entries_cannot_multiply_a_small_request_into_a_huge_tree() {
    let mut harness = with_identities(64, 1000);
    assert_eq!(harness.write(0, Change::One(create_for_creator(0..100))).reply, Reply::Failed(ErrorCode::InvalidAcl));

    // 40 KB on the wire, and 67 MB once expanded.
    let steps = (0..1000).map(|n| create_for_creator(n..n + 1)).collect();
    let reply = harness.write(0, Change::Multi(steps)).reply;
    assert!(matches!(reply, Reply::MultiFailed { error: ErrorCode::InvalidAcl, .. }), "{reply:?}");
}

#[test]
fn a_full_frame_of_creates_may_all_be_for_their_creator() {
    let steps = vec![create_for_creator(0..1); 25_000];
    assert_eq!(with_identities(3, 40).write(0, Change::Multi(steps)).reply, Reply::Multi);
}

#[test]
fn a_sessions_ephemeral_paths_are_bounded_also_after_a_reload() {
    let mut harness = Harness::new(Tree::default());
    let parent = format!("/{}", "p".repeat((1 << 20) - 4));
    make(&mut harness, &parent, flags::PERSISTENT);
    (10..74).for_each(|name| drop(make(&mut harness, &format!("{parent}/{name}"), flags::EPHEMERAL)));

    for mut harness in [harness.reloaded(), harness] {
        let one_more = Change::One(Op::Create(create("/one-more", flags::EPHEMERAL)));
        assert_eq!(harness.write(0, one_more).reply, Reply::Failed(ErrorCode::QuotaExceeded));
        harness.write(0, Change::One(Op::Delete { path: format!("{parent}/10").into(), version: -1 }));
        make(&mut harness, "/one-more", flags::EPHEMERAL);
    }
}

#[test]
fn an_acl_holds_1024_entries_and_each_step_of_a_multi_is_still_checked() {
    let mut harness = Harness::new(Tree::default());
    let with_acl = |entries: usize| {
        let user = |n| Acl { perms: perms::ALL, scheme: "digest".into(), id: format!("user{n}:hash").into() };
        let acl = (1..entries).map(user).chain([Acl::anyone(perms::READ)]).collect();
        Change::One(Op::Create(Create { acl, ..create("/guarded", flags::PERSISTENT) }))
    };
    assert_eq!(harness.write(0, with_acl(1025)).reply, Reply::Failed(ErrorCode::InvalidAcl));
    assert_eq!(harness.write(0, with_acl(1024)).reply, Reply::One);

    let check = Op::Check { path: "/guarded".into(), version: -1 };
    let steps = vec![check.clone(), check, Op::SetData { path: "/guarded".into(), data: None, version: -1 }];
    let refused = Reply::MultiFailed { at: 2, error: ErrorCode::NoAuth, steps: 3 };
    assert_eq!(harness.write(0, Change::Multi(steps)).reply, refused);
}
