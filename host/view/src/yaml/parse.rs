//! Parses one YAML document as JSON, or finds the line of one of its fields.

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Number, Value};

use super::keep::{Keep, MAX_DEPTH, tokens};

pub(super) struct Document<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// The line of the latest event, counted from 0.
    line: u32,
    /// Whether the document has a top-level key that Kubernetes objects have.
    pub(super) is_object: bool,
}

type Result<T> = std::result::Result<T, String>;

impl<'a> Document<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            parser: Parser::new_from_str(text),
            line: 0,
            is_object: false,
        }
    }

    pub(super) fn value(&mut self, keep: &Keep) -> Result<Value> {
        let first = self.next()?;
        self.node(first, keep, 0)
    }

    /// Returns the line of the field at `pointer`, or of its nearest parent, counted from 0.
    pub(super) fn line_of(&mut self, pointer: &str) -> u32 {
        let (mut line, mut node) = (0, self.next().ok());
        for token in tokens(pointer) {
            let Some(Ok(Some((at, child)))) = node.map(|node| self.child(&node, &token)) else {
                break;
            };
            (line, node) = (at, Some(child));
        }
        line
    }

    /// Goes to the start of a field or item, and returns the line of its key or dash.
    fn child(&mut self, parent: &Event<'a>, token: &str) -> Result<Option<(u32, Event<'a>)>> {
        let is_mapping = match parent {
            Event::MappingStart(..) => true,
            Event::SequenceStart(..) => false,
            _ => return Ok(None),
        };
        let mut index = 0;
        while let Some(first) = self.member()? {
            let line = self.line;
            let (is_wanted, start) = match first {
                Event::Scalar(key, ..) if is_mapping => (key == token, self.next()?),
                item => (token.parse() == Ok(index), item),
            };
            if is_wanted {
                return Ok(Some((line, start)));
            }
            self.skip(&start)?;
            index += 1_usize;
        }
        Ok(None)
    }

    fn node(&mut self, start: Event<'a>, keep: &Keep, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply".into());
        }
        Ok(match start {
            Event::Scalar(text, ScalarStyle::Plain, _, None) => {
                typed(&text).unwrap_or_else(|| text.into_owned().into())
            }
            Event::Scalar(text, ..) => text.into_owned().into(),
            Event::SequenceStart(..) => {
                let mut items = Vec::new();
                while let Some(start) = self.member()? {
                    match keep.items() {
                        Some(keep) => items.push(self.node(start, keep, depth + 1)?),
                        None => self.skip(&start)?,
                    }
                }
                items.into()
            }
            Event::MappingStart(..) => self.mapping(keep, depth)?.into(),
            _ => return Err("it has an alias, which kubectl never writes".into()),
        })
    }

    fn mapping(&mut self, keep: &Keep, depth: usize) -> Result<Map<String, Value>> {
        let mut fields = Map::new();
        while let Some(key) = self.member()? {
            let Event::Scalar(key, ..) = key else {
                return Err("it has a key that is not text".into());
            };
            self.is_object |= depth == 0 && matches!(&*key, "kind" | "metadata");
            let start = self.next()?;
            match keep.field(&key) {
                Some(keep) => {
                    fields.insert(key.into_owned(), self.node(start, keep, depth + 1)?);
                }
                None => self.skip(&start)?,
            }
        }
        Ok(fields)
    }

    fn skip(&mut self, start: &Event<'a>) -> Result<()> {
        let opens = |it: &Event| matches!(it, Event::MappingStart(..) | Event::SequenceStart(..));
        let mut open = usize::from(opens(start));
        while open > 0 {
            match self.member()? {
                Some(event) => open += usize::from(opens(&event)),
                None => open -= 1,
            }
        }
        Ok(())
    }

    /// Returns the next key or item, or `None` at the end of the mapping or sequence.
    fn member(&mut self) -> Result<Option<Event<'a>>> {
        let event = self.next()?;
        Ok((!matches!(event, Event::MappingEnd | Event::SequenceEnd)).then_some(event))
    }

    fn next(&mut self) -> Result<Event<'a>> {
        loop {
            let next = self.parser.next().ok_or("it ends early")?;
            let (event, span) = next.map_err(|error| error.info())?;
            self.line = span.start.line().saturating_sub(1) as u32;
            if let Event::Scalar(..)
            | Event::Alias(_)
            | Event::MappingStart(..)
            | Event::MappingEnd
            | Event::SequenceStart(..)
            | Event::SequenceEnd = event
            {
                return Ok(event);
            }
        }
    }
}

/// Parses null, booleans and numbers. kubectl quotes every string that looks like one of them.
fn typed(plain: &str) -> Option<Value> {
    match plain.as_bytes() {
        b"" | b"~" | b"null" => Some(Value::Null),
        b"true" => Some(true.into()),
        b"false" => Some(false.into()),
        [b'-' | b'0'..=b'9', ..] => plain.parse::<Number>().ok().map(Value::Number),
        _ => None,
    }
}
