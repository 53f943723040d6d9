//! What the operator reads when a start is refused.

use std::io;
use std::path::Path;

/// A mistake in the configuration: where it is and what is wrong, then a `help:` line with the cure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}\nhelp: {help}")]
pub struct Error {
    problem: String,
    help: String,
}

impl Error {
    pub(crate) fn new(problem: impl Into<String>, help: impl Into<String>) -> Error {
        Error { problem: problem.into(), help: help.into() }
    }

    pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Error {
        Error::new(format!("cannot read {}: {cause}", path.display()), "check the path, and that this user may read it")
    }
}

/// Makes foreign text fit for one line of a log: escaped, and cut short if it is long.
pub(crate) fn printable(text: &str) -> String {
    const MAX_CHARS: usize = 200;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", text[..end].escape_debug()),
        None => text.escape_debug().to_string(),
    }
}
