//! The Rust toolchain that builds plugins, as `guest-toolchain.sh` finds it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Options;
use crate::error::{BuildError, file_error};

const SCRIPT: &str = include_str!("../guest-toolchain.sh");

pub(crate) struct Toolchain {
    pub(crate) sysroot: PathBuf,
    /// Whether the user has told cargo to stay off the network.
    pub(crate) offline: bool,
}

impl Toolchain {
    /// `crate_dir` decides which of rustup's overrides and cargo's settings apply.
    pub(crate) fn find_or_install(crate_dir: &Path, options: Options) -> Result<Self, BuildError> {
        let output = Command::new("sh")
            .args(["-c", SCRIPT, "guest-toolchain.sh"])
            .current_dir(crate_dir)
            .stderr(options.stderr())
            .output()
            .map_err(file_error("run", Path::new("sh")))?;
        let answer = String::from_utf8_lossy(&output.stdout);
        match answer.trim_end().rsplit_once('\n') {
            Some((sysroot, network)) if output.status.success() => Ok(Self {
                sysroot: sysroot.into(),
                offline: network == "offline",
            }),
            _ if options.interactive => Err(BuildError::Shown("the search for Rust".into())),
            _ => Err(BuildError::Toolchain(
                String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            )),
        }
    }

    pub(crate) fn rustc(&self) -> PathBuf {
        self.sysroot.join("bin/rustc")
    }

    /// Some distributions keep cargo outside the sysroot.
    pub(crate) fn cargo(&self) -> PathBuf {
        let own = self.sysroot.join("bin/cargo");
        if own.exists() {
            return own;
        }
        env::var_os("CARGO").map_or_else(|| "cargo".into(), PathBuf::from)
    }

    /// Returns the path of the standard library's source on this machine, and its path in official
    /// builds. Panic messages contain the first if `rust-src` is installed, and otherwise the
    /// second.
    pub(crate) fn standard_library_paths(&self) -> Result<(PathBuf, String), BuildError> {
        let rustc = self.rustc();
        let output = Command::new(&rustc)
            .args(["--version", "--verbose"])
            .output()
            .map_err(file_error("run", &rustc))?;
        let description = String::from_utf8_lossy(&output.stdout);
        let commit = description
            .lines()
            .find_map(|line| line.strip_prefix("commit-hash: "))
            .unwrap_or("unknown");
        Ok((
            self.sysroot.join("lib/rustlib/src/rust"),
            format!("/rustc/{commit}"),
        ))
    }
}
