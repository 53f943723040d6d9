//! The crate as its callers see it: files and variables in, a `Config` or a message out.

mod dynamic;
mod flags;
mod loading;
mod mistakes;
mod properties;
mod server_lines;
mod site;
