//! Damage to a valid store's segments, snapshot and metadata: never a panic, and never other contents.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use libfuzzer_sys::fuzz_target;
use zookery_fuzz::checksums;
use zookery_fuzz::directory::{self, Contents, Files};

#[derive(Arbitrary, Debug)]
struct Input {
    repair_checksums: bool,
    /// Each with the number of its file.
    damage: Vec<(u8, Damage)>,
}

#[derive(Arbitrary, Debug)]
enum Damage {
    Byte { at: u16, value: u8 },
    Word { at: u16, value: u64 },
    Zeros { at: u16, length: u8 },
    Copy { from: u16, to: u16, length: u8 },
    Resize { length: u16 },
}

impl Damage {
    fn apply(&self, file: &mut Vec<u8>) {
        let place = |at: u16| usize::from(at) % (file.len() + 1);
        let (at, bytes) = match *self {
            Damage::Byte { at, value } => (place(at), vec![value]),
            Damage::Word { at, value } => (place(at), value.to_le_bytes().into()),
            Damage::Zeros { at, length } => (place(at), vec![0; length.into()]),
            Damage::Copy { from, to, length } => {
                (place(to), file[place(from)..].iter().take(length.into()).copied().collect())
            }
            Damage::Resize { length } => return file.resize(usize::from(length) % 1024, 0),
        };
        file[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
    }
}

static VALID: LazyLock<(Files, Contents)> = LazyLock::new(|| {
    let files = directory::valid();
    for (path, bytes) in &files {
        let mut repaired = bytes.clone();
        checksums::repair(path, &mut repaired);
        assert!(repaired == *bytes, "checksums.rs does not know the format of {}", path.display());
    }
    let contents = directory::read(&files).expect("a valid store opens");
    assert_eq!((contents.entries.len(), contents.blocks.len()), (21, 3));
    (files, contents)
});

fuzz_target!(|input: Input| {
    let (valid, expected) = &*VALID;
    let mut files = valid.clone();
    for (file, damage) in &input.damage {
        damage.apply(&mut files[usize::from(*file) % valid.len()].1);
    }
    if input.repair_checksums {
        files.iter_mut().for_each(|(path, bytes)| checksums::repair(path, bytes));
        let _ = directory::read(&files);
    } else if let Ok(contents) = directory::read(&files) {
        assert_eq!(contents, *expected, "damage went unnoticed");
    }
});
