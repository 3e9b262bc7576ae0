//! Finds a name and a namespace that are fields of one object: in YAML, JSON, Go's dumps,
//! structured logs and the labels of metrics.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mention::{Mention, Role, is_in_name};
use crate::text::{at, is_one_of, runs, skip, skip_back};

const NAMESPACE_KEYS: [&str; 5] = [
    "namespace",
    "exported_namespace",
    "k8s_pod_namespace",
    "podnamespace",
    "pod_namespace",
];
const POD_KEYS: [&str; 5] = ["pod", "exported_pod", "k8s_pod_name", "podname", "pod_name"];
const CLAIM_KEYS: [&str; 2] = ["resourceclaimname", "resourceclaimtemplatename"];
const WORKLOAD_KINDS: &str = "computedomain resourceclaim resourceclaimtemplate";

/// A quick test that rules out the lines with no relevant field.
static PREFILTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)name|kind: |owner: |claims: ").expect("the pattern is valid")
});

/// The state carried over from earlier fields, which in YAML are on earlier lines.
#[derive(Default)]
pub(super) struct Fields {
    kind: Vec<u8>,
    /// The previous field, if it was a name that still lacks its namespace, or the reverse.
    unpaired: Option<UnpairedField>,
    /// The namespace of the pod whose fields these are.
    of_pod_in: Option<Vec<u8>>,
}

struct UnpairedField {
    is_name: bool,
    value: Vec<u8>,
    column: usize,
    /// Whether this layout is used only for pods.
    is_of_pod: bool,
}

struct Field<'a> {
    key: &'a [u8],
    column: usize,
    /// The rest of the line, from the start of the value.
    rest: &'a [u8],
    /// The value, if all of it is a name or a word. Otherwise this is empty.
    value: &'a [u8],
}

impl Fields {
    pub(super) fn scan(&mut self, line: &[u8], found: &mut Vec<Mention>) {
        if !PREFILTER.is_match(line) {
            self.unpaired = None;
            return;
        }
        // The shortened pods that a bundle records for replay have no `kind`.
        let is_outline = line.starts_with(b"{\"metadata\":");
        let (mut pods, mut namespaces) = (Vec::new(), Vec::new());
        let mut count = 0;
        for field in fields(line) {
            let Field { key, value, .. } = field;
            let is_sibling = |it: &UnpairedField| count > 0 || it.column == field.column;
            let unpaired = self.unpaired.take().filter(is_sibling);
            count += 1;
            if key.eq_ignore_ascii_case(b"name") || key.eq_ignore_ascii_case(b"namespace") {
                let starts_item = line.starts_with(b"- namespace: ");
                self.pair(&field, unpaired, is_outline || starts_item, found);
            } else if key.eq_ignore_ascii_case(b"uid") {
                // The runtime prints a sandbox's name, UID and namespace in this order.
                self.unpaired = unpaired.filter(|it| it.is_name).map(|it| UnpairedField {
                    is_of_pod: true,
                    ..it
                });
            } else if key == b"kind" {
                self.kind = value.to_vec();
            }
            if is_any(key, &NAMESPACE_KEYS) {
                found.extend(Mention::new(value, b"", Role::Object));
                namespaces.push(field);
            } else if is_any(key, &POD_KEYS) {
                pods.push(field);
            } else if let Some(namespace) = &self.of_pod_in {
                let names = owner_or_claims(&field).into_iter();
                found.extend(names.flat_map(|name| Mention::new(namespace, name, Role::Workload)));
            }
        }
        for pod in pods {
            let distance = |it: &&Field<'_>| it.column.abs_diff(pod.column);
            if let Some(namespace) = namespaces.iter().min_by_key(distance) {
                found.extend(Mention::new(namespace.value, pod.value, Role::Pod));
            }
        }
        // A line with several fields is a whole object, so nothing carries over to the next line.
        if line.starts_with(b"{") || !namespaces.is_empty() && count > 1 {
            *self = Fields::default();
        }
    }

    fn pair(
        &mut self,
        field: &Field<'_>,
        unpaired: Option<UnpairedField>,
        is_of_pod: bool,
        found: &mut Vec<Mention>,
    ) {
        let is_name = field.key.eq_ignore_ascii_case(b"name");
        let Some(unpaired) = unpaired.filter(|it| it.is_name != is_name) else {
            self.unpaired = Some(UnpairedField {
                is_name,
                value: field.value.to_vec(),
                column: field.column,
                is_of_pod,
            });
            return;
        };
        let (namespace, name) = match is_name {
            true => (&unpaired.value[..], field.value),
            false => (field.value, &unpaired.value[..]),
        };
        let role = match std::mem::take(&mut self.kind) {
            kind if unpaired.is_of_pod || kind == b"Pod" => Role::Pod,
            kind if is_one_of(&kind, WORKLOAD_KINDS) => Role::Workload,
            _ => Role::Object,
        };
        self.of_pod_in = (role == Role::Pod).then(|| namespace.to_vec());
        found.extend(Mention::new(namespace, name, role));
    }
}

fn is_any(key: &[u8], keys: &[&str]) -> bool {
    keys.iter()
        .any(|it| key.eq_ignore_ascii_case(it.as_bytes()))
}

/// Returns the names in `owner: "Job/NAME"`, `claims: ["NAME", "NAME"]` and a pod's references to
/// claims.
fn owner_or_claims<'a>(field: &Field<'a>) -> Vec<&'a [u8]> {
    let names = |text: &'a [u8]| runs(text, is_in_name).map(move |name| &text[name]);
    let up_to = |end: u8| &field.rest[..skip(field.rest, 0, |byte| byte != end)];
    match field.key {
        b"owner" => Vec::from_iter(up_to(b'"').split(|&byte| byte == b'/').nth(1)),
        b"claims" if field.rest.starts_with(b"[\"") => names(up_to(b']')).collect(),
        key if is_any(key, &CLAIM_KEYS) => vec![field.value],
        _ => Vec::new(),
    }
}

fn fields(line: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let is_quote = |byte| matches!(byte, b'"' | b'\'' | b'\\');
    memchr::memchr2_iter(b':', b'=', line).filter_map(move |sign| {
        let key_end = skip_back(line, sign, is_quote);
        let column = skip_back(line, key_end, |b| b.is_ascii_alphanumeric() || b == b'_');
        let opening = skip(line, sign + 1, |byte| byte == b' ');
        let start = skip(line, opening, is_quote);
        let end = skip(line, start, |b| b.is_ascii_uppercase() || is_in_name(b));
        // In "cannot get namespace: context canceled", no value follows the colon.
        let is_prose = opening > sign + 1 && start == opening && end < line.len();
        let is_whole = b" \"'\\,;)]}".contains(&at(line, end)) && !is_prose;
        (column < key_end).then(|| Field {
            key: &line[column..key_end],
            column,
            rest: &line[start..],
            value: &line[start..if is_whole { end } else { start }],
        })
    })
}
