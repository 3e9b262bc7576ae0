//! Finds where a value ends. A mask must cover all of the value and none of the syntax around it.

use std::ops::Range;

use super::names::is_name_byte;
use crate::text::{at, before, is_binary, is_one_of, is_space, skip, skip_back};

/// A quotation mark as it is written inside any number of enclosing strings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Quote {
    mark: u8,
    backslashes: usize,
    /// How often the mark is written: twice inside YAML's single quotes, and three times for TOML's
    /// multi-line strings.
    repeats: usize,
}

impl Quote {
    pub(super) fn at(line: &[u8], index: usize) -> Option<Quote> {
        let mark_at = skip(line, index, |byte| byte == b'\\');
        let mark = Some(at(line, mark_at)).filter(|&byte| is_quote(byte))?;
        Some(Quote {
            mark,
            backslashes: mark_at - index,
            repeats: 1,
        })
    }

    /// Like `at`, but a repeated mark that starts a value counts as one.
    pub(super) fn opening(line: &[u8], index: usize) -> Option<Quote> {
        let quote = Quote::at(line, index)?;
        let run = skip(line, index, |byte| byte == quote.mark) - index;
        let repeats = match (quote.mark, run) {
            (b'"', 3) => 3,

            (b'\'', 2) if !ends_string(line, index + 2) => 2,
            _ => 1,
        };
        Some(Quote { repeats, ..quote })
    }

    pub(super) fn len(self) -> usize {
        self.backslashes + self.repeats
    }

    /// Whether the mark at `index` closes an enclosing string, as in `"missing password="`, instead
    /// of opening a value.
    pub(super) fn closes_outer(self, line: &[u8], index: usize) -> bool {
        let after = index + self.len();
        ends_string(line, after) && (after == line.len() || line[..index].contains(&self.mark))
    }

    pub(super) fn is_single(self) -> bool {
        self.mark == b'\''
    }

    pub(super) fn is_long(self) -> bool {
        self.repeats == 3
    }

    /// Returns where the closing quote begins, if it is in this line.
    pub(super) fn close(self, line: &[u8], from: usize) -> Option<usize> {
        let mut next = from;
        loop {
            let mark = skip(line, next, |byte| byte != self.mark && !is_binary(byte));
            if *line.get(mark)? != self.mark {
                return None;
            }
            let run = skip(line, mark, |byte| byte == self.mark) - mark;
            // Each level of quoting doubles the backslashes before a mark and adds one.
            let period = 2 * self.backslashes + 2;
            let backslashes = (mark - skip_back(line, mark, |b| b == b'\\').max(from)) % period;
            let in_word = self.is_single() && at(line, mark + 1).is_ascii_alphanumeric();
            if (self.mark == b'"' || in_word) && backslashes == period - 1 {
                next = mark + 1;
            } else if let Some(end) = shell_apostrophe(line, mark) {
                next = end;
            } else if run < self.repeats || (self.mark == b'\'' && run == 2 * self.repeats) {
                next = mark + run;
            } else if self.mark == b'\'' && self.backslashes == 0 {
                let escaped = (run - self.repeats) / 2 * 2;
                return Some(mark + escaped);
            } else {
                return Some(mark - backslashes);
            }
        }
    }
}

/// Returns the end of an apostrophe as a shell writes it within single quotes: `'\''` or `'"'"'`.
fn shell_apostrophe(line: &[u8], index: usize) -> Option<usize> {
    if line[index] != b'\'' {
        return None;
    }
    let escaped = skip(line, index + 1, |byte| byte == b'\\');
    if line[index..].starts_with(br#"'"'"'"#) {
        return Some(index + 5);
    }
    let found = escaped > index + 1 && line[escaped..].starts_with(b"''");
    found.then_some(escaped + 2)
}

pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// Whether the text at `index` looks like what follows a string, and not like a string's content.
fn ends_string(line: &[u8], index: usize) -> bool {
    let next_word = &line[line.len().min(index + 1)..];
    let next_word = &next_word[..skip(next_word, 0, |byte| byte.is_ascii_alphabetic())];
    let json_goes_on = next_word.is_empty() || is_one_of(next_word, "true false null");
    is_space(at(line, index)) || (b",:;)]}".contains(&line[index]) && json_goes_on)
}

/// Returns the range of an unquoted value that other text may follow.
pub(super) fn word(line: &[u8], start: usize) -> Range<usize> {
    let mut end = start;
    while !is_space(at(line, end))
        && !starts_field(line, end)
        && let Some(next) = step(line, end)
    {
        end = next;
    }
    start..skip_back(line, end, |byte| b",;)]}`".contains(&byte)).max(start)
}

