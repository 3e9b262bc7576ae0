//! Decides whether the value after a secret's name is really secret. Switches, paths and
//! placeholders are not, and are kept as evidence.

use super::names::Kind;
use super::random::is_key_like;
use crate::edit::{FILL, MASK};
use crate::text::{at, contains, is_one_of, is_space, runs, skip, skip_back};

const SETTINGS: &str = "0 1 y n m yes no on off true false null nil none unset enabled disabled \
    required optional redacted [redacted] (redacted) [masked] [hidden] (null) n/a";

const SCHEMES: &str = "bearer basic token apikey negotiate ntlm";

const FILE_EXTENSIONS: &str = "conf crt json key pem pub tok toml txt yaml yml";

/// The longest run of letters and digits that passes for a word.
const LONGEST_WORD: usize = 19;

/// Returns the offset at which the secret starts in a value, after any scheme such as `Bearer`.
/// Returns `None` if the value is not secret.
pub(super) fn secret_start(kind: Kind, value: &[u8]) -> Option<usize> {
    let scheme = skip(value, 0, |byte| !is_space(byte));
    if kind != Kind::Password && is_scheme(&value[..scheme]) {
        let start = skip(value, scheme, is_space);
        let credentials = &value[start..];
        if !credentials.is_empty() && !credentials.trim_ascii_end().contains(&b' ') {
            return is_secret(Kind::Password, credentials).then_some(start);
        }
    }
    is_secret(kind, value).then_some(0)
}

pub(super) fn is_secret(kind: Kind, value: &[u8]) -> bool {
    let value = value.trim_ascii();
    if kind == Kind::Key && !is_generated(value) {
        return false;
    }
    if is_placeholder(value) || is_one_of(value, SETTINGS) || is_path(value) {
        return false;
    }
    let is_url = value.starts_with(b"http://") || value.starts_with(b"https://");
    match kind {
        Kind::Password | Kind::Key => true,
        _ if value.contains(&b'\n') => true,
        _ if is_url || is_quantity(value) || is_file_name(value) => false,
        Kind::Token => true,
        Kind::Unsure => {
            !(is_object_name(value)
                || is_model(value)
                || value.contains(&b' ')
                || contains(value, MASK))
        }
    }
}

/// Whether the value is one word that only a random generator would write.
pub(super) fn is_generated(value: &[u8]) -> bool {
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte);
    let mut words = runs(value, |byte| byte.is_ascii_alphanumeric());
    value.len() >= 16
        && value.iter().all(is_token_byte)
        && !contains(value, MASK)
        && words.any(|word| word.len() >= 12 && is_key_like(&value[word]))
}

pub(super) fn is_scheme(word: &[u8]) -> bool {
    is_one_of(word, SCHEMES)
}

/// Whether this looks like a word of a sentence: `denied`, `Get`, `EOF`, `can't`, `non-empty`.
pub(super) fn is_prose(word: &[u8]) -> bool {
    let word = word.strip_suffix(b".").unwrap_or(word);
    let Some((first, rest)) = word.split_first() else {
        return false;
    };
    let is_lower = |byte: &u8| byte.is_ascii_lowercase() || matches!(byte, b'\'' | b'-');
    let abbreviation = word.len() <= 4 && word.iter().all(u8::is_ascii_uppercase);
    abbreviation
        || (word.len() <= LONGEST_WORD && first.is_ascii_alphabetic() && rest.iter().all(is_lower))
}

/// Whether the value is a mask, a template or a reference to a variable.
fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
    match value {
        [b'$', b'(' | b'{', ..] | [b'{', b'{', ..] | [b'%', b's' | b'v' | b'q'] => true,
        [b'$', name @ ..] => name.iter().all(is_variable),
        [b'<', b'a'..=b'z' | b'/' | b'|', .., b'>'] => true,
        _ if value.len() <= 2 && !value.iter().any(u8::is_ascii_alphanumeric) => true,
        _ => {
            value.starts_with(b"<set to ")
                || value.starts_with(b"(v1:")
                || value.iter().all(|&byte| byte == FILL)
        }
    }
}

/// Whether the value is a path. One base64 key in 64 starts with a slash, so the first part must
/// also look like a folder or file name.
fn is_path(value: &[u8]) -> bool {
    let roots: [&[u8]; 5] = [b"/", b"./", b"../", b"~/", b"file:///"];
    let Some(rest) = roots.iter().find_map(|root| value.strip_prefix(*root)) else {
        return false;
    };
    let folder = skip(rest, 0, |b| matches!(b, b'a'..=b'z' | b'.' | b'-' | b'_'));
    (folder >= 3 && (folder == rest.len() || at(rest, folder) == b'/') || is_file_name(rest))
        && !rest.iter().any(|byte| matches!(byte, b'+' | b'=' | b'\n'))
}

fn is_file_name(value: &[u8]) -> bool {
    let extension = skip_back(value, value.len(), |byte| byte != b'.');
    extension > 1 && is_one_of(&value[extension..], FILE_EXTENSIONS)
}

/// Whether the value is a small number, with or without a unit of time.
fn is_quantity(value: &[u8]) -> bool {
    let digits = skip(value, 0, |byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    let unit = &value[digits..];
    (1..=5).contains(&digits) && (unit.is_empty() || is_one_of(unit, "ms s m h d"))
}

/// Whether the value is the name of a product, such as `A100-40GB`.
fn is_model(value: &[u8]) -> bool {
    let is_model_byte = |byte: &u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'-');
    value.ends_with(b"GB") && value.len() <= 32 && value.iter().all(is_model_byte)
}

/// Whether the value is a word, or lower-case words joined as in `gpu-operator/ngc-secret`.
fn is_object_name(value: &[u8]) -> bool {
    let is_separator = |byte: &u8| matches!(byte, b'-' | b'.' | b'/' | b'_' | b',');
    let is_lower = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_uuid = value.len() == 36 && value.iter().all(|&b| b.is_ascii_hexdigit() || b == b'-');
    is_prose(value)
        || (value.iter().any(is_separator)
            && value
                .iter()
                .all(|byte| is_lower(*byte) || is_separator(byte))
            && runs(value, is_lower).all(|word| word.len() <= LONGEST_WORD)
            && !is_uuid)
}
