//! Finds e-mail addresses, and tells them from systemd's units and Go's module versions.

use std::ops::Range;

use super::host_names;
use crate::edit::MASK;
use crate::text::{after_escape, at, is_one_of, skip, skip_back};

/// systemd's unit types. `getty@tty1.service` is not an e-mail address.
const UNIT_TYPES: &str = "automount device mount path scope service slice socket swap target timer";

/// At a public project's domain, these users are roles and not people, so they are kept.
const ROLES: &str = "git info linux-bugs noreply security support";

pub(super) struct Email<'a> {
    pub(super) user: Range<usize>,
    pub(super) domain: &'a str,
}

/// Finds the addresses in a line, including those in URLs, where `%40` stands for `@`.
pub(super) fn find(line: &[u8]) -> impl Iterator<Item = Email<'_>> {
    memchr::memchr2_iter(b'@', b'%', line).filter_map(|sign| match &line[sign..] {
        [b'@', ..] => around(line, sign..sign + 1),
        [b'%', b'4', b'0', ..] => around(line, sign..sign + 3),
        _ => None,
    })
}

/// Returns the address around the `@` or `%40` at `sign`, if there is one.
pub(super) fn around(line: &[u8], sign: Range<usize>) -> Option<Email<'_>> {
    let in_user = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
    let start = after_escape(line, skip_back(line, sign.start, in_user));
    let user = skip(line, start, |byte| b"._+-".contains(&byte))..sign.start;
    let name = line.get(user.clone()).filter(|name| !name.is_empty())?;

    let in_domain = |byte: u8| byte.is_ascii_alphanumeric() || b".-".contains(&byte);
    let end = skip(line, sign.end, in_domain);
    let domain = str::from_utf8(&line[sign.end..end]).ok()?;
    let domain = host_names::without_extensions(domain.trim_end_matches(['.', '-']));
    let (_, ending) = domain.rsplit_once('.')?;
    let is_domain = ending.len() >= 2
        && ending.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !matches!(
            domain.as_bytes(),
            [b'.', ..] | [b'v', b'0'..=b'9', b'.', ..]
        )
        && !(domain.split('.').skip(1)).any(|label| is_one_of(label.as_bytes(), UNIT_TYPES))
        && at(line, end) != b'(';
    let is_nobody = name == MASK.as_bytes()
        || name.starts_with(b"anon-user-")
        || (is_one_of(name, ROLES) && host_names::is_public(domain));
    (is_domain && !is_nobody).then_some(Email { user, domain })
}
