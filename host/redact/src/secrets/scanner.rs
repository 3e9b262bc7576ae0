//! Applies the rules to one line after another, and tracks secrets that continue on the next line.

use std::borrow::Cow;
use std::sync::Arc;

use super::line::{Continues, Line};
use super::processes::Processes;
use super::rules::{NAMES, PROCESSES, RuleSet, Rules};
use super::{json, private_key};
use crate::edit::{Edit, Editor, MASK, Piece};
use crate::stream::edit_text;
use crate::text::{Margin, at, contains, is_space, skip_back};

/// How many bytes of a line's end are kept, in case a name there has its value on the next line.
const TAIL: usize = 160;

/// The most lines that are masked in a TOML multi-line string, where indentation gives no hint of
/// the end.
const LONG_STRING_LINES: usize = 200;

pub(super) struct Scanner {
    rules: Arc<Rules>,
    /// The end of the previous line, if a rule was triggered there.
    tail: Vec<u8>,
    tail_is_continued: bool,
    value: Option<OpenValue>,
    in_private_key: bool,
    processes: Processes,
}

/// A secret value that may go on in lines indented further than its key.
#[derive(Clone, Copy)]
struct OpenValue {
    continues: Continues,
    key_indent: usize,
    lines: usize,
}

impl Editor for Scanner {
    fn edit(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>) {
        self.rules.site.find_patterns(piece.bytes, edits);
        if self.is_idle() && self.rules.before_trigger(piece.bytes) == piece.bytes.len() {
            return;
        }
        let margin = piece.starts_line.then(|| Margin::of(piece.bytes));
        let text = margin.map_or(0, |margin| margin.text);
        let in_private_key = private_key::find(piece.bytes, text, self.in_private_key, edits);
        if piece.ends_line {
            self.in_private_key = in_private_key;
        }
        let in_value = self.continue_value(piece, margin, edits);
        let (mut triggered, earlier) = (0, edits.len());
        if in_value {
            self.tail.clear();
        } else {
            triggered = self.scan(piece, margin, edits);
        }
        let in_process = !self.processes.is_idle();
        if triggered & PROCESSES != 0 || in_process {
            self.processes.find(piece, edits);
        }
        if piece.starts_line && !in_process {
            json::confine(piece.bytes, text, &mut edits[earlier..]);
        }
    }

    fn skippable_bytes(&mut self, next: &[u8]) -> usize {
        if !self.is_idle() || !self.rules.site.patterns.is_empty() {
            return 0;
        }
        self.rules.before_trigger(next)
    }

    fn drops_uninspected(&self) -> bool {
        false
    }
}

impl Scanner {
    pub(super) fn new(rules: Arc<Rules>) -> Scanner {
        Scanner {
            rules,
            tail: Vec::new(),
            tail_is_continued: false,
            value: None,
            in_private_key: false,
            processes: Processes::default(),
        }
    }

    fn is_idle(&self) -> bool {
        self.tail.is_empty()
            && self.value.is_none()
            && !self.in_private_key
            && self.processes.is_idle()
    }

    /// Returns whether the whole piece belongs to a value begun on an earlier line.
    fn continue_value(
        &mut self,
        piece: Piece<'_>,
        margin: Option<Margin>,
        edits: &mut Vec<Edit>,
    ) -> bool {
        let Some(mut value) = self.value.take() else {
            return false;
        };
        let line = piece.bytes;
        let start = margin.map_or(0, |margin| margin.text);
        let mut end = skip_back(line, line.len(), is_space).max(start);
        let text = &line[start..end];
        let deeper = text.is_empty() || margin.is_none_or(|it| it.indent() > value.key_indent);
        let mut closed = false;
        match value.continues {
            Continues::Block if deeper => {}
            Continues::Plain if deeper && !text.is_empty() && !has_key(text) => {}
            Continues::Quoted(quote)
                if deeper || (quote.is_long() && value.lines < LONG_STRING_LINES) =>
            {
                if let Some(close) = quote.close(line, start) {
                    (end, closed) = (close, true);
                }
            }
            _ => return false,
        }
        edits.push(Edit::mask(start..end));
        value.lines += 1;
        self.value = (!closed).then_some(value);
        !closed
    }

