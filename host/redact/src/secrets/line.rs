//! Reads a value at a known place in a line, and says whether it goes on in the next.

use std::ops::Range;

use super::extent::{self, Quote};
use super::names::Kind;
use super::values::{is_prose, is_scheme, is_secret, secret_start};
use crate::edit::{Edit, MASK};
use crate::text::{at, before, contains, is_space, skip};

/// The text being searched, which may begin with the end of the previous line.
pub(super) struct Line<'a> {
    pub(super) bytes: &'a [u8],
    /// The offset of the line's leading key, after any indentation and list dashes.
    pub(super) key: Option<usize>,
    /// This is false for a window of a long line that has more to come.
    pub(super) complete: bool,
}

/// How a value may go on in the following lines.
#[derive(Clone, Copy)]
pub(super) enum Continues {
    Block,
    Plain,
    Quoted(Quote),
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) edit: Option<Edit>,
    pub(super) continues: Option<Continues>,
}

impl Found {
    pub(super) fn mask(range: Range<usize>) -> Found {
        Found {
            edit: Some(Edit::mask(range)),
            continues: None,
        }
    }
}

impl Line<'_> {
    /// Reads the value whose quote is at `open`. `leads` says that the secret's name is the line's
    /// leading key, so the value may continue on the next line.
    pub(super) fn quoted(
        &self,
        open: usize,
        quote: Quote,
        kind: Kind,
        leads: bool,
    ) -> Option<Found> {
        let line = self.bytes;
        let start = open + quote.len();
        let (end, continues) = match quote.close(line, start) {
            // A quoted string followed by a colon is the next key, so the value was empty.
            Some(end) if at(line, end + quote.len()) == b':' && !leads => return None,
            // An apostrophe must not pair with one in another JSON string.
            Some(end) if !leads && quote.is_single() && contains(&line[start..end], "\",") => {
                return self.unquoted(start, kind, false);
            }
            Some(end) => (end, None),
            None if leads => (
                extent::rest_of_line(line, start).end,
                Some(Continues::Quoted(quote)),
            ),
            None if self.complete => return self.unquoted(start, kind, false),
            None => (line.len(), None),
        };
        let value = &line[start..end];
        let edit = secret_start(kind, value).map(|offset| Edit::mask(start + offset..end));
        let open_ended = edit.is_some() || value.is_empty() || value == MASK.as_bytes();
        let continues = continues.filter(|_| open_ended);
        Some(Found { edit, continues })
    }

    /// Reads the value at `start`. `alone` says that it takes up the rest of the line.
    pub(super) fn unquoted(&self, start: usize, kind: Kind, alone: bool) -> Option<Found> {
        let line = self.bytes;
        let mut range = extent::word(line, start);
        if kind != Kind::Password && is_scheme(&line[range.clone()]) {
            range = extent::word(line, skip(line, range.end, is_space));
            let value = &line[range.clone()];
            let challenge = self.is_key(&range) || value.starts_with(b"realm=");
            let sentence = is_prose(value) && at(line, range.end + 1).is_ascii_lowercase();
            let secret = !challenge && !sentence && is_secret(Kind::Password, value);
            return secret.then(|| Found::mask(range));
        }
        if alone {
            range = extent::rest_of_line(line, start);
        }
        let value = &line[range.clone()];
        let continues = (alone && range.end == line.len()).then_some(Continues::Plain);
        let edit = is_secret(kind, value).then(|| Edit::mask(range))?;
        Some(Found {
            edit: Some(edit),
            continues,
        })
    }

    /// Whether a word that follows an empty value is really the next key.
    pub(super) fn is_key(&self, word: &Range<usize>) -> bool {
        let rest = &self.bytes[skip(self.bytes, word.end, is_space)..];
        before(self.bytes, word.end) == b':' || rest.starts_with(b"= ") || rest.starts_with(b": ")
    }
}
