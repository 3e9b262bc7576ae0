//! Finds namespaces and pods in a file, line by line.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::fields::Fields;
use super::mention::{Mention, Role};
use super::pairs;
use crate::text::after_escape;

/// Forms in which `NS` is certainly a namespace, and `POD` a pod in it.
const PATTERNS: [&str; 12] = [
    // A row in the description of a node.
    r"^  NS  +POD  +\S+ \(\d+%\)",
    // The kubelet's log folders and links, and its older way to name a pod.
    r"/pods/NS_POD_UID",
    r"/containers/POD_NS_[a-z0-9-]+\.log",
    r"POD_NS\(UID\)",
    // The runtime's names for sandboxes and containers.
    r"POD_NS_UID_\d",
    // kubectl's drain.
    r#"pods/\\*"POD\\*" -n \\*"NS\\*""#,
    // The API server's paths and messages.
    r#"/namespaces/NS/(?:pods/POD)?"#,
    r#"namespaces? \\*"NS\\*""#,
    r"system:serviceaccount:NS:",
    // The cluster's DNS.
    r"NS\.(?:svc|pod)\.cluster\b",
    r"\.NS\.svc\b",
    r"-\d+\.NS\.pod\b",
];

static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let named = |pattern: &&str| regex(pattern, "?<namespace>", "?<pod>");
    PATTERNS.iter().map(named).collect()
});

/// All patterns in one regex, which rules out most lines with a single search.
static ANY: LazyLock<Regex> = LazyLock::new(|| regex(&PATTERNS.join("|"), "?:", "?:"));

fn regex(pattern: &str, namespace_group: &str, pod_group: &str) -> Regex {
    let pattern = format!("(?-u){pattern}")
        .replace("NS", &format!("({namespace_group}[a-z0-9-]+)"))
        .replace("POD", &format!("({pod_group}[a-z0-9.-]+)"))
        .replace("UID", "[0-9a-f-]{32,}");
    Regex::new(&pattern).expect("the pattern is valid")
}

#[derive(Default)]
pub(in crate::anonymize) struct Scanner {
    fields: Fields,
    /// Whether the lines are rows of the table of processes and their pods.
    in_process_table: bool,
}

impl Scanner {
    pub(in crate::anonymize) fn scan(&mut self, line: &[u8]) -> Vec<Mention> {
        let mut found = Vec::new();
        self.fields.scan(line, &mut found);
        self.in_process_table = match line.first() {
            Some(b'0'..=b'9') => self.in_process_table,
            _ => line.starts_with(b"PID ") && line.ends_with(b" POD"),
        };
        pairs::scan(line, self.in_process_table, &mut found);
        if ANY.is_match(line) {
            for groups in EACH.iter().flat_map(|pattern| pattern.captures_iter(line)) {
                let group = |name| {
                    let range = groups.name(name).map_or(0..0, |found| found.range());
                    &line[after_escape(line, range.start).min(range.end)..range.end]
                };
                found.extend(Mention::new(group("namespace"), group("pod"), Role::Pod));
            }
        }
        found
    }
}
