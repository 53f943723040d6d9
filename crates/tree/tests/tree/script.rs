//! Runs `tests/scripts`. Each file starts with a fresh tree; `REWRITE=1` rewrites what they expect.
//!
//! A stanza's first word names a connection, and its other lines are that connection's requests. After the name,
//! `multi` sends them as one multi, `events` shows what watchers hear, and `unenforced` turns quotas off.
//! Every write takes the next zxid, counting from 1.

mod line;
mod show;

use std::collections::BTreeMap;

use datadriven::TestCase;
use zookery_tree::{Caller, Change, Command, Holder, Identity, Outcome, Reply, Stamp, Tree};
use zookery_wire::{Reader, Request};

use crate::harness::anonymous;
use line::Line;

#[test]
fn scripts() {
    datadriven::walk("tests/scripts", |file| {
        let mut story = Story::default();
        file.run(|stanza| story.play(stanza));
    });
}

#[derive(Default)]
struct Story {
    tree: Tree,
    outcome: Outcome,
    clock: i64,
    holders: BTreeMap<String, Holder>,
    callers: BTreeMap<String, Caller<'static>>,
    speaker: String,
    show_events: bool,
    enforce_quota: bool,
    output: Vec<String>,
}

impl Story {
    fn play(&mut self, stanza: &mut TestCase) -> String {
        let [multi, events, unenforced] = ["multi", "events", "unenforced"].map(|it| stanza.take_flag(it).unwrap());
        stanza.expect_empty().unwrap();
        (self.speaker, self.show_events, self.enforce_quota) = (stanza.directive.clone(), events, !unenforced);
        self.callers.entry(self.speaker.clone()).or_insert_with(anonymous);
        let lines: Vec<_> = stanza.input.lines().map(Line::parse).collect();
        if multi {
            self.send(&Request::Multi(lines.iter().map(Line::op).collect()), "");
        } else {
            lines.iter().for_each(|line| self.run(line));
        }
        self.output.drain(..).map(|line| line + "\n").collect()
    }

    fn run(&mut self, line: &Line) {
        let caller = self.callers.get_mut(&self.speaker).unwrap();
        let (subject, timeout_ms) = (line.subject(), line.number("timeout").unwrap_or(4000));
        let password = [line.number("password").unwrap_or(0); 16];
        let never_used_ms = line.number("never_used");
        match line.verb {
            "clock" => self.clock = subject.parse().unwrap(),
            "from" => caller.address = subject.parse().unwrap(),
            "auth" => caller.identities.push(Identity { scheme: "digest".into(), id: subject.to_owned().into() }),
            "super" => caller.unchecked = true,
            "open" => {
                self.apply(&Command::Open { server: line.number("server").unwrap_or(1), timeout_ms, password }, "")
            }
            "resume" => self.apply(&Command::Resume { seen: self.holders[subject], timeout_ms, password }, ""),
            "close" => self.apply(&Command::Close(self.holders[&self.speaker]), ""),
            "expire" => self.apply(&Command::Close(self.holders[subject]), ""),
            "reap" => self.apply(&Command::Reap { path: line.path().into(), never_used_ms }, ""),
            "config" => {
                self.tree.set_config(self.tree.zxid() + 1, subject, &mut self.outcome);
                self.report("");
            }
            "due" => self.output.push(show::list("due", self.tree.reapable(|_| self.clock, never_used_ms))),
            "ephemerals" => {
                self.output.push(show::list("ephemerals", self.tree.ephemerals(self.holders[subject].session)));
            }
            "sessions" => self.output.push(show::sessions(&self.tree)),
            "sees" => {
                let seen = self.outcome.events().filter(|event| event.is_visible_to(caller));
                self.output.extend(seen.map(show::event));
            }
            "get" | "stat" | "ls" | "count" | "getacl" => {
                let answer = show::read(&self.tree, caller, line);
                self.output.push(answer.unwrap_or_else(|error| format!("{error:?} {subject}")));
            }
            _ => self.send(&Request::Write(line.op()), subject),
        }
    }

    /// Goes through the wire and the log, since the decoder holds some of a multi's rules.
    fn send(&mut self, request: &Request, subject: &str) {
        let mut frame = Vec::new();
        request.encode_frame(1, &mut frame);
        let change = match Request::decode(request.opcode(), &mut Reader::new(&frame[12..])) {
            Ok(Request::Write(op)) => Change::One(op),
            Ok(Request::Multi(ops)) => Change::Multi(ops),
            Ok(other) => panic!("{other:?} is not a write"),
            Err(_) => return self.output.push("MarshallingError".into()),
        };
        let (holder, caller) = (self.holders[&self.speaker], self.callers[&self.speaker].clone());
        self.apply(&Command::Write { holder, caller, enforce_quota: self.enforce_quota, change }, subject);
    }

    fn apply(&mut self, command: &Command, subject: &str) {
        let mut logged = Vec::new();
        command.encode(&mut logged);
        let stamp = Stamp { zxid: self.tree.zxid() + 1, time: self.clock };
        self.tree.apply(stamp, &Command::decode(&logged).unwrap(), &mut self.outcome);
        self.report(subject);
    }

    fn report(&mut self, subject: &str) {
        self.output.extend(show::reply(&self.outcome, subject));
        let evicted = self.holders.iter().filter(|(_, holder)| self.outcome.evicted == Some(**holder));
        self.output.extend(evicted.map(|(name, _)| format!("  evicts {name}")));
        self.output.extend(self.outcome.over_quota.iter().map(|path| format!("  over the soft quota of {path}")));
        if self.show_events {
            self.output.extend(self.outcome.events().map(show::event));
        }
        if let Reply::Session(holder) = self.outcome.reply {
            self.holders.insert(self.speaker.clone(), holder);
        }
    }
}
