//! Finds a value that stands beside a secret's name without being assigned to it: in a pair of
//! fields, a tuple, an element or a sentence.

use std::ops::Range;

use super::extent::{self, Quote, is_quote};
use super::line::{Found, Line};
use super::names::{Kind, is_name_byte};
use super::random::is_scrambled;
use super::values::{is_generated, is_secret};
use crate::text::{after_escape, at, before, is_one_of, is_space, skip, skip_back};

/// What may stand between a name and its value in a sentence.
const LINKING_WORDS: &str = "as is of to was";

impl Line<'_> {
    pub(super) fn beside(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        self.in_pair(name.clone(), kind)
            .or_else(|| self.in_tuple(name.clone(), kind))
            .or_else(|| self.in_element(name.clone(), kind))
            .or_else(|| self.in_sentence(name, kind))
    }

    /// Finds the value in `name: NAME, value: x` or `key: NAME, value: x`, however it is quoted.
    fn in_pair(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        let is_filler = |byte| is_space(byte) || is_quote(byte) || b"\\:=,".contains(&byte);
        let label_end = skip_back(line, name.start, is_filler);
        let labelled = |label: &str| {
            let start = label_end.saturating_sub(label.len());
            is_one_of(&line[start..label_end], label)
        };
        let mut start = skip(line, name.end, is_filler);
        while after_escape(line, start) > start {
            start = skip(line, start + 1, is_filler);
        }
        let key = start..skip(line, start, is_name_byte);
        if !is_one_of(&line[key.clone()], "value") {
            let key = labelled("name").then(|| self.value_key_before(label_end))??;
            self.assigned(key, kind)
        } else if labelled("name") {
            self.assigned(key, kind)
        } else {
            // Tolerations and selectors have keys and values too.
            let kind = self.kind_among_words(&name, kind);
            self.assigned(key, kind).filter(|_| labelled("key"))
        }
    }

    /// Returns the range of the word `value` in `{"value": x, "name": NAME}`.
    fn value_key_before(&self, label: usize) -> Option<Range<usize>> {
        const LONGEST_PAIR: usize = 512;
        let line = self.bytes;
        let near = label.saturating_sub(LONGEST_PAIR);
        let inside = near + skip_back(&line[near..], label - near, |b| b != b'{' && b != b'}');
        let start = inside + Quote::at(line, inside)?.len();
        let found = before(line, inside) == b'{' && line[start..].starts_with(b"value");
        found.then_some(start..start + "value".len())
    }

    /// Finds the value in Python's `('NAME', 'x')` or `['NAME', 'x']`.
    fn in_tuple(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        let quote = Quote::at(line, name.end)?;
        let comma = name.end + quote.len();
        let opener = skip_back(line, name.start.checked_sub(quote.len())?, |b| b == b'b');
        let kind = match before(line, opener) {
            _ if at(line, comma) != b',' => return None,
            b'(' => kind,
            b'[' => self.kind_among_words(&name, kind),
            _ => return None,
        };
        let open = extent::after_string_prefix(line, skip(line, comma + 1, is_space));
        let quote = Quote::at(line, open)?;
        let end = quote.close(line, open + quote.len())?;
        // Reject a list of variable names.
        let value = &line[open + quote.len()..end];
        let is_name = value.iter().all(|&b| b.is_ascii_uppercase() || b == b'_');
        let closed = b")]".contains(&at(line, end + quote.len()));
        let is_pair = !is_name && (closed || is_scrambled(value));
        self.quoted(open, quote, kind, false).filter(|_| is_pair)
    }

    /// Lowers the kind to `Unsure` unless the name is in capitals, like a variable's. Use this
    /// where the name could be any ordinary word.
    fn kind_among_words(&self, name: &Range<usize>, kind: Kind) -> Kind {
        let is_variable = !self.bytes[name.clone()].iter().any(u8::is_ascii_lowercase);
        if is_variable || kind == Kind::Key {
            kind
        } else {
            Kind::Unsure
        }
    }

    /// Finds the value in `config set NAME x`, and a random word in a sentence such as
    /// `the token is x`.
    fn in_sentence(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        let after = |end| (at(line, end) == b' ').then(|| skip(line, end, |byte| byte == b' '));
        let mut value = extent::argument(line, after(name.end)?);
        if is_one_of(&line[value.clone()], LINKING_WORDS) {
            value = extent::argument(line, after(value.end)?);
        }
        let text = &line[value.clone()];
        let word = text.strip_suffix(b".").unwrap_or(text);
        let command = &line[..skip_back(line, name.start, |byte| byte != b' ')];
        let is_set = command.ends_with(b"config set ") || command.ends_with(b"configure set ");
        if is_set && is_secret(kind, text) {
            return Some(Found::mask(value));
        }
        is_generated(word).then(|| Found::mask(value.start..value.start + word.len()))
    }

    /// Finds the value in XML's `<name>x</name>`, and in `{NAME x nil}`, which is how Go prints an
    /// environment variable.
    fn in_element(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        let ends: &[&[u8]] = match (before(line, name.start), line.get(name.end)?) {
            (b'<', b'>') => &[b"</"],
            (b'{', b' ') => &[b" nil}", b" <nil>}"],
            _ => return None,
        };
        let start = name.end + 1;
        let limit = skip(line, start, |byte| !b"\"<{}".contains(&byte));
        let is_end = |&index: &usize| ends.iter().any(|end| line[index..].starts_with(end));
        let value = start..(start..=limit).find(is_end)?;
        is_secret(kind, &line[value.clone()]).then(|| Found::mask(value))
    }
}