    /// Scans the piece, joined to the previous line's tail if it reads as its continuation.
    /// Returns the rules that were triggered.
    fn scan(&mut self, piece: Piece<'_>, margin: Option<Margin>, edits: &mut Vec<Edit>) -> RuleSet {
        let continued = self.tail_is_continued;
        let folds = margin.is_some_and(|it| continued || it.key > it.content);
        let mut joined = std::mem::take(&mut self.tail);
        if !folds {
            joined.clear();
        }
        let (fold, mut start) = (joined.len(), margin.map_or(0, |margin| margin.content));
        if let Some(margin) = margin.filter(|_| fold > 0) {
            // YAML protects a space at the start of a folded line with a backslash.
            start = margin.text + 2 * usize::from(piece.bytes[margin.text..].starts_with(br"\ "));
        }
        joined.extend_from_slice(&piece.bytes[start..]);
        let line = Line {
            bytes: &joined,
            key: margin.and_then(|margin| (fold + margin.key).checked_sub(start)),
            complete: piece.ends_line,
        };

        let mut found = Vec::new();
        let (triggered, last_trigger, continues) = self.apply_rules(&line, &mut found);
        for mut edit in found.into_iter().filter(|edit| edit.range.end > fold) {
            let new_part = edit.range.start.max(fold)..edit.range.end;
            // A quote that was never closed must not swallow the next key.
            let runs_away = edit.range.start < fold && has_key(&joined[new_part.clone()]);
            // A flag without a value must not take the next line's key as its value.
            let is_key = fold > 0
                && edit.range.start == fold
                && joined[new_part.end - 1] == b':'
                && is_space(at(&joined, new_part.end));
            // A second pass must not widen the masks of the first.
            let done = contains(&joined[new_part.clone()], MASK);
            if !runs_away && !is_key && !done {
                edit.range = new_part.start - fold + start..new_part.end - fold + start;
                edits.push(edit);
            }
        }
        if piece.ends_line {
            self.value = continues.zip(margin).map(|(continues, margin)| OpenValue {
                continues,
                key_indent: margin.key - margin.content,
                lines: 0,
            });
            self.keep_tail(joined, last_trigger);
        }
        triggered
    }

    fn apply_rules(
        &self,
        line: &Line<'_>,
        edits: &mut Vec<Edit>,
    ) -> (RuleSet, Option<usize>, Option<Continues>) {
        let (mut last_trigger, mut continues) = (None, None);
        let mut rules = 0;
        let (mut from, mut names_from) = (0, 0);
        while let Some((index, triggered)) = self.rules.next_trigger(line.bytes, from) {
            from = index + 1;
            if triggered != PROCESSES {
                last_trigger = Some(index);
            }
            rules |= triggered;
            if triggered & NAMES == 0 || index < names_from {
                continue;
            }
            let name = line.name_around(index);
            names_from = name.end;
            let kind = self.rules.kind_of(&line.bytes[name.clone()]);
            if let Some(found) = kind.and_then(|kind| line.value_of(name, kind)) {
                continues = continues.or(found.continues);
                edits.extend(found.edit);
            }
        }
        self.rules.find_shapes(line.bytes, rules, edits);
        if let Some(Continues::Quoted(_) | Continues::Plain) = continues {
            last_trigger = None;
        }
        (rules, last_trigger, continues)
    }

    fn keep_tail(&mut self, mut line: Vec<u8>, last_trigger: Option<usize>) {
        self.tail_is_continued = line.ends_with(b"\\");
        let end = skip_back(&line, line.len(), |byte| is_space(byte) || byte == b'\\');
        let start = end.saturating_sub(TAIL);
        if last_trigger.is_some_and(|index| index >= start) {
            line.truncate(end);
            line.drain(..start);
            line.push(b' ');
        } else {
            line.clear();
        }
        self.tail = line;
    }
}

/// Returns the redacted text and the number of redactions.
pub(super) fn redact_text<'a>(rules: &Arc<Rules>, text: &'a str) -> (Cow<'a, str>, u64) {
    if rules.ignores(text) {
        return (Cow::Borrowed(text), 0);
    }
    edit_text(Scanner::new(rules.clone()), text)
}

fn has_key(text: &[u8]) -> bool {
    contains(text, ": ") || contains(text, " = ") || text.ends_with(b":") || text.starts_with(b"#")
}
