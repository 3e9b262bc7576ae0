//! Finds `NAMESPACE/NAME`, which is how most programs refer to a pod.

use super::mention::{Mention, Role, is_in_name};
use crate::text::{at, before, contains, is_one_of, skip, skip_back};

/// Kinds of objects. In kubectl's `pod/NAME`, the first word is not a namespace.
const KINDS: &str = "daemonset daemonsets deployment deployments ds job jobs node nodes pod pods \
    replicaset statefulset";

/// How many bytes before a list are searched for the word `Pods`.
const SENTENCE: usize = 200;

/// Set `are_pods` if every pair in the line is known to be a pod.
pub(super) fn scan(line: &[u8], are_pods: bool, found: &mut Vec<Mention>) {
    let mut last_pod_end = None;
    for slash in memchr::memchr_iter(b'/', line) {
        let start = skip_back(line, slash, is_in_name);
        let end = skip(line, slash + 1, is_in_name);
        let stands_alone = b" \t\"'`=[(,{".contains(&before(line, start))
            && b" \t\"'`\\]),;:}".contains(&at(line, end));
        let end = skip_back(line, end, |byte| byte == b'.');
        let (namespace, name) = (&line[start..slash], &line[slash + 1..end]);
        if !stands_alone || name.is_empty() || is_one_of(namespace, KINDS) {
            continue;
        }
        let gap = skip_back(line, start, |byte| b" \"'`\\=:[,".contains(&byte));
        let is_quoted = line[gap..start].iter().any(|byte| b"\"=".contains(byte));
        // Prose has pairs too, as in "pod cpu/memory".
        let is_like_name = name.iter().any(|byte| !byte.is_ascii_lowercase());
        let is_pod = are_pods
            || last_pod_end == Some(gap)
            || (follows_pod(line, gap) && (is_quoted || is_like_name))
            || (is_like_name && starts_list_of_pods(&line[..start]));
        if is_pod {
            last_pod_end = Some(end);
            found.extend(Mention::new(namespace, name, Role::Pod));
        } else if is_like_name {
            found.extend(Mention::new(namespace, name, Role::Guess));
        }
    }
}

fn follows_pod(line: &[u8], end: usize) -> bool {
    let word = &line[skip_back(line, end, |byte| byte.is_ascii_alphabetic())..end];
    is_one_of(word, "pod pods") || word.ends_with(b"Pod") || word.ends_with(b"Pods")
}

/// Whether the text introduces a list of pods, as in a drain's "cannot delete Pods with local
/// storage (use ... to override): ".
fn starts_list_of_pods(earlier: &[u8]) -> bool {
    earlier.strip_suffix(b": ").is_some_and(|sentence| {
        let near = &sentence[sentence.len().saturating_sub(SENTENCE)..];
        contains(&near[skip_back(near, near.len(), |b| b != b':')..], " Pods")
    })
}
