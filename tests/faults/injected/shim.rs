//! Builds `shim.c`, preloads it into members, and switches its faults.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use zookery_harness::{Ensemble, Member};

use crate::support::BINARY;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fault-shim.so");
    // Another run may have the library loaded, so it is replaced and never rewritten.
    let draft = library.with_extension(std::process::id().to_string());
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/faults/injected/shim.c");
    let status = Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&draft).arg(source).arg("-ldl").status();
    assert!(status.expect("cc runs").success());
    fs::rename(draft, &library).unwrap();
    library
});

#[derive(Clone, Copy)]
pub enum Fault<'a> {
    DiskFull,
    FlushFails,
    FlushHangs,
    /// The process dies at the nth write, flush or unlink whose `PATH CALL` holds the text. A write gets halfway.
    Crash(u32, &'a str),
    /// Paths that hold this text cannot be opened for writing.
    ReadOnly(&'a str),
    ClockOffsetSeconds(i64),
    /// The name has this address. Other names have none.
    Resolves(&'a str, &'a str),
}

impl Fault<'_> {
    fn file(self, member: &Member) -> (PathBuf, String) {
        let (name, value) = match self {
            Fault::DiskFull => ("disk-full", String::new()),
            Fault::FlushFails => ("flush-fails", String::new()),
            Fault::FlushHangs => ("flush-hangs", String::new()),
            Fault::Crash(nth, text) => ("crash", format!("{nth} {text}")),
            Fault::ReadOnly(text) => ("read-only", text.into()),
            Fault::ClockOffsetSeconds(seconds) => ("clock-offset", seconds.to_string()),
            Fault::Resolves(name, address) => (name, address.into()),
        };
        (member.home().join(name), value)
    }

    pub fn begin(self, member: &Member) {
        let ((file, value), draft) = (self.file(member), member.home().join("next-fault"));
        fs::write(&draft, value).unwrap();
        fs::rename(draft, file).unwrap();
    }

    pub fn end(self, member: &Member) {
        fs::remove_file(self.file(member).0).unwrap();
    }
}

/// Stopped members that will run with the shim.
pub fn prepare(size: u64, settings: &[(&str, &str)]) -> Ensemble {
    let mut ensemble = Ensemble::new(BINARY, size);
    settings.iter().for_each(|(key, value)| ensemble.set(key, value));
    ensemble.set_env("LD_PRELOAD", &LIBRARY.to_string_lossy());
    for member in ensemble.iter_mut() {
        member.env.insert("FAULTS".into(), member.home().display().to_string());
    }
    ensemble
}

pub async fn launch(size: u64, settings: &[(&str, &str)]) -> Ensemble {
    let mut ensemble = prepare(size, settings);
    ensemble.start().await;
    ensemble
}
