//! A scratch installation: a zoo.cfg beside a data directory.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use zookery_config::{Config, Environment, Error};

pub const ALONE: &str = "dataDir=@DATA@\nclientPort=2181\n";
pub const THREE: &str =
    "dataDir=@DATA@\nserver.1=a:2888:3888;2181\nserver.2=b:2888:3888;2181\nserver.3=c:2888:3888;2181\n";

pub struct Site(TempDir);

impl Site {
    /// `@DATA@` in `text` stands for the data directory, whose name needs escapes and is not ASCII.
    pub fn new(text: &str) -> Site {
        let site = Site(tempfile::Builder::new().prefix("zoo é #").tempdir().unwrap());
        site.write("zoo.cfg", site.fill(text));
        site
    }

    pub fn with_id(self, id: impl AsRef<[u8]>) -> Site {
        self.write("data/myid", id);
        self
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace("@DATA@", self.path("data").to_str().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn try_load(&self, variables: &[(&str, &str)]) -> Result<Config, Error> {
        let env: Environment = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        Config::load(&self.path("zoo.cfg"), &env)
    }

    #[track_caller]
    pub fn load(&self) -> Config {
        self.try_load(&[]).unwrap()
    }

    /// Checks that loading fails with a cure and with each of `fragments`, and returns the message.
    #[track_caller]
    pub fn refuses(&self, variables: &[(&str, &str)], fragments: &[&str]) -> String {
        let message = self.try_load(variables).unwrap_err().to_string();
        for fragment in fragments.iter().chain(&["\nhelp: "]) {
            assert!(message.contains(fragment), "{fragment:?} is missing from: {message}");
        }
        message
    }
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
