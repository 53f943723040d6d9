//! Answers, as scripts spell them.

use std::cmp::Ordering;

use zookery_tree::{Caller, Event, Outcome, Reply, Step, Tree};
use zookery_wire::{Acl, ErrorCode, Stat, opcode};

use super::line::{Line, PERM_LETTERS};
use crate::harness::children;

pub fn reply(outcome: &Outcome, subject: &str) -> Vec<String> {
    match outcome.reply {
        Reply::Done => vec!["done".into()],
        Reply::Session(holder) => vec![format!("session {:#x}", holder.session)],
        Reply::Failed(error) => vec![format!("{error:?} {subject}").trim_end().into()],
        Reply::One => outcome.steps().map(step).collect(),
        Reply::Multi => outcome.steps().map(step).chain(["committed".into()]).collect(),
        Reply::MultiFailed { at, error, steps } => (0..steps)
            .map(|step| match step.cmp(&at) {
                Ordering::Less => "rolled back".into(),
                Ordering::Equal => format!("{error:?}"),
                Ordering::Greater => "not tried".into(),
            })
            .collect(),
    }
}

fn step(step: Step) -> String {
    match step.opcode {
        opcode::SET_DATA => format!("ok version={}", step.stat.version),
        opcode::SET_ACL => format!("ok aversion={}", step.stat.aversion),
        _ => format!("ok {}", escaped(step.path)).trim_end().into(),
    }
}

fn escaped(path: &str) -> String {
    path.chars().map(|c| if c.is_ascii() { c.to_string() } else { format!("<{:x}>", u32::from(c)) }).collect()
}

pub fn event(event: Event) -> String {
    format!("  {:?} {}", event.kind, event.path)
}

pub fn read(tree: &Tree, caller: &Caller, line: &Line) -> Result<String, ErrorCode> {
    let (path, subject) = (line.path(), line.subject());
    if line.verb == "getacl" {
        let entries: Vec<_> = tree.read_acl(&path, caller)?.0.iter().map(acl_entry).collect();
        return Ok(format!("{subject}: {}", entries.join(",")));
    }
    let node = tree.read(&path, caller)?;
    Ok(match (line.verb, node.data()) {
        ("get", None) => format!("{subject}: null"),
        ("get", Some(data)) => format!("{subject}: \"{}\"", data.escape_ascii()),
        ("ls", _) => list(subject, children(node)),
        ("count", _) => format!("{subject}: {} below", node.descendant_count()),
        _ => format!("{subject}: {}", stat(node.stat(), &line.words[1..])),
    })
}

/// The named fields, or all of them.
fn stat(stat: Stat, names: &[&str]) -> String {
    let fields = [
        ("czxid", stat.czxid.to_string()),
        ("mzxid", stat.mzxid.to_string()),
        ("pzxid", stat.pzxid.to_string()),
        ("ctime", stat.ctime.to_string()),
        ("mtime", stat.mtime.to_string()),
        ("version", stat.version.to_string()),
        ("cversion", stat.cversion.to_string()),
        ("aversion", stat.aversion.to_string()),
        ("owner", format!("{:#x}", stat.ephemeral_owner)),
        ("length", stat.data_length.to_string()),
        ("children", stat.num_children.to_string()),
    ];
    let wanted = fields.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
    wanted.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn acl_entry(entry: &Acl) -> String {
    let granted = PERM_LETTERS.char_indices().filter(|(bit, _)| entry.perms & 1 << bit != 0);
    format!("{}:{}:{}", entry.scheme, entry.id, granted.map(|(_, letter)| letter).collect::<String>())
}

pub fn sessions(tree: &Tree) -> String {
    list("sessions", tree.sessions().map(|it| format!("{:#x}/{}ms", it.holder.session, it.timeout_ms)))
}

pub fn list(label: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    format!("{label}: [{}]", items.join(" "))
}
