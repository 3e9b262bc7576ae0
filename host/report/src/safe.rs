//! Sanitizes untrusted text from a cluster or a plugin, for every format.

/// Whether a character can control a terminal, change the direction of text, or is invisible.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'
        )
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// Returns one line of about `limit` bytes at most, without colour codes or unsafe characters.
pub(crate) fn line(text: &str, limit: usize) -> String {
    let mut clean = String::new();
    let mut rest = text.trim_end();
    while let Some(c) = rest.chars().next() {
        if clean.len() > limit {
            break;
        }
        if let Some(after) = after_colour(rest) {
            // Put a space where only a colour code separated two words, or the anonymizer would
            // miss a name.
            if clean.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric) {
                clean.push(' ');
            }
            rest = after;
            continue;
        }
        clean.push(match c {
            '\t' | '\n' | '\r' => ' ',
            c if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        });
        rest = &rest[c.len_utf8()..];
    }
    clip(clean, limit)
}

fn after_colour(text: &str) -> Option<&str> {
    text.strip_prefix("\x1b[")?
        .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
        .strip_prefix(['m', 'K'])
}

/// Cuts between words, because half of a name, an address or a secret would escape masking later.
fn clip(mut text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    let head = &text[..text.floor_char_boundary(limit)];
    let ends_word = |c: char| !c.is_ascii() || " ,;\"'()[]{}<>".contains(c);
    text.truncate(head.rfind(ends_word).unwrap_or(0));
    text + " …"
}

/// Splits a cause or a fix into sanitized paragraphs, of about `limit` bytes in total.
pub(crate) fn paragraphs(text: &str, limit: usize) -> Vec<String> {
    let mut left = limit;
    let mut paragraphs = Vec::new();
    for paragraph in text.lines().map(str::trim).filter(|p| !p.is_empty()) {
        paragraphs.push(line(paragraph, left));
        match left.checked_sub(paragraph.len()) {
            Some(rest) => left = rest,
            None => break,
        }
    }
    paragraphs
}

pub(crate) enum Piece<'a> {
    Words(&'a str),
    Code(&'a str),
}

/// Splits text into words and code at pairs of backticks. An unpaired backtick is ordinary text.
pub(crate) fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((words, rest)) = text.split_once('`')
        && let Some((code, rest)) = rest.split_once('`')
    {
        pieces.push(Piece::Words(words));
        // Keep an empty pair, because dropping it could join two harmless words into an unsafe one.
        pieces.push(Piece::Code(if code.is_empty() { "``" } else { code }));
        text = rest;
    }
    pieces.push(Piece::Words(text));
    pieces
}

/// Whether a source is safe to link: an http(s) URL with nothing that could end an HTML attribute
/// or a Markdown autolink.
pub(crate) fn is_link(source: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_graphic() && !"<>\"'`\\".contains(c);
    let rest = source
        .strip_prefix("https://")
        .or_else(|| source.strip_prefix("http://"));
    source.len() <= 500
        && rest.is_some_and(|rest| {
            rest.starts_with(char::is_alphanumeric) && rest.chars().all(is_plain)
        })
}
