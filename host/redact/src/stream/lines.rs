//! Splits content into lines, asks an editor about each, and writes the result.

use std::borrow::Cow;

use super::dumps::{self, Dumps};
use super::report::Report;
use crate::edit::{Edit, Editor, FILL, Piece, normalize};
use crate::text::is_binary;

/// A longer line is edited in windows of this size, counted from its start.
const WINDOW: usize = 64 << 10;

/// How far a rule can look to either side of a window's edge.
const OVERLAP: usize = 8 << 10;

/// How many bytes from each end of a very long secret are kept, so that the next window still
/// recognizes it.
const SECRET_ENDS: usize = 1 << 10;

/// A control byte within this many bytes makes the whole content binary. A later one, as in a log
/// after a crash, makes only its own line binary.
const SNIFFED_BYTES: usize = 4 << 10;

/// How many bytes are passed to `Editor::skippable_bytes` at once. One search over many lines is much
/// cheaper than one search in each.
const LOOK_AHEAD: usize = 2 << 10;

pub(super) struct Lines {
    pub(super) report: Report,
    editor: Box<dyn Editor>,
    dumps: Dumps,
    edits: Vec<Edit>,
    all_binary: bool,
    /// Whether the current line must keep its length.
    binary: bool,
    /// The offset of the current line, capped at `SNIFFED_BYTES`.
    offset: usize,
    /// The unfinished line, or the current window on it.
    pending: Vec<u8>,
    starts_line: bool,
    /// How many bytes of `pending` were already written, and are kept only as context.
    written: usize,
    /// Whether the last thing written was a replacement, which the next window may extend.
    in_edit: bool,
}

impl Lines {
    pub(super) fn new(editor: Box<dyn Editor>) -> Lines {
        Lines {
            report: Report::default(),
            editor,
            dumps: Dumps::default(),
            edits: Vec::new(),
            all_binary: false,
            binary: false,
            offset: 0,
            pending: Vec::new(),
            starts_line: true,
            written: 0,
            in_edit: false,
        }
    }

    pub(super) fn keep_lengths(&mut self) {
        (self.all_binary, self.binary) = (true, true);
    }

    pub(super) fn drops_uninspected(&self) -> bool {
        self.editor.drops_uninspected()
    }

    pub(super) fn note_uninspected(&mut self, kind: &str) {
        if !self.report.uninspected.iter().any(|noted| noted == kind) {
            self.report.uninspected.push(kind.to_owned());
        }
    }

    pub(super) fn push(&mut self, mut input: &[u8], output: &mut Vec<u8>) {
        // The first `skippable` bytes of `input` are known to need no edit and to hold no binary byte.
        let mut skippable = 0;
        while !input.is_empty() {
            let fits = &input[..input.len().min(WINDOW - self.pending.len())];
            let Some(end) = memchr::memchr(b'\n', fits) else {
                self.pending.extend_from_slice(fits);
                (input, skippable) = (&input[fits.len()..], 0);
                if self.pending.len() == WINDOW {
                    self.slide_window(output);
                }
                continue;
            };
            if self.pending.is_empty() {
                if skippable <= end {
                    skippable = self.skippable_bytes(&input[..input.len().min(LOOK_AHEAD)]);
                }
                self.end_line(&fits[..end], skippable > end, output);
                skippable = skippable.saturating_sub(end + 1);
            } else {
                self.pending.extend_from_slice(&fits[..end]);
                self.finish(output);
            }
            output.push(b'\n');
            input = &input[end + 1..];
        }
    }

    /// Treats what is pending as a whole line.
    pub(super) fn finish(&mut self, output: &mut Vec<u8>) {
        let mut line = std::mem::take(&mut self.pending);
        self.end_line(&line, false, output);
        line.clear();
        self.pending = line;
    }

    fn skippable_bytes(&mut self, next: &[u8]) -> usize {
        let skippable = self.editor.skippable_bytes(next);
        if has_binary(&next[..skippable]) {
            0
        } else {
            skippable
        }
    }

