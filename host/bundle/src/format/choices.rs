//! What the user chose for a run, which holds for the runs that resume it. These JSON keys are a
//! public format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Choices {
    pub passive: bool,
    pub busy_nodes: Option<String>,
    pub concurrency: Option<u16>,
    /// Every node that a run so far was kept to. Empty if one was about all nodes.
    pub nodes: BTreeSet<String>,
    /// The `-l` and `--sample` that gave the nodes. They could give others if applied again.
    pub node_selector: Option<String>,
    pub sample: Option<usize>,
    /// The `--since` that gave the time from which logs were asked for.
    pub since_seconds: Option<u64>,
    /// Analyzers too.
    pub plugins: BTreeMap<String, ChosenPlugin>,
    pub has_policy_flag: bool,
    /// Of the site's redaction rules, which can be secret themselves.
    pub rules_sha256: Option<String>,
    pub file_limit: Option<u64>,
    pub bundle_limit: Option<u64>,
    pub max_size: Option<u64>,
    pub no_archive: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ChosenPlugin {
    pub is_from_file: bool,
    /// `None` for a value that redaction would mask.
    pub settings: BTreeMap<String, Option<String>>,
}
