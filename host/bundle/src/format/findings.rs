//! Masks `findings.json` string by string. Taken as lines, an escape could hide a name from the
//! anonymizer, and a site's pattern could take a closing quote.

use std::io;

use serde::de::IgnoredAny;

/// Keys, severities and layout stay. Gives `None` if `json` is not JSON.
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

/// What was escaped because it could steer a terminal must not come back.
fn push_as_ascii(json: &mut String, literal: &str) {
    for unit in literal.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => json.push(byte.into()),
            _ => json.push_str(&format!("\\u{unit:04x}")),
        }
    }
}
