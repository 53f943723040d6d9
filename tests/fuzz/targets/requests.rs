//! Any bytes from a client: decoded, logged, applied and snapshotted.

#![no_main]

use libfuzzer_sys::fuzz_target;
use zookery_fuzz::member::Member;
use zookery_fuzz::{conversation, write_seed};
use zookery_tree::{Command, Tree};
use zookery_wire::ConnectRequest;

fuzz_target!(init: write_seed(&conversation::frames()), |bytes: &[u8]| {
    let _ = ConnectRequest::decode(bytes);
    let _ = Command::decode(bytes);
    let mut member = Member::new(Tree::default());
    member.serve(bytes);
    member.check_snapshot();
    member.wind_up();
    member.check_snapshot();
});
