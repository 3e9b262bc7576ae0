//! The search must find exactly what trying every pattern on every line finds.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use gather_bundle::View;
use gather_view::{FileHits, Patterns, Search};
use regex::Regex;

const FILE: &str = "gpu_operator_pod.log";
const WORDS: [&str; 12] = [
    "Xid", "xid", "KERNEL", "kernel", "failed", "fail", "79", "13", "größe", "GRÖSSE", ":", "",
];
const WITH_LITERAL: [&str; 11] = [
    r"Xid (\d+)",
    "^kernel failed$",
    "(?i)kernel (fail|xid)",
    "(?i)größe",
    "fail(?:ed)? (?:79|kernel)",
    "(?:failed )?Xid",
    "(?:kernel ){2,}",
    "failed|KERNEL (13)?",
    r"\bfail\b.*(Xid|xid)",
    "[Kk]ernel [fx]",
    "failed failed|kernel kernel kernel kernel kernel kernel",
];
const WITHOUT_LITERAL: [&str; 3] = [r"^\d+$", "^$", "failed|:"];

fn search(text: &[u8], patterns: &[&str]) -> FileHits {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(FILE), text).unwrap();
    let mut all = Patterns::default();
    for pattern in patterns {
        all.add(pattern, &["*.log".into()]).unwrap();
    }
    all.add("kernel", &["other".into()]).unwrap();
    let view = View::open(folder.path()).unwrap();
    let mut search = Search::new(all, vec![FILE.into()]).unwrap();
    let found = search.next_batch(&view, &|| true).remove(0);
    assert!(search.next_batch(&view, &|| true).is_empty());
    assert!(found.failure.is_none());
    found
}

#[test]
fn hits_are_those_of_a_plain_search() {
    for patterns in [
        &WITH_LITERAL[..],
        &WITHOUT_LITERAL,
        &[&WITH_LITERAL[..], &WITHOUT_LITERAL].concat(),
    ] {
        let regexes = Vec::from_iter(patterns.iter().map(|it| Regex::new(it).unwrap()));
        let (mut random, mut text) = (Rng::with_seed(7), String::new());
        let mut expected = BTreeMap::new();
        for number in 1..=20_000 {
            let words = (0..random.u8(..5)).map(|_| WORDS[random.usize(..WORDS.len())]);
            let message = Vec::from_iter(words).join(" ");
            let (container, prefix) = [
                ("", ""),
                ("", "2026-01-01T10:20:30.123456789Z "),
                ("kernel", "[pod/failed/kernel] "),
                ("b", "[pod/a/b] 2026-01-01T10:20:30.1+02:00 "),
            ][random.usize(..4)];
            let ending = ["\n", "\r\n"][random.usize(..2)];
            text += &format!("{prefix}{message}{ending}");
            for (pattern, regex) in (0..).zip(&regexes) {
                let Some(groups) = regex.captures(&message) else {
                    continue;
                };
                let groups = groups.iter().skip(1);
                let groups = groups.map(|it| it.map_or("", |it| it.as_str()).to_owned());
                let key = (pattern, container.to_owned(), Vec::from_iter(groups));
                let [count, _, last] = expected.entry(key).or_insert([0, number, 0]);
                (*count, *last) = (*count + 1, number);
            }
        }
        let hits = search(text.as_bytes(), patterns).hits.into_iter();
        let found = BTreeMap::from_iter(hits.map(|hit| {
            let lines = [hit.count, hit.first.number, hit.last.number];
            ((hit.pattern, hit.container, hit.captures), lines)
        }));
        assert!(expected.len() > 2 * patterns.len());
        assert_eq!(found, expected);
    }
}

#[test]
fn a_huge_line_is_searched_to_its_end_and_counts_once() {
    let mut text = b"first\n[pod/a/b] ".to_vec();
    text.extend(b"\xff\0 progress\r".repeat(100_000));
    text.extend(b"Xid 79\nXid 79");
    let hits = search(&text, &["progress", "Xid 79"]).hits;
    let hits = hits.iter();
    let found = hits.map(|hit| (hit.pattern, &*hit.container, hit.count, hit.last.number));
    assert_eq!(
        Vec::from_iter(found),
        [(0, "b", 1, 2), (1, "b", 1, 2), (1, "", 1, 3)]
    );
}

#[test]
fn a_pattern_keeps_a_bounded_number_of_captures() {
    let text = String::from_iter((0..1000).map(|number| format!("Xid {number}\n")));
    assert_eq!(search(text.as_bytes(), &[r"Xid (\d+)"]).hits.len(), 256);
}
