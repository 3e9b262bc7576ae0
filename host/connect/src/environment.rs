//! The parts of a process's environment that decide where it connects.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::PathBuf;

/// The variables, folders and terminal that kubectl looks at. Tests build their own.
#[derive(Default, Clone)]
pub struct Environment {
    /// `KUBECONFIG`, `HTTPS_PROXY`, `KUBERNETES_SERVICE_HOST` and the like.
    pub variables: BTreeMap<OsString, OsString>,
    pub home: Option<PathBuf>,
    /// The folder where a pod's `token`, `ca.crt` and `namespace` are mounted.
    pub service_account: PathBuf,
    /// Whether standard input is a terminal, on which a credential plugin may prompt.
    pub terminal: bool,
}

impl Environment {
    pub fn of_process() -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            home: std::env::home_dir(),
            service_account: "/var/run/secrets/kubernetes.io/serviceaccount".into(),
            terminal: std::io::stdin().is_terminal(),
        }
    }

    /// As in Go, an empty variable counts as unset.
    pub(crate) fn variable_os(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(OsStr::new(name))?;
        (!value.is_empty()).then_some(value.as_os_str())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variable_os(name)?.to_str()
    }
}
