//! Finds the kubeconfig files and merges them by kubectl's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::schema::{Cluster, Context, Document, Field, Origin, User};
use super::syntax::parse;
use crate::text::{cause, read_bounded};
use crate::{ConnectError, ConnectOptions, Environment};

/// The merged kubeconfig files. If several define the same entry or a current context, the first
/// file wins. The fields of an entry are never mixed.
#[derive(Default)]
pub(crate) struct Kubeconfig {
    /// The files that `--kubeconfig` or `KUBECONFIG` asked for, whether they exist or not.
    pub(crate) requested: Vec<PathBuf>,
    pub(crate) found: Vec<PathBuf>,
    pub(crate) missing: Vec<PathBuf>,
    pub(crate) current_context: Option<String>,
    pub(crate) clusters: BTreeMap<String, Cluster>,
    pub(crate) contexts: BTreeMap<String, Context>,
    pub(crate) users: BTreeMap<String, User>,
}

impl Kubeconfig {
    pub(crate) fn load(
        options: &ConnectOptions,
        environment: &Environment,
    ) -> Result<Self, ConnectError> {
        let given = |path: &PathBuf| !path.as_os_str().is_empty();
        let flag = options.kubeconfig.clone().filter(given);
        let list = environment.variable_os("KUBECONFIG");
        if flag
            .as_deref()
            .map(Path::as_os_str)
            .or(list)
            .is_some_and(is_contents)
        {
            let subject = if flag.is_some() {
                "--kubeconfig"
            } else {
                "KUBECONFIG"
            };
            let remedy = "save them to a file and give its path";
            return Err(ConnectError::setting(
                subject,
                "holds a kubeconfig's contents",
                remedy,
            ));
        }
        let mut merged = Self::default();
        let paths = match (&flag, list) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) => std::env::split_paths(list).filter(given).collect(),
            (None, None) => {
                if let Some(home) = &environment.home {
                    merged.add_file(&home.join(".kube").join("config"), false)?;
                }
                return Ok(merged);
            }
        };
        for path in paths {
            if !merged.requested.contains(&path) {
                merged.add_file(&path, flag.is_some())?;
                merged.requested.push(path);
            }
        }
        Ok(merged)
    }

    fn add_file(&mut self, path: &Path, required: bool) -> Result<(), ConnectError> {
        let bytes = match read_bounded(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound && !required => {
                self.missing.push(path.to_owned());
                return Ok(());
            }
            Err(error) => {
                let (path, cause) = (path.to_owned(), cause(&error));
                return Err(ConnectError::UnreadableKubeconfig { path, cause });
            }
        };
        let document = parse(&bytes).and_then(validated).map_err(|problem| {
            let path = path.to_owned();
            ConnectError::MalformedKubeconfig { path, problem }
        })?;
        self.merge(document, path);
        self.found.push(path.to_owned());
        Ok(())
    }

    fn merge(&mut self, document: Document, path: &Path) {
        let origin = |kind: &str, name: &str| Origin {
            subject: format!("the {kind} {name:?} in {}", path.display()),
            file: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
        };
        if self.current_context.is_none() {
            self.current_context = document.current_context.given().map(str::to_owned);
        }
        for Field(entry) in document.clusters.0 {
            let mut cluster = entry.cluster.0;
            cluster.origin = origin("cluster", &entry.name);
            self.clusters.entry(entry.name.0).or_insert(cluster);
        }
        for Field(entry) in document.users.0 {
            let mut user = entry.user.0;
            user.origin = origin("user", &entry.name);
            self.users.entry(entry.name.0).or_insert(user);
        }
        for Field(entry) in document.contexts.0 {
            self.contexts.entry(entry.name.0).or_insert(entry.context.0);
        }
    }
}

/// Detects a kubeconfig's contents given in place of its path, a common mistake in CI. An error
/// about a missing file would print those contents, credentials included.
fn is_contents(value: &OsStr) -> bool {
    let value = value.to_string_lossy();
    let base64_starts = ["YXBpVmVyc2lvb", "a2luZDo", "LS0tC", "eyJ", "ewog"];
    value.trim().contains('\n')
        || value.contains("clusters:")
        || value.contains("\"clusters\"")
        || base64_starts.iter().any(|start| value.starts_with(start))
}

fn validated(document: Document) -> Result<Document, String> {
    if document.kind.given().is_some_and(|kind| kind != "Config") {
        return Err("its kind is not Config".into());
    }
    for (list, entries) in [
        ("clusters", &document.clusters),
        ("contexts", &document.contexts),
        ("users", &document.users),
    ] {
        let mut seen = BTreeSet::new();
        let mut names = entries.iter().map(|entry| entry.name.as_str());
        if let Some(name) = names.find(|name| !seen.insert(*name)) {
            return Err(format!("two {list} are named {name:?}"));
        }
    }
    Ok(document)
}
