//! Parses TOML as editors save it, and reports each mistake with its line.

use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    pub line: usize,
    pub cause: String,
}

/// A script in a multi-line string must mean the same whichever system saved the file.
pub(crate) fn normalized(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, LineError> {
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        // Text pasted from a web page has invisible characters, which the parser reports unclearly.
        let is_unseen = |c: &char| !c.is_ascii() && (c.is_whitespace() || *c == '\u{200b}');
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let hint = written.chars().find(is_unseen).map(|unseen| {
            format!(
                ", and the line has the invisible character U+{:04X}",
                u32::from(unseen)
            )
        });
        let cause = format!("{}{}", error.message(), hint.unwrap_or_default());
        LineError { line, cause }
    })
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|b| *b == b'\n').count()
}
