//! Decides from its context whether a common word, such as `test`, names a namespace or a pod.

use std::collections::HashSet;
use std::ops::Range;

use super::mention::{Mention, is_in_name};
use crate::text::{after_escape, at, before, is_one_of, skip, skip_back};

pub(in crate::anonymize) struct NameContext {
    /// `NAMESPACE/NAME` of the tenants' objects.
    pairs: HashSet<Vec<u8>>,
}

impl NameContext {
    pub(super) fn new<'a>(mentions: impl Iterator<Item = &'a Mention>) -> NameContext {
        let named = mentions.filter(|it| !it.name.is_empty());
        let pairs = named.map(|it| format!("{}/{}", it.namespace, it.name).into_bytes());
        NameContext {
            pairs: pairs.collect(),
        }
    }

    pub(in crate::anonymize) fn is_namespace(&self, line: &[u8], range: Range<usize>) -> bool {
        let (word, rest) = (&line[range.clone()], &line[range.end..]);
        let in_dns = [b".svc", b".pod"].iter().any(|it| rest.starts_with(*it))
            && !at(rest, 4).is_ascii_alphanumeric();
        let is_labelled = || {
            let label = label_before(line, range.start).to_ascii_lowercase();
            let goes_on = at(rest, 0) == b'.' && at(rest, 1).is_ascii_alphanumeric();
            !goes_on
                && (label.ends_with(b"namespace")
                    || is_one_of(&label, "-n namespaces")
                    || (label == b"ns" && before(line, range.start) != b'/')
                    || line[..range.start].ends_with(b":serviceaccount:"))
        };
        is_whole(line, &range)
            && (in_dns
                || is_labelled()
                || self.has(word, name_after(line, range.end))
                || (before(line, range.start) == b'_'
                    && self.has(word, name_before(line, range.start))))
    }

    pub(in crate::anonymize) fn is_pod(&self, line: &[u8], range: Range<usize>) -> bool {
        let word = &line[range.clone()];
        let label = label_before(line, range.start).to_ascii_lowercase();
        is_whole(line, &range)
            && (label.ends_with(b"pod")
                || is_one_of(&label, "name podname pods")
                || self.has(name_before(line, range.start), word)
                || (at(line, range.end) == b'_' && self.has(name_after(line, range.end), word)))
    }

    fn has(&self, namespace: &[u8], name: &[u8]) -> bool {
        self.pairs.contains(&[namespace, name].join(&b'/'))
    }
}

/// Whether the word is not part of a longer name such as `gpu-operator`.
fn is_whole(line: &[u8], range: &Range<usize>) -> bool {
    before(line, range.start) != b'-' && at(line, range.end) != b'-'
}

/// Returns the key or word before a value. For `"pod_name": ` that is `name`.
fn label_before(line: &[u8], value: usize) -> &[u8] {
    let end = skip_back(line, value, |byte| b" \t:=\"'`\\/".contains(&byte));
    &line[skip_back(line, end, |b| b.is_ascii_alphabetic() || b == b'-')..end]
}

/// Whether this can separate a namespace from a name: a slash, an underscore or the gap between two
/// columns.
fn is_separator(text: &[u8]) -> bool {
    matches!(text, b"/" | b"_" | [b' ', b' ', ..])
}

fn name_after(line: &[u8], from: usize) -> &[u8] {
    let start = skip(line, from, |byte| b" /_".contains(&byte));
    let end = skip_back(line, skip(line, start, is_in_name), |byte| byte == b'.');
    match is_separator(&line[from..start]) {
        true => &line[start..end.max(start)],
        false => &[],
    }
}

fn name_before(line: &[u8], from: usize) -> &[u8] {
    let end = skip_back(line, from, |byte| b" /_".contains(&byte));
    let start = after_escape(line, skip_back(line, end, is_in_name));
    match is_separator(&line[end..from]) {
        true => &line[start.min(end)..end],
        false => &[],
    }
}
