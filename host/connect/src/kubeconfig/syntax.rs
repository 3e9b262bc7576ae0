//! Parses YAML and JSON as leniently as kubectl does.

use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy, Options};

use crate::text::{decode_text, one_line};

/// Parses the first document. An error gives the line and column, but never quotes the file.
pub(crate) fn parse<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T, String> {
    let text = decode_text(bytes).map_err(|error| error.to_string())?;
    let mut options = Options::default();
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    options.with_snippet = false;
    options.emit_comments = false;
    if let Some(budget) = &mut options.budget {
        // It is normal for hundreds of contexts to share one anchor.
        budget.enforce_alias_anchor_ratio = false;
    }
    let mut reader = text.as_bytes();
    let first = serde_saphyr::read_with_options(&mut reader, options).next();
    match first {
        Some(document) => document.map_err(|error| describe(&error)),
        None => Ok(T::default()),
    }
}

fn describe(error: &Error) -> String {
    let problem = match error.without_snippet() {
        Error::ExternalMessage { msg, .. } => one_line(msg),
        Error::Unexpected { expected, .. } if expected.contains("mapping") => {
            "expected `key: value` pairs".into()
        }
        Error::Unexpected { expected, .. } if expected.contains("sequence") => {
            "expected a list".into()
        }
        Error::Unexpected { expected, .. } => format!("expected a {expected}"),
        Error::InvalidScalar { ty, .. } => format!("expected a {ty}"),
        Error::UnknownAnchor { .. } => "a value that starts with * needs quotes".into(),
        Error::Budget { .. } => "it is too large or too deeply nested".into(),
        Error::Eof { .. } => "it ends too early".into(),
        _ => "a value does not fit its key".into(),
    };
    match error.location() {
        Some(at) => format!("line {}, column {}: {problem}", at.line(), at.column()),
        None => problem,
    }
}
