//! Labels and annotations.

use gather_kube::Json;
use serde_json::Value;

use crate::page::{Page, shorten};

/// kubectl cuts annotations and a CSI volume's attributes to this many bytes.
pub(crate) const LONGEST_ANNOTATION: usize = 140;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Formats each entry as `key=value`.
pub(crate) fn labels(map: &Value) -> Vec<String> {
    let pairs = map.pairs().into_iter();
    pairs.map(|(key, value)| [key, value].join("=")).collect()
}

/// Formats each annotation as `key: value`. A long or multi-line value goes below its key.
pub(crate) fn annotations(map: &Value) -> Vec<String> {
    let mut entries = Vec::new();
    for (key, value) in map.pairs() {
        if key == LAST_APPLIED {
            continue;
        }
        let value = value.strip_suffix('\n').unwrap_or(value);
        let mut entry = format!("{key}: {value}");
        if entry.len() > LONGEST_ANNOTATION || value.contains('\n') {
            entry = format!("{key}:");
            for line in value.split('\n') {
                entry += &format!("\n\t  {}", shorten(line, LONGEST_ANNOTATION - 2));
            }
        }
        entries.push(entry);
    }
    entries
}

pub(crate) fn write_labels_and_annotations(page: &mut Page, metadata: &Value) {
    page.list(0, "Labels", &labels(&metadata["labels"]));
    page.list(0, "Annotations", &annotations(&metadata["annotations"]));
}
