//! The result of editing a stream.

/// What happened to a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How many replacements were made. What was masked already does not count.
    pub redactions: u64,
    /// The kinds of content that could not be inspected, such as base64 dumps.
    pub uninspected: Vec<String>,
    /// Why the output stops early: gzip that is cut short, corrupt or expands too far.
    pub truncated: Option<String>,
}
