//! The type of the entries in the tables of shapes, and the checks that several tables use.

use crate::secrets::names::Kind;
use crate::secrets::values::is_secret;

/// Decides whether a match is really a secret. `rest` is the rest of the line after it.
pub(super) type Check = fn(secret: &[u8], rest: &[u8]) -> bool;

pub(in crate::secrets) struct Shape {
    /// Lower-case literals, one of which is in every line that matches. A shape with none is tried
    /// on lines that have a long run of letters and digits.
    pub(in crate::secrets) triggers: &'static [&'static str],
    /// The secret is the first capture group that matched, or else the whole match. An empty group
    /// stands for the command's argument that begins there, however that is quoted.
    pub(super) pattern: &'static str,
    pub(super) check: Check,
}

pub(super) const fn shape(
    triggers: &'static [&'static str],
    pattern: &'static str,
    check: Check,
) -> Shape {
    Shape {
        triggers,
        pattern,
        check,
    }
}

pub(super) fn always(_: &[u8], _: &[u8]) -> bool {
    true
}

pub(super) fn is_value(secret: &[u8], _: &[u8]) -> bool {
    !secret.starts_with(b"-") && is_secret(Kind::Password, secret)
}
