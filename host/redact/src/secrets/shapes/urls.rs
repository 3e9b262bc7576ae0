//! Credentials in URLs and connection strings. People rarely escape them, so they may hold any
//! byte.

use super::shape::{Shape, always, is_value, shape};
use crate::secrets::names::Kind;
use crate::secrets::random::is_key_like;
use crate::secrets::values::is_secret;
use crate::text::{at, contains, skip};

pub(super) const SHAPES: &[Shape] = &[
    // The user may be `DOMAIN\name` or `o'brien`.
    shape(
        &["://"],
        concat!(
            r#"://(?:[\w.-]+\\+)?(?:[^\s/:"'\\\[]|'(?:\\+'')?\w)*:"#,
            r#"((?:[^\s"'@]|'\\+''|'+\w|\\*"\w)*@*(?:[^\s"'@]|'+\w)(?:@[^\s"'@/,;&?=]*)*)@"#,
        ),
        is_url_password,
    ),
    // In quotes, a password may even have spaces.
    shape(
        &["://"],
        r#"["']\w+://[^/:"']+:([^"]+?)@[\w.-]+(?::\d+)?/?\\*["']"#,
        is_unescaped_password,
    ),
    // If a host and a port follow, the password may hold any byte but a space.
    shape(
        &["://"],
        r#"://[^\s/:"]+:(\S+)@[\w.-]+:\d"#,
        is_unescaped_password,
    ),
    shape(
        &["://"],
        r"://([\w-]{20,})(?::x-oauth-basic|:)?@",
        is_userinfo,
    ),
    shape(&["://"], r"://(\w{12,19}):?@", |user, _| is_key_like(user)),
    // A proxy's address has no path, so all before its last `@` is the login.
    shape(
        &["proxy"],
        concat!(
            r#"(?i)proxy(?:\w*\\*["']?\s*[=:]\s*|\s+)\\*["']?"#,
            r#"(?:\w+://[^\s:"]+|[\w.%@$\\-]+):([^\s/]\S*|/[^\s/]\S*)@[\w\[]"#,
        ),
        is_proxy_password,
    ),
    shape(
        &["proxy"],
        r#"(?i)proxy\\*["']?\s*[=:]\s*\\*["']?\w+://[^:"/]+:([^\s"][^"=]*?)@[\w.-]+:\d"#,
        is_unescaped_password,
    ),
    shape(
        &["%3a%2f%2f"],
        r"(?i)%3a%2f%2f[\w.-]+%3a([\w%.~-]+)%40",
        is_value,
    ),
    // curl takes the end of a password with an `@` for the host.
    shape(&["resolve proxy"], r"resolve proxy: (\S+)@", is_value),
    // Go's complaint about a URL whose password has a `/`, `?` or `#` quotes the part before it.
    shape(
        &["invalid port"],
        r#"@\S+: invalid port \\*":([^"\\]+)\\*" after host"#,
        is_value,
    ),
    shape(&["netloc="], r"netloc='[^':]*:([^']+)@", is_value),
    shape(&["@tcp("], r#"\w:([^\s"':]+)@tcp\("#, is_value),
    // Signed URLs of Azure, AWS and Google, which registries redirect to.
    shape(
        &["sig=", "signature="],
        r"(?i)(?:[?&]|\\u0026)(?:sig|(?:x-amz-|x-goog-)?signature)=([\w%+/=~-]{16,})",
        always,
    ),
    shape(
        &["hooks"],
        concat!(
            r"(?:hooks\.slack\.com/(?:services|workflows|triggers)",
            r"|discord(?:app)?\.com/api/webhooks)/([\w/-]+)",
        ),
        always,
    ),
    shape(
        &["webhookb2"],
        r"\.office\.com/webhookb2/([\w@/-]+)",
        always,
    ),
];

/// Rejects `host:443/path@x`, unless a host and a port follow the `@`.
fn is_url_password(secret: &[u8], rest: &[u8]) -> bool {
    let host_end = skip(rest, 1, |b| b.is_ascii_alphanumeric() || b".-".contains(&b));
    let has_port = at(rest, host_end) == b':' && at(rest, host_end + 1).is_ascii_digit();
    let before_proxy = has_port && !secret.contains(&b'=') && !contains(secret, "://");
    (before_proxy || !starts_with_port(secret)) && is_userinfo(secret, rest)
}

fn is_unescaped_password(secret: &[u8], rest: &[u8]) -> bool {
    !starts_with_port(secret) && is_proxy_password(secret, rest)
}

/// Rejects the port of a proxy that has no login, when a later field holds an `@`.
fn is_proxy_password(secret: &[u8], rest: &[u8]) -> bool {
    let next_field = ["://", "\",", "',", "\\n", ",Value"];
    !next_field.iter().any(|sign| contains(secret, sign)) && is_userinfo(secret, rest)
}

fn starts_with_port(secret: &[u8]) -> bool {
    let digits = skip(secret, 0, |byte| byte.is_ascii_digit());
    (1..=5).contains(&digits) && digits < secret.len() && b"/?,;\\\"' ".contains(&secret[digits])
}

/// Rejects `image:tag@sha256:...`.
fn is_userinfo(secret: &[u8], rest: &[u8]) -> bool {
    !rest.starts_with(b"@sha256:") && is_secret(Kind::Password, secret)
}
