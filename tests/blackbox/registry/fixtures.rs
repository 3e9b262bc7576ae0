//! A user's folder, and the programs that run in it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::puppet::Puppet;
use crate::support::{GATHER, Said};

/// This only has the form of a signature, which is all that push and pull check.
pub(super) const SIGNATURE: &str = "untrusted comment: a\nAAAA\ntrusted comment: b\nAAAA\n";

/// Skips the test unless these programs are installed.
macro_rules! needs {
    ($($program:literal),+) => {
        if !$crate::registry::fixtures::installed(&[$($program),+]) {
            return;
        }
    };
}
pub(super) use needs;

/// Returns whether all programs are installed. A missing one skips the test, or fails it in CI.
pub(super) fn installed(programs: &[&str]) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = |program: &str| env::split_paths(&path).any(|dir| dir.join(program).is_file());
    let Some(missing) = programs.iter().find(|program| !found(program)) else {
        return true;
    };
    gather_harness::skip(&format!(
        "{missing} is not on PATH; `make test` provides it"
    ));
    false
}

/// The working folder and the home of every command that a test runs.
pub(super) struct Home {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Home {
    pub(super) fn empty() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    /// Holds the plugin `acme.wasm`.
    pub(super) fn new() -> Self {
        let home = Self::empty();
        Puppet::named("acme", "").save_in(home.path());
        home
    }

    pub(super) fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    #[track_caller]
    pub(super) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap()
    }

    pub(super) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// `gather plugin`, with arguments that are split at spaces.
    pub(super) fn gather(&self, arguments: &str) -> Said {
        let mut command = self.command(GATHER);
        command.arg("plugin").args(arguments.split_whitespace());
        command.output().unwrap().into()
    }

    /// Another program, which must succeed.
    #[track_caller]
    pub(super) fn tool(&self, line: &str) {
        let mut words = line.split_whitespace();
        let mut command = self.command(words.next().unwrap());
        Said::from(command.args(words).output().unwrap()).exits(0);
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let (folder, inherited) = (self.path().display(), env::var("PATH").unwrap());
        command
            .current_dir(self.path())
            .env_clear()
            .env("PATH", format!("{folder}/bin:{inherited}"))
            .env("HOME", self.path())
            .env("XDG_RUNTIME_DIR", self.path())
            // Run by root, skopeo would otherwise keep its cache under /var/lib.
            .env("_CONTAINERS_ROOTLESS_UID", "1000")
            .envs(self.variables.iter().cloned());
        command
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}
