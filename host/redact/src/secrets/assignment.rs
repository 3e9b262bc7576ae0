//! Finds the value that belongs to a secret's name: `a=b`, `a: b` and `--a b`.

use std::ops::Range;

use super::extent::{self, Quote, is_quote};
use super::line::{Continues, Found, Line};
use super::names::{Kind, is_name_byte};
use super::values::{is_prose, is_scheme, is_secret};
use crate::edit::{Edit, MASK};
use crate::text::{after_escape, at, before, contains, is_one_of, is_space, skip, skip_back};

/// Words that follow a flag when help text or a warning only mentions it. They are not its value.
const AFTER_A_MENTION: &str = "and argument can cannot flag for has if in instead is must not \
    option or requires should string to via was when will with";

/// Words that end an error message, as in `cannot read password: EOF`.
const ERRORS: &str = "canceled cancelled denied empty eof expired failed forbidden incorrect \
    interrupted invalid mismatch missing timeout unauthorized";

impl Line<'_> {
    pub(super) fn name_around(&self, index: usize) -> Range<usize> {
        let line = self.bytes;
        let mut start = after_escape(line, skip_back(line, index, is_name_byte));
        if line[..start].ends_with(b"\x1b[") {
            start = skip_colours(line, start - 2);
        }
        start.min(index)..skip(line, index, is_name_byte)
    }

    pub(super) fn value_of(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        if self.bytes[..name.start].ends_with(b"${") {
            return None;
        }
        self.assigned(name.clone(), kind)
            .or_else(|| self.after_flag(name.clone(), kind))
            .or_else(|| self.beside(name, kind))
    }

    pub(super) fn assigned(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        let key_quote = Quote::at(line, name.end).map_or(0, Quote::len);
        let mut key_end = skip_colours(line, name.end + key_quote);
        // Skip the closing bracket of an index, as in `environ['NAME'] = 'x'`.
        if key_quote > 0 && line[key_end..].starts_with(b"] = ") {
            key_end += 1;
        }
        let sign = skip(line, key_end, |byte| byte == b' ' || byte == b'\t');
        let (colon, sign_end) = match line[sign..] {
            [b'=', b'>', b' ', ..] | [b':', b'=', b' ', ..] => (false, sign + 2),
            [b'=', b'=', ..] | [b':', b':', ..] => return None,
            [b'=', ..] => (false, sign + 1),
            [b':', ..] => (true, sign + 1),
            _ => return None,
        };
        let sign_end = skip_colours(line, sign_end);
        let mut start = skip(line, sign_end, |byte| byte == b' ' || byte == b'\t');
        let spaced = start > sign_end;
        if !colon && spaced && sign == key_end {
            return None;
        }
        if let Some(bytes) = byte_list(line, start).filter(|_| kind != Kind::Key && key_quote == 0)
        {
            return Some(Found::mask(bytes));
        }
        // Go prints the values of HTTP headers as lists.
        if at(line, start) == b'[' && (Quote::at(line, start + 1).is_some() || colon && !spaced) {
            start += 1;
        }
        start = extent::after_string_prefix(line, start);
        let leads =
            self.key.is_some_and(|key| key + key_quote == name.start) && line[name.start] != b'/';
        if let Some(quote) = Quote::opening(line, start) {
            let like_key = Quote::at(line, name.end) == Some(quote);
            if quote.closes_outer(line, start) && !like_key && !leads {
                return None;
            }
            let mut found = self.quoted(start, quote, kind, leads)?;
            if let Some(edit) = found.edit.as_mut().filter(|_| before(line, start) == b'[') {
                edit.range.end = extent::list_end(line, quote, edit.range.end);
            }
            return Some(found);
        }

        if kind == Kind::Password
            && !spaced
            && let Some(value) = self.with_spaces(&name, start, colon)
        {
            return is_secret(kind, &line[value.clone()]).then(|| Found::mask(value));
        }
        let name = &line[name];
        let word = extent::word(line, start);
        let value = &line[word.clone()];
        if leads && colon && kind != Kind::Key && is_block_header(&line[start..]) {
            let continues = Some(Continues::Block);
            return Some(Found {
                edit: None,
                continues,
            });
        }
        if is_structure(&line[start..]) || (spaced && self.is_key(&word) && !leads) {
            return None;
        }
        if key_quote > 0 && colon && value.iter().all(|byte| b"0123456789.-".contains(byte)) {
            let quote = String::from_utf8_lossy(&line[key_end - key_quote..key_end]);
            let edit = Edit::replace(word, format!("{quote}{MASK}{quote}"));
            return is_secret(kind, value).then_some(Found {
                edit: Some(edit),
                continues: None,
            });
        }
        // A colon with no space after it also occurs in images, hosts and source positions, such as
        // `auth-token:v1` and `registry/secret:5000`.
        let field = !name.contains(&b'/')
            && (kind == Kind::Password || name[0].is_ascii_uppercase() || !name.contains(&b'-'));
        if colon && !spaced && !field {
            return None;
        }
        let alone = leads && spaced;
        if colon && spaced && self.reads_as_sentence(name, &word, kind, leads) {
            return None;
        }
        self.unquoted(start, kind, alone)
    }

    /// Finds an unquoted password that may contain spaces. It ends at the next field of a Go
    /// struct, or at the quote that closes `'NAME=value'`.
    fn with_spaces(&self, name: &Range<usize>, start: usize, colon: bool) -> Option<Range<usize>> {
        let line = self.bytes;
        let previous = before(line, name.start);
        if colon {
            let in_struct = line[name.start].is_ascii_uppercase() && line[..start].contains(&b'{');
            let separator = if previous == b',' { b',' } else { b' ' };
            let value = extent::go_field(line, start, separator).filter(|_| in_struct)?;
            return (value.end > extent::word(line, start).end).then_some(value);
        }
        let open = skip_back(line, name.start.checked_sub(1)?, |byte| byte == b'\\');
        let value = start..Quote::at(line, open)?.close(line, start)?;
        // Reject a message, a script or a YAML scalar that merely starts with an assignment.
        let earlier = &line[..skip_back(line, open, |b| b" ,\"'\\".contains(&b))];
        let is_item = !matches!(earlier, [] | [.., b':' | b'=' | b'-'] | [.., b'-', b'c']);
        let has_more = ["=", " -", "\\n", "\",", " && "];
        let text = &line[value.clone()];
        (is_item && !has_more.iter().any(|sign| contains(text, sign))).then_some(value)
    }

    /// Whether `name: word` is part of a sentence. Errors are chained with colons, as in
    /// `failed to get token: context deadline exceeded`.
    fn reads_as_sentence(&self, name: &[u8], word: &Range<usize>, kind: Kind, leads: bool) -> bool {
        let value = &self.bytes[word.clone()];
        let next = at(self.bytes, word.end + 1);
        let goes_on = at(self.bytes, word.end) == b' ' && !is_space(next) && next != b'#';
        let wordy = is_prose(value) || value.ends_with(b":") || !is_secret(Kind::Token, value);
        match kind {
            _ if is_scheme(value) => false,
            Kind::Password if leads => false,
            Kind::Password => (is_prose(value) && goes_on) || is_error(value),
            _ if leads => wordy && (goes_on || value.ends_with(b":")) && is_prose(name),
            _ => wordy && (goes_on || is_prose(name) || name.iter().any(|b| b"./".contains(b))),
        }
    }

    fn after_flag(&self, name: Range<usize>, kind: Kind) -> Option<Found> {
        let line = self.bytes;
        if line[name.start] != b'-' || line[name.clone()].contains(&b'/') {
            return None;
        }
        let mut end = name.end;
        if let Some(quote) = Quote::at(line, end).filter(|_| is_quote(before(line, name.start))) {
            end += quote.len();
            end += usize::from(at(line, end) == b',');
        } else if !is_space(at(line, end)) {
            return None;
        }
        let mut start = skip(line, end, is_space);
        let listed = self.key == Some(start + 2) && line[start..].starts_with(b"- ");
        if listed {
            start += 2;
        }
        if let Some(quote) = Quote::opening(line, start) {
            let no_value = quote.closes_outer(line, start) || at(line, start + quote.len()) == b'-';
            return self
                .quoted(start, quote, kind, listed)
                .filter(|_| !no_value);
        } else if before(line, end) == b',' {
            return None;
        }
        let word = extent::word(line, start);
        let value = &line[word.clone()];
        if value.starts_with(b"-") || is_one_of(value, AFTER_A_MENTION) || self.is_key(&word) {
            return None;
        }
        let mut found = self.unquoted(start, kind, listed)?;
        found.continues = None;
        Some(found)
    }
}

