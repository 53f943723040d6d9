//! One key's value, and its conversion to a type.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::printable;
use crate::properties::Entry;

/// A value that remembers where it was written, so that an error can point there.
pub(crate) struct Setting {
    /// `file:line`, or the name of a variable.
    pub place: String,
    /// The key as the operator wrote it.
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn in_file(path: &Path, entry: Entry) -> Setting {
        Setting { place: format!("{}:{}", path.display(), entry.lines.start + 1), name: entry.key, value: entry.value }
    }

    pub fn error(&self, problem: impl Display, help: impl Into<String>) -> Error {
        let (name, value) = (printable(&self.name), printable(&self.value));
        Error::new(format!("{}: {name}=\"{value}\": {problem}", self.place), help)
    }

    /// For values that may be secret.
    pub fn error_without_value(&self, problem: impl Display, help: impl Into<String>) -> Error {
        Error::new(format!("{}: {}: {problem}", self.place, printable(&self.name)), help)
    }

    pub fn boolean(&self) -> Result<bool, Error> {
        self.value.to_ascii_lowercase().parse().map_err(|_| self.error("not true or false", self.cure("true or false")))
    }

    /// A number as Java's `Integer.parseInt` reads it.
    pub fn decimal(&self, range: RangeInclusive<i64>) -> Result<i64, Error> {
        self.within(self.value.parse().ok(), range)
    }

    /// A number as Java's `Integer.decode` reads it, which is how ZooKeeper reads system properties.
    pub fn any_radix(&self, range: RangeInclusive<i64>) -> Result<i64, Error> {
        self.within(java_decode(&self.value), range)
    }

    pub fn path(&self) -> Result<PathBuf, Error> {
        if self.value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error("not valid UTF-8", "save the file as UTF-8"));
        }
        if self.value.contains(char::is_control) {
            return Err(
                self.error("holds a control character", "a backslash starts an escape here; use forward slashes")
            );
        }
        // Taken literally, this would put the data below the working directory.
        if self.value.starts_with(['"', '\'']) {
            return Err(self.error("quotes would be part of the path", "remove the quotes; spaces need none"));
        }
        Ok(PathBuf::from(&self.value))
    }

    fn within(&self, number: Option<i64>, range: RangeInclusive<i64>) -> Result<i64, Error> {
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let problem = if number.is_some() { "out of range" } else { "not a whole number" };
            self.error(problem, self.cure(&format!("a whole number from {} to {}", range.start(), range.end())))
        })
    }

    fn cure(&self, allowed: &str) -> String {
        let hint = if self.value.contains(" #") { "; a comment needs a line of its own" } else { "" };
        format!("set {} to {allowed}{hint}", printable(&self.name))
    }
}

fn java_decode(text: &str) -> Option<i64> {
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (radix, digits) = match ["0x", "0X", "#"].iter().find_map(|prefix| unsigned.strip_prefix(prefix)) {
        Some(digits) => (16, digits),
        None if unsigned.starts_with('0') => (8, unsigned),
        None => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    i64::from_str_radix(digits, radix).ok().map(|magnitude| sign * magnitude)
}
