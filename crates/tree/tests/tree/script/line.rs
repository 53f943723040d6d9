//! One line of a script: a verb, a subject, and words that are bare or `key=value`.

use std::fmt::Debug;
use std::str::FromStr;

use zookery_wire::{Acl, Create, Op, flags, opcode, perms};

/// The letters of `zkCli`, in the order of their bits.
pub const PERM_LETTERS: &str = "rwcda";

pub struct Line<'a> {
    pub verb: &'a str,
    pub words: Vec<&'a str>,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut words = text.split_whitespace();
        Line { verb: words.next().unwrap(), words: words.collect() }
    }

    pub fn subject(&self) -> &'a str {
        self.words.first().unwrap_or(&"")
    }

    /// `""` is the empty path, and `<1f>` is the character with that code.
    pub fn path(&self) -> String {
        let character = |code| char::from_u32(u32::from_str_radix(code, 16).unwrap()).unwrap().to_string();
        let pieces = self.subject().trim_matches('"').split(['<', '>']).enumerate();
        pieces.map(|(at, piece)| if at % 2 == 0 { piece.to_owned() } else { character(piece) }).collect()
    }

    pub fn number<T: FromStr<Err: Debug>>(&self, key: &str) -> Option<T> {
        self.value(key).map(|value| value.parse().unwrap())
    }

    pub fn op(&self) -> Op<'a> {
        let (path, version) = (self.path().into(), self.number("version").unwrap_or(-1));
        match self.verb {
            "create" => Op::Create(self.create()),
            "delete" => Op::Delete { path, version },
            "set" => Op::SetData { path, data: self.data(), version },
            "setacl" => Op::SetAcl { path, acl: self.acl(), version },
            "check" => Op::Check { path, version },
            verb => panic!("{verb} is not a verb"),
        }
    }

    /// The opcode and flags that the Java client would pick, unless `op=` or `flags=` says otherwise.
    fn create(&self) -> Create<'a> {
        let has = |word| self.words.contains(&word);
        let ttl_ms = self.number("ttl");
        let (opcode, flags) = match (has("ephemeral"), has("sequential")) {
            _ if has("container") => (opcode::CREATE_CONTAINER, flags::CONTAINER),
            (_, false) if ttl_ms.is_some() => (opcode::CREATE_TTL, flags::TTL),
            (_, true) if ttl_ms.is_some() => (opcode::CREATE_TTL, flags::TTL_SEQUENTIAL),
            (false, false) => (opcode::CREATE, flags::PERSISTENT),
            (true, false) => (opcode::CREATE, flags::EPHEMERAL),
            (false, true) => (opcode::CREATE, flags::SEQUENTIAL),
            (true, true) => (opcode::CREATE, flags::EPHEMERAL_SEQUENTIAL),
        };
        Create {
            opcode: self.number("op").unwrap_or(opcode),
            path: self.path().into(),
            data: self.data(),
            acl: self.acl(),
            flags: self.number("flags").unwrap_or(flags),
            ttl_ms: ttl_ms.unwrap_or(-1),
        }
    }

    /// Null unless given.
    fn data(&self) -> Option<&'a [u8]> {
        self.value("data").map(str::as_bytes)
    }

    /// Entries like `scheme:id:rw`, with commas between them. Open to all unless given.
    fn acl(&self) -> Vec<Acl<'a>> {
        let Some(text) = self.value("acl") else { return vec![Acl::anyone(perms::ALL)] };
        let entry = |text: &'a str| {
            let (scheme, rest) = text.split_once(':').unwrap();
            let (id, letters) = rest.rsplit_once(':').unwrap();
            let perms = letters.chars().map(|letter| 1 << PERM_LETTERS.find(letter).unwrap()).sum();
            Acl { perms, scheme: scheme.into(), id: id.into() }
        };
        text.split_terminator(',').map(entry).collect()
    }

    fn value(&self, key: &str) -> Option<&'a str> {
        self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}
