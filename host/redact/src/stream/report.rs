//! The result of editing a stream.

/// What was replaced in a stream, and what could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The number of replacements. Text that was already masked does not count.
    pub redactions: u64,
    /// The kinds of content that could not be inspected, such as base64 dumps.
    pub uninspected: Vec<String>,
    /// Why the output ends early, if it does: the gzip input is truncated, corrupt or expands too
    /// far.
    pub truncated: Option<String>,
}
