//! Runs the real binary in a folder of its own, beside a copy of the project's matrix.

#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
    stdout: Vec<u8>,
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn spawn(command: &mut Command) -> Child {
    let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    piped.spawn().expect("stackproof starts")
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_keys("")
    }

    /// The project's matrix, with more keys at its end.
    pub fn with_keys(keys: &str) -> Self {
        Self::with_matrix(
            &(fs::read_to_string(in_checkout("matrix.yaml")).expect("the project's matrix") + keys),
        )
    }

    pub fn with_matrix(text: &str) -> Self {
        let sandbox = Self(
            tempfile::Builder::new()
                .prefix("stackproof, tést ")
                .tempdir()
                .expect("a folder"),
        );
        sandbox.write("matrix.yaml", text);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file in the sandbox")).expect("a folder");
        fs::write(path, text).expect("a file");
    }

    /// `words` are split as a shell would.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stackproof"));
        command
            .args(shlex::split(words).expect("closed quotes"))
            .current_dir(self.0.path());
        command
            .env_remove("STACKPROOF_FAULT")
            .env_remove("DEBUGINFOD_URLS")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GITHUB_RUN_ID")
            .env_remove("CI");
        // No test may reach a public registry, or lean on Debian's slow services.
        command.env("STACKPROOF_REGISTRY_MIRROR", "127.0.0.1:1");
        command.env("STACKPROOF_DEBIAN_ARCHIVE", "off");
        command.env("STACKPROOF_DEBIAN_SNAPSHOT", "off");
        command
    }

    pub fn run(&self, words: &str) -> Ended {
        Ended::of(&mut self.command(words))
    }

    pub fn spawn(&self, words: &str) -> Child {
        spawn(&mut self.command(words))
    }

    /// Runs a command with `keys` as its input.
    pub fn type_into(&self, words: &str, keys: &str) -> Ended {
        self.write("keys", keys);
        let keys = fs::File::open(self.path("keys")).expect("a file");
        Ended::of(self.command(words).stdin(keys))
    }

    /// Runs a command with the folder `cache` of the sandbox as its cache.
    pub fn run_with_cache(&self, cache: &str, words: &str) -> Ended {
        Ended::of(
            self.command(words)
                .env("STACKPROOF_CACHE", self.path(cache)),
        )
    }

    pub fn results(&self) -> Value {
        serde_json::from_str(&self.read("results/results.json")).expect("results.json is JSON")
    }

    /// The result of a run of one cell.
    #[track_caller]
    pub fn only_cell(&self, verdict: &str) -> Value {
        let results = self.results();
        let [cell] = results["cells"].as_array().expect("a list").as_slice() else {
            panic!("{results:#}")
        };
        assert_eq!(cell["verdict"], verdict, "{cell:#}");
        cell.clone()
    }
}

impl Ended {
    pub fn after(child: Child) -> Self {
        child.wait_with_output().expect("stackproof ends").into()
    }

    pub fn of(command: &mut Command) -> Self {
        command.output().expect("stackproof starts").into()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        self.exits(0).printed_json()
    }

    /// The standard output alone, however the command ended.
    #[track_caller]
    pub fn printed_json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}", self.text))
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(
            self.text.contains(words),
            "{words:?} is not in:\n{}",
            self.text
        );
        self
    }
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text =
            String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        Self {
            code: output.status.code(),
            text,
            stdout: output.stdout,
        }
    }
}
