//! Decides which of the target's pods and DaemonSets are collected.

use gather_sdk::report;

/// Node Feature Discovery labels the GPU nodes, but its own labels need not mention GPUs.
const WORDS: [&str; 5] = ["nvidia", "gpu", "dcgm", "node-feature-discovery", "nfd"];

/// In a shared namespace, the host shows only the stack's own objects. In the operator's, a key or
/// a value of the labels must contain one of [`WORDS`], unless `all-pods` is set.
pub(crate) fn is_gpu_related<'a>(
    namespace: &str,
    labels: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> bool {
    let mut texts = labels.into_iter().flat_map(|(key, value)| [key, value]);
    texts.any(|text| WORDS.iter().any(|word| text.contains(word)))
        || report::target_namespace().as_deref() != Some(namespace)
        || report::is_on("all-pods")
}
