//! Text that only looks like a secret is left unchanged.

use std::borrow::Cow;

use gather_redact::{Redactor, Report};

use crate::support::{Case, HARMLESS, assert_same_lines, prefixed, random_text, redact};

#[test]
fn harmless_samples_are_unchanged() {
    let text = HARMLESS.concat();
    let (output, report) = redact(text.as_bytes());
    assert_same_lines(str::from_utf8(&output).unwrap(), &text);
    assert_eq!(report, Report::default());
    assert!(matches!(Redactor::builtin().text(&text), Cow::Borrowed(_)));
}

#[test]
fn harmless_samples_behind_log_prefixes_are_unchanged() {
    let text = prefixed(&HARMLESS.concat());
    assert_same_lines(&Redactor::builtin().text(&text), &text);
}

#[test]
fn certificates_and_mentions_of_keys_stay() {
    let body = random_text(64);
    for text in [
        format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n"),
        format!("-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n"),
        Case::new("expected -----BEGIN PRIVKEY----- in the file\nretrying\n").input,
    ] {
        assert_eq!(Redactor::builtin().text(&text), text);
    }
}
