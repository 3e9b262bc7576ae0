//! Finds host and domain names, and tells them from file names, API groups and Go identifiers.

use std::ops::Range;

use super::emails;
use super::host_names::{EXTENSIONS, is_public};
use super::mapping::Tables;
use crate::edit::Edit;
use crate::text::{after_escape, at, before, is_one_of, skip, skip_back};

/// Top-level domains that are seldom anything else. Those that are also file extensions, such as
/// `sh`, `py`, `so`, `rs` and `in`, are left out.
const ENDINGS: &str = "ai at au be biz br ca ch cloud cn co com corp cz de dev dk edu es eu fi fr \
    gov hk ie il internal intra intranet invalid io it jp kr lan local localdomain mil net nl no \
    nz org ru se sg tech tw uk us xyz za";

/// These endings count only in a name of three or more labels, so `rc.local` is not a host.
const WEAK_ENDINGS: &str = "at be ca co dev es internal it local no se us";

/// Adds edits for private domains. `edits` must already hold this line's nodes and dashed
/// addresses, since a host name may start with one.
pub(super) fn find(line: &[u8], mapping: &Tables, edits: &mut Vec<Edit>) {
    let nodes: Vec<_> = edits.iter().map(|edit| edit.range.clone()).collect();
    for run in dotted_words(line) {
        let Some(mut host) = host_in(line, run, mapping) else {
            continue;
        };
        // A node or an address keeps its own stand-in, and only the domain after it needs another.
        let within = nodes.iter().filter(|node| node.start < host.end);
        let node_end = within.map(|node| node.end).max().unwrap_or(0);
        if node_end > host.start && (node_end >= host.end || line[node_end] == b'.') {
            host.start = node_end + 1;
        }
        if host.start < host.end {
            let name = String::from_utf8_lossy(&line[host.clone()]);
            edits.push(Edit::replace(host, mapping.domain(&name)));
        }
    }
}

/// Returns the words that have a letter after a dot.
fn dotted_words(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-');
    let mut end = 0;
    memchr::memchr_iter(b'.', line).filter_map(move |dot| {
        if dot < end || !at(line, dot + 1).is_ascii_alphabetic() {
            return None;
        }
        end = skip(line, dot, is_part);
        Some(after_escape(line, skip_back(line, dot, is_part))..end)
    })
}

/// Returns the part of a dotted word that is a private host name, without any file extension.
fn host_in(line: &[u8], run: Range<usize>, mapping: &Tables) -> Option<Range<usize>> {
    // `%40` is an `@` in a URL.
    let escape = before(line, run.start) == b'%' && line[run.start..].starts_with(b"40");
    let run = run.start + 2 * usize::from(escape)..run.end;
    let start = run.start + skip(&line[run.clone()], 0, |b| b == b'.' || b == b'-');
    let end = skip_back(line, run.end, |byte| byte == b'.' || byte == b'-');
    let word = str::from_utf8(line.get(start..end)?).ok()?;
    let (rest, last) = word.rsplit_once('.')?;
    if last.len() < 2 || !last.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let lower = word.to_ascii_lowercase();
    let dots = || lower.match_indices('.').map(|(dot, _)| dot);
    let in_cluster = is_one_of(last.as_bytes(), "svc pod example sock");
    if in_cluster || is_public(&lower) {
        return None;
    }

    let in_url = line[..start].ends_with(b"://");
    let in_email = before(line, start) == b'@'
        && emails::around(line, start - 1..start).is_some_and(|email| email.domain == word);
    let labels = if is_one_of(last.as_bytes(), WEAK_ENDINGS) {
        3
    } else {
        2
    };
    let one_case = word == lower || word == word.to_ascii_uppercase();
    let by_ending = is_one_of(last.as_bytes(), ENDINGS)
        && (one_case || last == "com")
        && dots().count() + 1 >= labels
        && !matches!(at(line, end), b'(' | b'_');
    if in_url || in_email || by_ending {
        return Some(start..end);
    }
    let mut suffixes = std::iter::once(0).chain(dots().map(|dot| dot + 1));
    if suffixes.any(|from| mapping.read().domains.contains_key(&lower[from..])) {
        return Some(start..end);
    }
    let is_file = is_one_of(last.as_bytes(), EXTENSIONS);
    is_file.then(|| host_in(line, start..start + rest.len(), mapping))?
}
