//! Prints objects as `kubectl get -o yaml` does.
//!
//! kubectl's emitter and ours both descend from libyaml, so layout and line folding agree. This
//! file chooses key order and string styles, and works around the characters on which the two
//! differ.

use std::borrow::Cow;
use std::io::{self, Write};

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use serde_json::Value;

use crate::{key_order, look_alike, number};

/// kubectl escapes every character above U+FFFF, and libyaml-safer escapes none. We write those
/// escapes ourselves, which frees that range for placeholders. This one stands for the escape's
/// backslash: the emitter passes it through and counts it as one column.
const BACKSLASH_STAND_IN: char = '\u{10000}';
/// libyaml-safer 0.3 takes this Chinese character for the byte order mark, and escapes it.
const FALSE_BOM: char = '\u{7eff}';
const FALSE_BOM_STAND_IN: char = '\u{10001}';
/// After a final line or paragraph separator, libyaml-safer indents the closing quote and kubectl
/// does not. This marks the spaces to take out.
const UNINDENT_MARK: char = '\u{10002}';

/// Writes one object.
pub fn yaml_object(object: &Value, output: &mut dyn Write) -> io::Result<()> {
    write_document(output, |document| document.value(object))
}

/// Writes a `v1` `List` one item at a time, without holding items in memory.
///
/// Items are printed as given. The API server leaves `apiVersion` and `kind` out of the items of
/// built-in lists, and kubectl puts them back. Here the caller must do that.
#[derive(Debug, Default)]
pub struct YamlList {
    has_items: bool,
}

impl YamlList {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn item(&mut self, object: &Value, output: &mut dyn Write) -> io::Result<()> {
        if !self.has_items {
            output.write_all(b"apiVersion: v1\nitems:\n")?;
            self.has_items = true;
        }
        // A sequence under a top-level key is not indented, so a sequence of just this item folds
        // its lines at the same places.
        write_document(output, |it| it.sequence(std::slice::from_ref(object)))
    }

    pub fn finish(self, output: &mut dyn Write) -> io::Result<()> {
        self.finish_as("List", output)
    }

    pub fn finish_as(self, kind: &str, output: &mut dyn Write) -> io::Result<()> {
        if !self.has_items {
            output.write_all(b"apiVersion: v1\nitems: []\n")?;
        }
        writeln!(output, "kind: {kind}\nmetadata:\n  resourceVersion: \"\"")
    }
}

fn write_document(
    output: &mut dyn Write,
    content: impl FnOnce(&mut Document) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = Vec::new();
    let mut document = Document {
        emitter: Emitter::new(),
        may_have_stand_ins: false,
    };
    document.emitter.set_output(&mut text);
    document.emitter.set_unicode(true);
    document.emit(Event::stream_start(Encoding::Utf8))?;
    document.emit(Event::document_start(None, &[], true))?;
    content(&mut document)?;
    // Ending the stream too could add a "..." line, which kubectl never prints.
    document.emit(Event::document_end(true))?;

    if document.may_have_stand_ins {
        text = restore_stand_ins(&String::from_utf8_lossy(&text)).into_bytes();
    }
    output.write_all(&text)
}

struct Document<'a> {
    emitter: Emitter<'a>,
    may_have_stand_ins: bool,
}

impl Document<'_> {
    fn value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Null => self.scalar("null", ScalarStyle::Plain),
            Value::Bool(true) => self.scalar("true", ScalarStyle::Plain),
            Value::Bool(false) => self.scalar("false", ScalarStyle::Plain),
            Value::Number(it) => self.scalar(&number::in_yaml(it), ScalarStyle::Plain),
            Value::String(text) => self.string(text),
            Value::Array(items) => self.sequence(items),
            Value::Object(map) => {
                self.emit(Event::mapping_start(None, None, true, MappingStyle::Block))?;
                for (key, value) in key_order::sorted(map) {
                    self.string(key)?;
                    self.value(value)?;
                }
                self.emit(Event::mapping_end())
            }
        }
    }

    fn sequence(&mut self, items: &[Value]) -> io::Result<()> {
        self.emit(Event::sequence_start(
            None,
            None,
            true,
            SequenceStyle::Block,
        ))?;
        items.iter().try_for_each(|item| self.value(item))?;
        self.emit(Event::sequence_end())
    }

    /// The style is only a preference: the emitter uses quotes where it would change the text.
    fn string(&mut self, text: &str) -> io::Result<()> {
        let style = if text.contains(is_supplementary) || look_alike::is_another_type(text) {
            ScalarStyle::DoubleQuoted
        } else if text.contains('\n') {
            ScalarStyle::Literal
        } else {
            ScalarStyle::Plain
        };
        let text = with_stand_ins(text);
        self.may_have_stand_ins |= matches!(text, Cow::Owned(_));
        self.scalar(&text, style)
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle) -> io::Result<()> {
        self.emit(Event::scalar(None, None, text, true, true, style))
    }

    fn emit(&mut self, event: Event) -> io::Result<()> {
        self.emitter.emit(event).map_err(io::Error::other)
    }
}

fn is_supplementary(character: char) -> bool {
    character > '\u{ffff}'
}

fn with_stand_ins(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut replaced = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            FALSE_BOM => replaced.push(FALSE_BOM_STAND_IN),
            _ if is_supplementary(character) => {
                replaced += &format!("{BACKSLASH_STAND_IN}U{:08X}", u32::from(character));
            }
            _ => replaced.push(character),
        }
    }
    if text.ends_with(['\u{2028}', '\u{2029}']) && !text.contains('\n') {
        replaced.push(UNINDENT_MARK);
    }
    Cow::Owned(replaced)
}

fn restore_stand_ins(yaml: &str) -> String {
    let mut restored = String::with_capacity(yaml.len());
    for character in yaml.chars() {
        match character {
            BACKSLASH_STAND_IN => restored.push('\\'),
            FALSE_BOM_STAND_IN => restored.push(FALSE_BOM),
            UNINDENT_MARK => restored.truncate(restored.trim_end_matches(' ').len()),
            other => restored.push(other),
        }
    }
    restored
}