    fn end_line(&mut self, line: &[u8], is_skippable: bool, output: &mut Vec<u8>) {
        self.find_edits(line.strip_suffix(b"\r").unwrap_or(line), true, is_skippable);
        self.write(line, line.len(), output);
        (self.starts_line, self.written, self.in_edit) = (true, 0, false);
        self.all_binary |= self.binary && self.offset < SNIFFED_BYTES;
        self.binary = self.all_binary;
        self.offset = SNIFFED_BYTES.min(self.offset + line.len() + 1);
    }

    fn slide_window(&mut self, output: &mut Vec<u8>) {
        let mut window = std::mem::take(&mut self.pending);
        let edge = WINDOW - OVERLAP;
        self.find_edits(&window, false, false);
        self.edits.retain(|edit| edit.range.start < edge);
        self.write(&window, edge, output);

        let mut context = edge - OVERLAP;
        if let Some(secret) = self.edits.last().filter(|_| self.in_edit) {
            // Drop the middle of a long secret, so that the next window still holds the name before
            // it.
            let secret = &secret.range;
            context = secret.start.saturating_sub(OVERLAP);
            if secret.len() > 2 * SECRET_ENDS {
                let middle = secret.start + SECRET_ENDS..secret.end - SECRET_ENDS;
                self.written -= middle.len();
                window.drain(middle);
            }
        }
        window.drain(..context);
        self.written -= context;
        self.starts_line &= context == 0;
        self.pending = window;
    }

    fn find_edits(&mut self, bytes: &[u8], ends_line: bool, is_skippable: bool) {
        let piece = Piece {
            bytes,
            starts_line: self.starts_line,
            ends_line,
        };
        self.edits.clear();
        if !is_skippable {
            self.binary = self.binary || has_binary(bytes);
            self.editor.edit(piece, &mut self.edits);
        }
        for dump in self.dumps.find(piece) {
            let covers = |edit: &Edit| edit.range.start < dump.end && dump.end <= edit.range.end;
            if self.drops_uninspected() {
                self.edits.push(Edit::replace(dump, dumps::DROPPED));
            } else if self.edits.iter().any(covers) {
                continue;
            }
            self.note_uninspected(dumps::KIND);
        }
        if !self.edits.is_empty() {
            normalize(&mut self.edits, bytes);
        }
    }

    /// Writes up to `edge`, or to the end of an edit that crosses it.
    fn write(&mut self, bytes: &[u8], edge: usize, output: &mut Vec<u8>) {
        for edit in &self.edits {
            if edit.range.end <= self.written {
                continue;
            }
            let extends = self.in_edit && edit.range.start < self.written;
            let start = edit.range.start.max(self.written);
            output.extend_from_slice(&bytes[self.written..start]);
            if self.binary {
                let fill = |&byte| if is_binary(byte) { byte } else { FILL };
                output.extend(bytes[start..edit.range.end].iter().map(fill));
            } else if !extends {
                output.extend_from_slice(edit.with.as_bytes());
            }
            self.report.redactions += u64::from(!extends);
            (self.written, self.in_edit) = (edit.range.end, true);
        }
        if self.written < edge {
            output.extend_from_slice(&bytes[self.written..edge]);
            (self.written, self.in_edit) = (edge, false);
        }
    }
}

/// Edits a whole text, and returns it with the number of edits.
pub(crate) fn edit_text(editor: impl Editor + 'static, text: &str) -> (Cow<'_, str>, u64) {
    let mut lines = Lines::new(Box::new(editor));
    let mut edited = Vec::with_capacity(text.len());
    lines.push(text.as_bytes(), &mut edited);
    lines.finish(&mut edited);
    if edited == text.as_bytes() {
        return (Cow::Borrowed(text), 0);
    }
    let edited = String::from_utf8_lossy(&edited).into_owned();
    (Cow::Owned(edited), lines.report.redactions)
}

fn has_binary(bytes: &[u8]) -> bool {
    // Without an early exit the compiler checks many bytes at a time.
    bytes.iter().fold(false, |any, &byte| any | is_binary(byte))
}