fn skip_colours(line: &[u8], mut index: usize) -> usize {
    while line[index..].starts_with(b"\x1b[") {
        let end = skip(line, index + 2, |b| b.is_ascii_digit() || b == b';');
        index = line.len().min(end + 1);
    }
    index
}

fn is_error(word: &[u8]) -> bool {
    is_one_of(word.strip_suffix(b".").unwrap_or(word), ERRORS)
}

/// Returns the numbers of a byte slice as Go prints it: `[115 51 99 114]` or `[]byte{0x73, 0x33}`.
fn byte_list(line: &[u8], open: usize) -> Option<Range<usize>> {
    let openers: [&[u8]; 3] = [b"[]byte{", b"[]uint8{", b"["];
    let start = open
        + openers
            .iter()
            .find(|it| line[open..].starts_with(it))?
            .len();
    let end = skip(line, start, |b| {
        b.is_ascii_hexdigit() || b" ,x".contains(&b)
    });
    let numbers = line[start..end].split(|&byte| byte == b' ').count();
    (numbers >= 4 && b"]}".contains(&at(line, end))).then_some(start..end)
}

fn is_block_header(rest: &[u8]) -> bool {
    let end = skip(rest, 1, |byte| b"+-123456789 ".contains(&byte));
    matches!(at(rest, 0), b'|' | b'>') && matches!(rest.get(end), None | Some(b'#'))
}

/// Whether the value is a list, a map, a Go struct, a `$(` substitution or kubectl's
/// `<set to the key ...>`.
fn is_structure(rest: &[u8]) -> bool {
    let starts: [&[u8]; 7] = [b"{", b"[", b"map[", b"&{", b"(*", b"$(", b"<set to "];
    let type_end = skip(rest, 1, is_name_byte);
    let typed = matches!(at(rest, 0), b'&' | b'*') && at(rest, type_end) == b'{';
    typed || starts.iter().any(|start| rest.starts_with(start))
}
