//! Finds secrets by shape: a regex for the secret's own form or for the text around it.
//!
//! Each of the files for URLs, HTTP, tokens, commands and booting has a table of shapes.

mod boot;
mod commands;
mod http;
mod shape;
mod tokens;
mod urls;

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::extent;
use crate::edit::Edit;
use crate::text::{after_escape, starts_word};
use shape::Shape;

/// A shape and its regex, which is compiled when it is first triggered. Most never are.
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
            // A token's prefix inside a word is a coincidence, as in base64 or the `sk-` of
            // `task-`.
            let placed = group.is_some() || is_word_start(line, found.start());
            if placed && (self.shape.check)(&line[secret.clone()], &line[secret.end..]) {
                from = found.end().max(secret.end);
                edits.push(Edit::mask(secret));
            } else {
                // A rejected match may overlap a real one, so search again from just after its
                // start.
                from = secret.start + 1;
            }
        }
    }
}

fn is_word_start(line: &[u8], start: usize) -> bool {
    starts_word(line, start) && after_escape(line, start) == start
}
