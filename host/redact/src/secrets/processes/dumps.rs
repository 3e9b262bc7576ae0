//! Finds command lines and environments in what the kubelet and container runtimes log about any
//! pod: dumps of Go structs and protobuf messages, and the commands of probes and hooks.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::arguments::{Arguments, is_number};
use crate::edit::{Edit, Piece};
use crate::secrets::extent::Quote;
use crate::secrets::names::{Kind, kind_of};
use crate::secrets::shapes::compile;
use crate::secrets::values::is_secret;
use crate::text::{Margin, at, contains, is_one_of, is_space, skip, skip_back};

/// The most lines that are masked for one script or value, in case its end never comes.
const MOST_LINES: usize = 500;

/// The first words of variables that say how a container uses its GPUs.
const GPU_VARIABLES: &str = "cuda mig nccl nvidia";

/// A field of a dump that goes on in the next line.
#[derive(Clone, Copy)]
pub(super) struct OpenField {
    form: &'static Form,
    lines: usize,
}

/// One way to print a field.
struct Form {
    content: Content,
    /// Matches the text just before the content. For a variable, its capture group is the name.
    opener: Regex,
    /// Matches the text just after the content, if the content is not in quotes.
    closer: Regex,
    /// Whether the opener counts only in a line that dumps a container.
    needs_container: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Command,
    Arguments,
    /// A list of `NAME=value`.
    Environment,
    Variable,
}

static FORMS: LazyLock<[Form; 10]> = LazyLock::new(|| {
    let form = |content, needs_container, opener, closer| Form {
        content,
        opener: compile(opener),
        closer: compile(closer),
        needs_container,
    };
    let list_end = r"\](?:[, ] ?[A-Z][A-Za-z]+:|,\}|\}+(?: [A-Za-z]+[: ]|$))";
    let value_end = r"[, ] ?ValueFrom:";
    [
        form(
            Content::Command,
            true,
            r#"\b(?:Command|Cmd|Entrypoint):\[(?:\]string\{)?|"command\\*":\["#,
            list_end,
        ),
        form(
            Content::Arguments,
            true,
            r#"\bArgs:(?:\(\[\]string\))?\[(?:\]string\{)?|"args\\*":\["#,
            list_end,
        ),
        form(
            Content::Command,
            false,
            r#"(?:\b(?:cmd|command|execCommand)=|"(?:cmd|execCommand)":|with command |hook \()\["#,
            r#"\](?:"?\s*$|"? \w+=| and timeout|, tty|\) for )"#,
        ),
        form(Content::Command, false, "<process_name>", "</process_name>"),
        form(
            Content::Environment,
            true,
            r"\bEnv:(?:\(\[\]string\))?\[(?:\]string\{)?",
            list_end,
        ),
        form(
            Content::Variable,
            true,
            r#"\{\\*"name\\*":\\*"([\w.-]+)\\*",\\*"value\\*":"#,
            r"\}",
        ),
        form(
            Content::Variable,
            false,
            r#"EnvVar\{Name:\\*"?([^\s,"\\]+)\\*"?, ?Value:"#,
            value_end,
        ),
        form(
            Content::Variable,
            true,
            r"[\[ ]\{Name:([\w.-]+) Value:",
            r" ValueFrom:|\}[\] ]",
        ),
        form(
            Content::Variable,
            false,
            r#"(?:KeyValue\{\{?Key|\},\{Key|HTTPHeader\{Name):\\*"?([\w.-]+)\\*"?, ?Value:"#,
            r",\}(?:,[&}H]|,?\s*$)|,XXX_|\}(?:,\{Key:|\}+(?:[, ]|$))",
        ),
        form(
            Content::Variable,
            false,
            r#"\benvs: ?[{<] ?key: ?\\*"([\w.-]+)\\*" +value: ?"#,
            r"[}>]",
        ),
    ]
});

