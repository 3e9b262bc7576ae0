//! Credentials as HTTP clients send and store them.

use super::shape::{Shape, is_value, shape};
use super::tokens::decode_start;
use crate::secrets::names::Kind;
use crate::secrets::values::{is_prose, is_secret};
use crate::text::skip;

pub(super) const SHAPES: &[Shape] = &[
    shape(&["oauthtoken:"], r"\$oauthtoken:([\w+/=-]+)", is_value),
    shape(
        &["bearer"],
        r"(?i)bearer(?: +|%20)([\w.~+/-]{8,}(?:=+[\w.~+/-]*)*)",
        is_opaque,
    ),
    shape(&["basic "], r"(?i)basic +([a-z0-9+/]{8,}=*)", is_login),
    shape(
        &["cookie"],
        r#"(?i)cookie\\*["']?[:,] *\[?\\*["']?[\w.-]+=((?:[^\s"'\\\]]|; )*[^\s"'\\\];,])"#,
        is_value,
    ),
    shape(
        &["login"],
        r#"machine +\S+ +login +\S+ +password +([^\s"'\\]+)"#,
        is_value,
    ),
    // Python's `auth=('user', 'password')` and `HTTPBasicAuth('user', 'password')`.
    shape(
        &["auth", "cred"],
        r#"(?i)(?:auth|credentials)(?:'?[=:] ?)?\(b?'[^']*', b?()['"]"#,
        is_value,
    ),
];

/// Rejects `bearer authentication`, and the challenge `Bearer resource="..."`.
fn is_opaque(secret: &[u8], rest: &[u8]) -> bool {
    let first_word = &secret[..skip(secret, 0, |byte| byte != b'=')];
    !is_prose(first_word) && !rest.starts_with(b":") && is_secret(Kind::Token, secret)
}

fn is_login(secret: &[u8], _: &[u8]) -> bool {
    let login = decode_start(secret);
    login.contains(&b':') && login.iter().all(|byte| (b' '..=b'~').contains(byte))
}
