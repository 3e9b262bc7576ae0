//! A lab that cannot outlive this process: `lab hold` stops it when its stdin closes.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::script;

pub(crate) struct Held {
    holder: Child,
    home: PathBuf,
}

impl Held {
    pub(crate) fn start(up_arguments: &[&str]) -> Result<Self, String> {
        // Install missing tools first, while stderr is still visible to the user.
        script::kubectl();

        let mut command = script::command();
        command.arg("hold").args(up_arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // `lab hold` cleans up after this process has ended, so it must neither keep the test
        // runner's pipes open nor be killed by a signal to the runner's process group.
        let errors = tempfile::NamedTempFile::new().expect("a temporary file can be made");
        command.stderr(errors.reopen().expect("a temporary file can be opened"));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut holder = command.spawn().expect("the lab's script starts");

        let stdout = holder.stdout.take().expect("stdout is piped");
        match BufReader::new(stdout).lines().next() {
            Some(Ok(home)) => Ok(Self {
                holder,
                home: home.into(),
            }),
            _ => {
                let _ = holder.wait();
                let errors = std::fs::read_to_string(errors).unwrap_or_default();
                Err(format!("the lab did not start:\n{errors}"))
            }
        }
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // `wait` closes stdin first.
        let _ = self.holder.wait();
    }
}