/// Masks the piece's dumps, and the rest of `open`. Returns the field that the line leaves open.
pub(super) fn find(
    piece: Piece<'_>,
    open: Option<OpenField>,
    edits: &mut Vec<Edit>,
) -> Option<OpenField> {
    static CONTAINER: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"(?:Container|ContainerConfig|ExecAction|Exec\w*Request)\{|\b(?:Image|Terminal):\S",
            r#"|\b(?:container|pod)="?\{\\*""#,
        ))
    });
    let line = piece.bytes;
    let open = open.filter(|open| open.lines < MOST_LINES && !starts_record(line));
    let mut from = 0;
    if let Some(OpenField { form, lines }) = open {
        let start = if piece.starts_line {
            message_start(line)
        } else {
            0
        };
        let end = form.find_closer(line, start);
        from = end.unwrap_or(line.len());
        edits.push(Edit::mask(start..from));
        if end.is_none() {
            let lines = lines + 1;
            return Some(OpenField { form, lines });
        }
    }
    // Most lines only mention a command.
    if !line
        .iter()
        .any(|byte| matches!(byte, b'[' | b'{' | b'<' | b'"' | b'\''))
    {
        return None;
    }
    mask_quoted_commands(line, edits);
    let in_container = open.is_some() || CONTAINER.is_match(line);
    let mut unclosed = None;
    for form in FORMS
        .iter()
        .filter(|it| in_container || !it.needs_container)
    {
        let is_raw = || open.is_some() || has_raw_dump(line);
        if form.mask(line, from, is_raw, edits) {
            unclosed = unclosed.or(Some(OpenField { form, lines: 0 }));
        }
    }
    unclosed
}

impl Form {
    /// Returns whether the last field goes on in the next line.
    fn mask(
        &self,
        line: &[u8],
        mut from: usize,
        is_raw: impl Fn() -> bool,
        edits: &mut Vec<Edit>,
    ) -> bool {
        while let Some(opener) = self.opener.captures_at(line, from) {
            let start = opener.get_match().end();
            // A list of structs is left to the forms for single variables.
            if self.content == Content::Environment && at(line, start) == b'{' {
                from = start;
                continue;
            }
            let name = opener.get(1).map_or(&[][..], |name| name.as_bytes());
            if let Some(end) = self.mask_items(line, start, name, edits) {
                from = end;
                continue;
            }
            let closer = self.find_closer(line, start);
            let goes_on = closer.is_none() && is_raw();
            from = match closer {
                Some(closer) => closer,
                None if goes_on => line.len(),
                None => cut_end(line, start),
            };
            match self.arguments() {
                Some(mut arguments) => arguments.mask_words(line, start..from, edits),
                None => self.mask_variables(line, name, start..from, edits),
            }
            if goes_on {
                return true;
            }
        }
        false
    }

    /// Returns where the content ends. An argument may look like the end of its list, so for `Args`
    /// the field that is known to follow, `WorkingDir`, takes priority.
    fn find_closer(&self, line: &[u8], start: usize) -> Option<usize> {
        let first = self.closer.find_at(line, start)?.start();
        let known = match self.content {
            Content::Arguments => memmem::find(&line[first..], b"],WorkingDir:"),
            _ => None,
        };
        let in_this_dump = |&length: &usize| !contains(&line[first..first + length], "Args:[");
        Some(first + known.filter(in_this_dump).unwrap_or(0))
    }

    /// Masks content that is a list of quoted strings, or an empty list, and returns its end.
    fn mask_items(
        &self,
        line: &[u8],
        mut start: usize,
        name: &[u8],
        edits: &mut Vec<Edit>,
    ) -> Option<usize> {
        let mut items = Vec::new();
        while let Some((item, after)) = quoted(line, start) {
            items.push(item);
            start = skip(line, after, |byte| byte == b',' || byte == b' ');
        }
        let closed = b"]}>".contains(&at(line, start)) || line[start..].starts_with(b"ValueFrom:");
        if !closed || (items.is_empty() && self.content == Content::Variable) {
            return None;
        }
        let mut arguments = self.arguments();
        for item in items {
            match &mut arguments {
                Some(arguments) => arguments.mask_item(line, item, edits),
                None => self.mask_variables(line, name, item, edits),
            }
        }
        Some(start)
    }

    fn arguments(&self) -> Option<Arguments> {
        match self.content {
            Content::Command => Some(Arguments::with_program()),
            Content::Arguments => Some(Arguments::without_program()),
            Content::Environment | Content::Variable => None,
        }
    }

