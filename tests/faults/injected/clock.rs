//! Jumps of the wall clock.

use zookery_harness::request::{PING, create, exists};
use zookery_wire::{Acl, Create, Op, Request, flags, opcode, perms};

use super::shim::{self, Fault};
use crate::support::*;

const DAY_SECONDS: i64 = 86_400;

fn create_with_ttl(path: &str, ttl_ms: i64) -> Request<'_> {
    let (opcode, acl) = (opcode::CREATE_TTL, vec![Acl::anyone(perms::ALL)]);
    Request::Write(Op::Create(Create { opcode, path: path.into(), data: None, acl, flags: flags::TTL, ttl_ms }))
}

#[tokio::test]
async fn a_jump_either_way_expires_nothing_and_stops_no_timer() {
    let ensemble = shim::launch(3, &[STEADY, ("znode.container.checkIntervalMs", "100")]).await;
    let elected = term(&ensemble);
    let mut owner = Traffic::repeating(owner_of(&ensemble[1], "/owned", 10_000).await, PING).await;
    let mut witness = ensemble[0].client().await;
    witness.call(create_with_ttl("/an-hour", 3_600_000)).await.ok();
    let born = witness.call(exists("/an-hour")).await.stat().ctime;

    for days in [1, -1] {
        owner_of(&ensemble[2], "/silent", 2000).await;
        ensemble.iter().for_each(|member| Fault::ClockOffsetSeconds(days * DAY_SECONDS).begin(member));
        let stamp = format!("/after{days}");
        witness.call(create(&stamp, b"")).await.ok();
        let jump_ms = witness.call(exists(&stamp)).await.stat().ctime - born;
        assert!(jump_ms * days > DAY_SECONDS * 900, "the clock moved by {jump_ms} ms");

        // These two going shows that the leader has looked at both kinds of timer since.
        witness.call(create_with_ttl("/a-moment", 1)).await.ok();
        until_gone(&mut witness, "/a-moment").await;
        until_gone(&mut witness, "/silent").await;
        assert!(is_present(&mut witness, "/owned").await);
        assert!(is_present(&mut witness, "/an-hour").await);
        owner.goes_on().await;
    }
    assert_eq!(term(&ensemble), elected);
}
