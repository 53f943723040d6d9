//! Files to text, and text to the entries of a Java properties file.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use crate::Error;

/// Far above any real configuration; stops a wrong path, such as a snapshot's, from filling memory.
const MAX_FILE_BYTES: u64 = 4 << 20;

pub(crate) struct Entry {
    pub key: String,
    pub value: String,
    /// The lines that it covers, counted from 0.
    pub lines: Range<usize>,
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "too large for a configuration file"));
    }
    Ok(bytes)
}

/// UTF-8, or what a byte order mark says. Stray bytes become U+FFFD, so a Latin-1 comment does no harm.
pub(crate) fn decode(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    read_bytes(path).map(|bytes| decode(&bytes))
}

/// Splits after each LF, CRLF or lone CR.
pub(crate) fn split_lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n')).collect()
}

/// The entries of `text` in order, with stray spaces trimmed. `path` is for messages.
pub(crate) fn parse(path: &Path, text: &str) -> Result<Vec<Entry>, Error> {
    // Without the line end, the library would drop a last entry that ends in a backslash.
    let text = format!("{text}\n");
    let lines = split_lines(text.as_bytes());
    let mut entries = Vec::new();
    for parsed in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
        match parsed {
            Ok(line) => {
                let first = line.line_number() - 1;
                if let LineContent::KVPair(key, value) = line.consume_content() {
                    let continued = lines.iter().skip(first).take_while(|line| continues(line)).count();
                    let (key, value) = (key.trim().to_owned(), value.trim().to_owned());
                    entries.push(Entry { key, value, lines: first..first + continued + 1 });
                }
            }
            Err(error) => {
                let number = error.line_number().unwrap_or(1);
                // Unlike Java, the library unescapes comments too, and so trips over `# C:\users`.
                if !lines.get(number - 1).is_some_and(|line| is_comment(line)) {
                    return Err(Error::new(
                        format!(
                            "{}:{number}: a \\u escape is not followed by the four hex digits of a character",
                            path.display()
                        ),
                        "write the character itself in UTF-8, or double the backslash if it is meant literally",
                    ));
                }
            }
        }
    }
    Ok(entries)
}

fn continues(line: &[u8]) -> bool {
    let backwards = line.iter().rev().skip_while(|byte| matches!(byte, b'\r' | b'\n'));
    backwards.take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start().first(), Some(b'#' | b'!'))
}
