//! Which four-letter words may be run.

use std::collections::BTreeSet;

/// `4lw.commands.whitelist`, with the words that ZooKeeper always adds to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Whitelist(BTreeSet<String>);

impl Whitelist {
    pub(crate) fn new(list: &str, read_only_mode: bool) -> Whitelist {
        let listed = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
        // `zkServer.sh status` needs srvr, and read-only clients poll isro to find a writable server.
        let implied = ["srvr"].into_iter().chain(read_only_mode.then_some("isro"));
        Whitelist(listed.chain(implied).map(str::to_owned).collect())
    }

    pub fn allows(&self, word: &str) -> bool {
        self.0.contains("*") || self.0.contains(word)
    }
}