    fn mask_variables(&self, line: &[u8], name: &[u8], range: Range<usize>, edits: &mut Vec<Edit>) {
        static NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:^| )[A-Za-z_][\w.]*="));
        if self.content == Content::Variable {
            return mask_variable(line, name, range, edits);
        }
        let names = NAME.find_iter(&line[range.clone()]);
        let mut names = names
            .filter(|it| at(line, range.start + it.end()) != b'=')
            .peekable();
        while let Some(name) = names.next() {
            let end = names.peek().map_or(range.len(), |next| next.start());
            let value = range.start + name.end()..range.start + end;
            mask_variable(line, name.as_bytes().trim_ascii(), value, edits);
        }
    }
}

/// Masks protobuf's `command:"a" args:"b"`, and the commands that error messages quote.
fn mask_quoted_commands(line: &[u8], edits: &mut Vec<Edit>) {
    static OPENER: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"\b((?:command|cmd|args):|exec: |command )\\*""#));
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"command '(.+?)' (?:exited with|timed out)|ExecSync \w+ '(.+?)' from runtime")
    });
    for failed in FAILED.captures_iter(line) {
        if let Some(command) = failed.get(1).or(failed.get(2)) {
            Arguments::with_program().mask_words(line, command.range(), edits);
        }
    }
    let mut arguments = None;
    let mut from = 0;
    while let Some(opener) = OPENER.captures_at(line, from).and_then(|it| it.get(1)) {
        let Some((item, after)) = quoted(line, opener.end()) else {
            return;
        };
        from = item.end;
        let after = &line[after..];
        match opener.as_bytes() {
            b"command " if !after.starts_with(b" timed out") => {}
            b"command " | b"exec: " => Arguments::with_program().mask_words(line, item, edits),
            b"args:" => {
                let arguments = arguments.get_or_insert_with(Arguments::without_program);
                arguments.mask_item(line, item, edits);
            }
            _ => {
                let arguments = arguments.get_or_insert_with(Arguments::with_program);
                arguments.mask_item(line, item, edits);
            }
        }
    }
}

/// Masks a variable's value, unless it is a switch, a number, a path, a reference or a GPU setting.
fn mask_variable(line: &[u8], name: &[u8], range: Range<usize>, edits: &mut Vec<Edit>) {
    let value = &line[range.clone()];
    let first_word = &name[..skip(name, 0, |byte| byte != b'_')];
    let is_template =
        matches!(value, [b'<' | b'{' | b'$', ..]) && !matches!(value, [b'$', b'(', .., b')']);
    let harmless = !value.contains(&b' ') && !is_template && !is_secret(Kind::Password, value);
    let is_setting = is_one_of(first_word, GPU_VARIABLES) && kind_of(name).is_none();
    if !harmless && !is_number(value) && !is_setting {
        edits.push(Edit::mask(range));
    }
}

/// Returns the content of the double-quoted string at `open`, and the index after it.
fn quoted(line: &[u8], open: usize) -> Option<(Range<usize>, usize)> {
    let quote = Quote::at(line, open).filter(|quote| !quote.is_single())?;
    let start = open + quote.len();
    let end = quote.close(line, start)?;
    Some((start..end, skip(line, end, |byte| byte == b'\\') + 1))
}

/// Returns the end of a field that has no closer: the end of the JSON string or HTML element that
/// it is in.
fn cut_end(line: &[u8], start: usize) -> usize {
    let mut end = start;
    while end < line.len() && line[end] != b'"' && !line[end..].starts_with(b"</") {
        end += if line[end] == b'\\' { 2 } else { 1 };
    }
    skip_back(line, end.min(line.len()), |byte| b"]}),'".contains(&byte)).max(start)
}

/// Whether the line has a dump outside any string, where a script's newlines are not escaped.
fn has_raw_dump(line: &[u8]) -> bool {
    static RAW: LazyLock<Regex> = LazyLock::new(|| compile(r#"^[^"'<]*&Container(?:Config)?\{"#));
    RAW.is_match(line)
}

/// Whether the line begins a new message of klog or logrus.
fn starts_record(line: &[u8]) -> bool {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"^(?:[IWEF]\d{4} \d\d:\d\d:\d\d|time="\d|==> )"#));
    HEADER.is_match(&line[message_start(line)..])
}

/// Skips the indentation, and the time, host and unit that the journal puts before each line.
fn message_start(line: &[u8]) -> usize {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:\w{3} [ \d]\d [\d:.]+ )?\S+ [\w.-]+\[\d+\]:"));
    let start = Margin::of(line).content;
    let prefix = PREFIX.find(&line[start..]).map_or(0, |it| it.end());
    skip(line, start + prefix, is_space)
}
