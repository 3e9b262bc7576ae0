//! All that reaches the terminal. Results go to stdout and progress to stderr.
//!
//! Writes ignore errors: a closed pipe or a lost terminal must not cost the bundle.

mod display;
mod progress;

use std::io::{Write, stderr, stdout};

pub(crate) use display::Display;

use crate::invocation::as_typed;

/// One line of a result.
pub(crate) fn result(line: &str) {
    let _ = writeln!(stdout(), "{}", printable(line));
}

/// A line of a result that may name a command to type.
pub(crate) fn advice(line: &str) {
    result(&as_typed(line));
}

pub(crate) fn error(message: &str) {
    let _ = writeln!(stderr(), "error: {}", printable(&as_typed(message)));
}

pub(crate) fn json(value: &serde_json::Value) {
    // JSON escapes only the first 32 control characters; the others can occur only in strings.
    let mut text = String::new();
    for character in format!("{value:#}").chars() {
        match character != '\n' && steers_terminal(character) {
            true => text.push_str(&format!("\\u{:04x}", u32::from(character))),
            false => text.push(character),
        }
    }
    let _ = writeln!(stdout(), "{text}");
}

/// Text from a cluster or a plugin as one line that cannot move the cursor or reorder itself.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match steers_terminal(character) {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}

fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
