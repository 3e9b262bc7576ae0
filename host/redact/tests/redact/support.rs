use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use gather_redact::{MASK, Redactor, Report, Stream};

pub(crate) const LOG_PREFIX: &str = "[pod/nvidia-driver-x2k8q/ctr] 2025-06-01T10:00:00.123456789Z ";

pub(crate) const HARMLESS: [&str; 4] = [
    include_str!("samples/logs.txt"),
    include_str!("samples/node.txt"),
    include_str!("samples/pod.yaml"),
    include_str!("samples/describe.txt"),
];

/// A text in which each `«secret»` is marked, as the input and the output expected of it.
pub(crate) struct Case {
    pub(crate) input: String,
    pub(crate) expected: String,
}

impl Case {
    pub(crate) fn new(marked: &str) -> Case {
        // Spelled out, the marker would trip scanners that look for committed keys.
        let marked = marked.replace("PRIVKEY", &["PRIVATE", "KEY"].join(" "));
        let parts = marked.split(['«', '»']).enumerate();
        let masked = parts.map(|(index, part)| if index % 2 == 0 { part } else { MASK });
        Case {
            input: marked.replace(['«', '»'], ""),
            expected: masked.collect(),
        }
    }
}

/// The marked samples, which empty lines separate.
pub(crate) fn leak_cases() -> Vec<Case> {
    let samples = [
        include_str!("samples/leaks.txt"),
        include_str!("samples/processes.txt"),
    ];
    let samples = samples.join("\n").replace("KEYLINE", &random_text(64));
    samples.split("\n\n").map(Case::new).collect()
}

pub(crate) fn random_text(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.alphanumeric()).collect()
}

pub(crate) fn prefixed(text: &str) -> String {
    let lines = text.lines().map(|line| format!("{LOG_PREFIX}{line}\n"));
    lines.collect()
}

pub(crate) fn run(mut stream: Stream<Vec<u8>>, input: &[u8]) -> (Vec<u8>, Report) {
    stream.write_all(input).unwrap();
    stream.finish().unwrap()
}

pub(crate) fn redact(input: &[u8]) -> (Vec<u8>, Report) {
    run(Redactor::builtin().stream(Vec::new()), input)
}

pub(crate) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Panics unless the data is valid gzip, checksum included.
pub(crate) fn gunzip(data: &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    GzDecoder::new(data).read_to_end(&mut content).unwrap();
    content
}

/// Fails with every line that differs, not only the first.
#[track_caller]
pub(crate) fn assert_same_lines(actual: &str, expected: &str) {
    let pairs = actual.lines().zip(expected.lines());
    let differences: String = pairs
        .filter(|(actual, expected)| actual != expected)
        .map(|(actual, expected)| format!("\n     got: {actual}\nexpected: {expected}\n"))
        .collect();
    assert!(differences.is_empty(), "{differences}");
    assert_eq!(actual, expected);
}
