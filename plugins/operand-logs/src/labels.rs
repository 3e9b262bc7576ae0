//! Decides by their labels which pods and DaemonSets of the operator's namespace are collected.

use gather_sdk::report;

/// Node Feature Discovery labels the GPU nodes, but its own labels need not mention GPUs.
const WORDS: [&str; 4] = ["nvidia", "gpu", "node-feature-discovery", "nfd"];

/// Whether a key or a value contains one of [`WORDS`]. With `all-pods` set, any labels count.
pub(crate) fn are_gpu_related<'a>(labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> bool {
    let mut texts = labels.into_iter().flat_map(|(key, value)| [key, value]);
    texts.any(|text| WORDS.iter().any(|word| text.contains(word))) || report::is_on("all-pods")
}
