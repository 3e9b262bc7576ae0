//! Secrets that are known by their own form, or by the text around them.

mod boot;
mod commands;
mod http;
mod tokens;
mod urls;

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::extent;
use super::names::Kind;
use super::values::is_secret;
use crate::edit::Edit;
use crate::text::{after_escape, starts_word};

/// Judges a candidate, given the rest of the line after it.
type Check = fn(secret: &[u8], rest: &[u8]) -> bool;

pub(super) struct Shape {
    /// Lower-case literals, one of which is in every match. A shape without any is looked for in
    /// lines that have a long run of letters and digits.
    pub(super) triggers: &'static [&'static str],
    /// The secret is the first group that took part, or else the whole match. An empty group
    /// stands for the command's argument that begins there, however that is quoted.
    pattern: &'static str,
    check: Check,
}

/// A shape and its regex, which is compiled when first triggered. For most that is never.
pub(super) struct Finder {
    pub(super) shape: &'static Shape,
    regex: OnceLock<Regex>,
}

pub(super) fn finders() -> Vec<Finder> {
    let groups = [
        urls::SHAPES,
        http::SHAPES,
        tokens::SHAPES,
        commands::SHAPES,
        boot::SHAPES,
    ];
    let finder = |shape| Finder {
        shape,
        regex: OnceLock::new(),
    };
    groups.into_iter().flatten().map(finder).collect()
}

pub(super) fn compile(pattern: &str) -> Regex {
    let regex = RegexBuilder::new(pattern).unicode(false).build();
    regex.expect("built-in patterns are valid")
}

impl Finder {
    pub(super) fn find(&self, line: &[u8], edits: &mut Vec<Edit>) {
        let regex = self.regex.get_or_init(|| compile(self.shape.pattern));
        let mut from = 0;
        while let Some(found) = line.get(from).and_then(|_| regex.find_at(line, from)) {
            let groups = regex.captures_at(line, found.start());
            let group = groups.and_then(|groups| groups.iter().skip(1).flatten().next());
            let mut secret = group.unwrap_or(found).range();
            if secret.is_empty() {
                secret = extent::argument(line, secret.start);
            }
            // A prefix in the middle of a word is chance, as in base64 or `task-`.
            let placed = group.is_some() || is_word_start(line, found.start());
            if placed && (self.shape.check)(&line[secret.clone()], &line[secret.end..]) {
                from = found.end().max(secret.end);
                edits.push(Edit::mask(secret));
            } else {
                // A refused match may have run over a real one.
                from = secret.start + 1;
            }
        }
    }
}

const fn shape(triggers: &'static [&'static str], pattern: &'static str, check: Check) -> Shape {
    Shape {
        triggers,
        pattern,
        check,
    }
}

fn is_word_start(line: &[u8], start: usize) -> bool {
    starts_word(line, start) && after_escape(line, start) == start
}

fn always(_: &[u8], _: &[u8]) -> bool {
    true
}

fn is_value(secret: &[u8], _: &[u8]) -> bool {
    !secret.starts_with(b"-") && is_secret(Kind::Password, secret)
}
