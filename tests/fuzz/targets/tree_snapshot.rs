//! Any bytes as a snapshot: either an error, or a tree that works.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use zookery_fuzz::member::Member;
use zookery_fuzz::{conversation, write_seed};
use zookery_tree::Tree;

static FRAMES: LazyLock<Vec<u8>> = LazyLock::new(conversation::frames);

fn valid_snapshot() -> Vec<u8> {
    let mut member = Member::new(Tree::default());
    member.serve(&FRAMES);
    member.tree.view().into_blocks().flatten().collect()
}

fuzz_target!(init: write_seed(&valid_snapshot()), |bytes: &[u8]| {
    if let Ok(tree) = Tree::from_blocks([Ok(bytes.to_vec())].into_iter()) {
        let mut member = Member::new(tree);
        member.serve(&FRAMES);
        member.wind_up();
        member.check_snapshot();
    }
});
