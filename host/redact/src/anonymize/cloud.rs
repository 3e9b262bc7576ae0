//! Finds what identifies a cloud customer: accounts, subscriptions, projects, tenancies and their
//! resources.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::edit::MASK;
use crate::text::is_one_of;

/// Every capture group is an identifier. Case is ignored, and the words in capitals are
/// placeholders that [`PARTS`] defines.
const PATTERNS: [&str; 21] = [
    // AWS
    r"arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:(\d{12})(?::[a-z-]+[/:](?:[\w.+=-]+/)*(NAME))?",
    r"(\d{12})\.dkr[.-]ecr",
    r"(?:account|owner)(?:[ _-]?id)?IS(\d{12})\b",
    r"\b(?:cr|eni|sg|subnet|vol|vpc)-([0-9a-f]{17})\b",
    r"(?:eks|eksctl)\.[a-z.]+/cluster-nameIS(NAME)",
    // Azure
    r"(?:/subscriptions|login\.microsoftonline\.com|sts\.windows\.net)/(GUID)",
    r"(?:subscription|tenant|client|principal|vnetgu)[ _-]?(?:id)?IS(GUID)",
    r"/resourcegroups/(NAME)",
    r"resource[_-]?group(?:[_-]?name)?IS(NAME)",
    r"/providers/microsoft\.[a-z]+/[a-z]+/(NAME)",
    r"kubernetes\.azure\.com/(?:cluster|(?:pod)?network-(?:name|subnet))IS(NAME)",
    // Google
    r"gce://(PROJECT)/",
    r"\bprojects/(PROJECT)/(?:global|locations|regions|secrets|serviceaccounts|zones)/",
    r"(?:project[_-]?(?:id|number)|(?:cloud|core|gcp)_project)IS(PROJECT)",
    r"(?:gcr\.io|\.pkg\.dev)/(PROJECT)/",
    r"(PROJECT)\.(?:iam\.gserviceaccount\.com|svc\.id\.goog)",
    r"\.c\.(PROJECT)\.internal",
    r"googleapis\.com/instance_idIS(\d{6,})",
    // Oracle
    r"ocid1\.[a-z0-9]+\.[a-z0-9]+\.(?:[a-z0-9-]*\.){1,2}([a-z0-9]{16,})",
    r"ocir\.io/(NAME)/",
    // IBM
    r"ibm://([0-9a-f]{32})/",
];

/// The placeholders in [`PATTERNS`]. They have no upper bounds on length, which would multiply the
/// regex's states.
const PARTS: [(&str, &str); 4] = [
    // What separates a key from its value, including the `name` and `value` of a variable in JSON.
    ("IS", r#"[\\"']*(?:[:=]|,\\*"value\\*":)[ \t\\"']*"#),
    ("GUID", "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("PROJECT", "[a-z0-9][a-z0-9-]{4,}[a-z0-9]"),
    ("NAME", r"[a-z0-9](?:[\w.-]*[a-z0-9])?"),
];

/// Public projects and non-values such as `null`, which identify nobody.
const PUBLIC: &str = "cloud-provider-vsphere cos-cloud distroless etcd-development false \
    gke-release gke-release-staging google-containers google-samples k8s-artifacts-prod \
    kubebuilder none null projectsigstore true";

static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| PATTERNS.map(regex).into());

/// All patterns in one regex, which rules out most lines with a single search.
static ANY: LazyLock<Regex> = LazyLock::new(|| regex(&PATTERNS.join("|")));

fn regex(pattern: &str) -> Regex {
    let expand = |pattern: String, (word, part): &(&str, &str)| pattern.replace(word, part);
    let pattern = PARTS.iter().fold(format!("(?i-u){pattern}"), expand);
    Regex::new(&pattern).expect("the pattern is valid")
}

pub(super) fn find(line: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if !ANY.is_match(line) {
        return found;
    }
    for groups in EACH.iter().flat_map(|pattern| pattern.captures_iter(line)) {
        let ids = groups.iter().skip(1).flatten();
        let ids = ids.filter(|id| is_private(line, id.range()));
        found.extend(ids.map(|id| id.range()));
    }
    found
}

fn is_private(line: &[u8], range: Range<usize>) -> bool {
    let id = &line[range.clone()];
    let is_blank = id.iter().all(|byte| matches!(byte, b'0' | b'-'));
    let is_replaced = id == MASK.as_bytes() || id.starts_with(b"anon-");
    let of_kubernetes = line[..range.start].ends_with(b"k8s.gcr.io/");
    !(is_blank || is_replaced || of_kubernetes || is_one_of(id, PUBLIC))
}
