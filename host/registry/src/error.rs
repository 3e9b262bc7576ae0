//! Registry errors. Each message is one sentence that gives the cause and then the next step.

use std::fmt::Display;

const MAX_QUOTED_CHARS: usize = 200;

pub(crate) type Result<T> = std::result::Result<T, RegistryError>;

/// The message holds no credential. It may quote the registry, so escape control characters before
/// printing it.
#[derive(Debug, thiserror::Error)]
#[error("{problem}; {remedy}")]
pub struct RegistryError {
    problem: String,
    remedy: String,
}

impl RegistryError {
    pub(crate) fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }
}

/// Shortens outside text for quoting in a message, and drops any `(os error N)` suffix.
pub(crate) fn brief(text: impl Display) -> String {
    let text = text.to_string();
    let text = text.split(" (os error").next().unwrap_or_default().trim();
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
