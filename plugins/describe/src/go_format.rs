//! Formats values as Go does, for the places where kubectl prints them with Go's defaults.

use gather_kube::Json;
use serde_json::Value;

/// Formats a list of strings like Go's `%v`.
pub(crate) fn slice(list: &Value) -> String {
    format!("[{}]", list.texts().join(" "))
}

/// Formats a map of strings like Go's `%v`.
pub(crate) fn map(map: &Value) -> String {
    let pairs = map.pairs().into_iter();
    let entries: Vec<_> = pairs.map(|(key, value)| [key, value].join(":")).collect();
    format!("map[{}]", entries.join(" "))
}

/// Quotes a string like Go's `%q`.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let code = u32::from(character);
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\x07'..='\r' => quoted.extend(['\\', b"abtnvfr"[code as usize - 7].into()]),
            ' '..='~' => quoted.push(character),
            '\0'..='\x7f' => quoted += &format!("\\x{code:02x}"),
            _ if is_invisible(character) => quoted += &format!("\\u{code:04x}"),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Go also escapes rarer format characters and unassigned ones, but finding those would need
/// Unicode's tables.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || character.is_whitespace()
        || matches!(
            character,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
        )
}

/// Formats a URL like Go's `net/url`. A query in `path` is escaped like the rest of the path.
pub(crate) fn url(scheme: &str, host: &str, port: &str, path: &str) -> String {
    let host = percent_encode(host, "!$&'()*+,;=:[]<>\"");
    let host = if host.contains(':') {
        format!("[{host}]")
    } else {
        host
    };
    let slash = if path.is_empty() || path.starts_with('/') {
        ""
    } else {
        "/"
    };
    // Only a star on its own, HTTP's "whole server", is left as it is.
    let path = percent_encode(path, if path == "*" { "*" } else { "$&+,/:;=@" });
    format!(
        "{}://{host}:{port}{slash}{path}",
        scheme.to_ascii_lowercase()
    )
}

fn percent_encode(text: &str, also_plain: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric()
            || b"-_.~".contains(&byte)
            || also_plain.as_bytes().contains(&byte)
        {
            encoded.push(byte.into());
        } else {
            encoded += &format!("%{byte:02X}");
        }
    }
    encoded
}
