//! `findings.json`, as far as a bundle has to understand it. `gather-report` writes the file.

use std::io;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The keys that say which nodes and lines matter. Any of them may be missing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Diagnosis {
    pub(crate) findings: Vec<Finding>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Finding {
    severity: String,
    pub(crate) nodes: Vec<String>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) symptoms: Vec<Finding>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Evidence {
    pub(crate) file: String,
    pub(crate) line: u32,
}

impl Finding {
    pub(crate) fn is_serious(&self) -> bool {
        matches!(self.severity.as_str(), "critical" | "warning")
    }
}

/// Applies `edit` to each string value, and keeps the keys, severities and layout. Returns `None`
/// if `json` is not JSON.
///
/// Masking the file line by line would not be safe. An escape could hide a name from the
/// anonymizer, and a site's pattern could consume a closing quote.
pub(crate) fn edit_strings(
    json: &[u8],
    mut edit: impl FnMut(&str) -> io::Result<String>,
) -> io::Result<Option<String>> {
    let (Ok(mut rest), Ok(IgnoredAny)) = (str::from_utf8(json), serde_json::from_slice(json))
    else {
        return Ok(None);
    };
    let (mut edited, mut key) = (String::with_capacity(rest.len()), String::new());
    while let Some(start) = rest.find('"') {
        edited.push_str(&rest[..start]);
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else {
            return Ok(None);
        };
        let (literal, after) = rest[start..].split_at(strings.byte_offset());
        rest = after;
        let is_key = rest.trim_start().starts_with(':');
        if is_key {
            key.clone_from(&text);
        }
        let new = (!is_key && key != "severity").then(|| edit(&text));
        match new.transpose()?.filter(|new| *new != text) {
            Some(new) => push_as_ascii(&mut edited, &serde_json::to_string(&new)?),
            None => edited.push_str(literal),
        }
    }
    Ok(Some(edited + rest))
}

/// Escapes everything but ASCII, so that characters which could control a terminal stay escaped.
fn push_as_ascii(json: &mut String, literal: &str) {
    for unit in literal.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => json.push(byte.into()),
            _ => json.push_str(&format!("\\u{unit:04x}")),
        }
    }
}