/// Returns the range of a command's argument, without its quotes.
pub(super) fn argument(line: &[u8], start: usize) -> Range<usize> {
    let open = after_string_prefix(line, start);
    let Some(quote) = Quote::opening(line, open) else {
        return word(line, start);
    };
    let content = open + quote.len();
    match quote.close(line, content) {
        _ if quote.closes_outer(line, open) => start..start,
        Some(end) => content..end,
        None => word(line, content),
    }
}

/// Returns where the content of a list's last string ends. Its first string ends at `first_end`.
pub(super) fn list_end(line: &[u8], quote: Quote, first_end: usize) -> usize {
    let mut end = first_end;
    while at(line, end + quote.len()) == b',' {
        let open = skip(line, end + quote.len() + 1, |byte| byte == b' ');
        let next = Quote::at(line, open).filter(|&next| next == quote);
        match next.and_then(|_| quote.close(line, open + quote.len())) {
            Some(next_end) => end = next_end,
            None => break,
        }
    }
    if at(line, end + quote.len()) == b']' {
        end
    } else {
        first_end
    }
}

/// Steps over what Python and Bash put before a string, such as `b'`, `$'` or `SecretStr('`.
pub(super) fn after_string_prefix(line: &[u8], start: usize) -> usize {
    let name_end = skip(line, start, |byte| byte.is_ascii_alphabetic());
    let open = match line[start..] {
        // A shell's quoting of a value that starts with an apostrophe.
        [b'\\', b'\'', b'\'', next, ..] if !ends_string(line, start + 3) && next != b'\\' => {
            start + 2
        }
        [b'b' | b'u' | b'$', b'\'' | b'"', ..] => start + 1,
        [b'A'..=b'Z', ..] if line[name_end..].starts_with(b"('") => name_end + 1,
        [b'<', b'A'..=b'Z', ..] => skip(line, start + 1, |byte| byte.is_ascii_alphabetic()) + 1,
        _ => return start,
    };
    let quote = Quote::at(line, open).filter(|quote| !quote.closes_outer(line, open));
    let closes = quote.is_some_and(|quote| quote.close(line, open + 1).is_some());
    if closes { open } else { start }
}

/// Returns the value of a Go struct's field. It has no quotes, and ends where the next field
/// begins.
pub(super) fn go_field(line: &[u8], start: usize, separator: u8) -> Option<Range<usize>> {
    const LONGEST: usize = 128;
    let starts_field = |index: usize| {
        let name_end = skip(line, index, |byte| byte.is_ascii_alphabetic());
        at(line, index).is_ascii_uppercase() && at(line, name_end) == b':'
    };
    let ends = |&end: &usize| match line[end..] {
        [b',', b'}', ..] | [b'"', ..] => true,
        [b'}', ..] => !at(line, end + 1).is_ascii_alphanumeric(),
        _ => line[end] == separator && starts_field(end + 1),
    };
    let end = (start..line.len().min(start + LONGEST)).find(ends)?;
    (line[end] != b'"').then_some(start..end)
}

/// Returns the range of an unquoted value that takes up the rest of the line.
pub(super) fn rest_of_line(line: &[u8], start: usize) -> Range<usize> {
    let is_closer = |byte| is_space(byte) || b",]}".contains(&byte);
    // The line may be the last of a folded string, so keep its closing quote and brackets.
    let last = skip_back(line, line.len(), |byte| is_closer(byte) || is_quote(byte));
    let mut end = start;
    while end < last && !is_binary(line[end]) && !line[end..].starts_with(b" #") {
        match step(line, end) {
            Some(next) => end = next,
            None if is_quote(line[end]) => end += 1,
            None => break,
        }
    }
    start..skip_back(line, end, is_closer).max(start)
}

/// Returns the index after one byte or escape, or `None` at the end of an enclosing string or of a
/// line within it.
fn step(line: &[u8], index: usize) -> Option<usize> {
    if let Some(end) = shell_apostrophe(line, index) {
        return Some(end);
    }
    let escaped = skip(line, index, |byte| byte == b'\\');
    let byte = at(line, escaped);
    if is_quote(byte) {
        let after = skip(line, escaped, |next| next == byte);
        let inside_word = [before(line, index), at(line, after)];
        return inside_word
            .iter()
            .all(u8::is_ascii_alphanumeric)
            .then_some(after);
    }
    let ends = is_space(byte) || b"nrt".contains(&byte) || line[escaped..].starts_with(b"u0026");
    (escaped == index || !ends).then_some(escaped + 1)
}

/// Whether the next field of a query, list or connection string begins here.
fn starts_field(line: &[u8], index: usize) -> bool {
    if !matches!(line[index], b'&' | b',' | b';') {
        return line[index..].starts_with(b"</");
    }
    let name_end = skip(line, index + 1, is_name_byte);
    let assigns = matches!(at(line, name_end), b'=' | b':') && at(line, name_end + 1) != b'=';
    (name_end > index + 1 && assigns)
        || line[index + 1..].starts_with(b"--")
        || line[index..].starts_with(b"&&")
}
