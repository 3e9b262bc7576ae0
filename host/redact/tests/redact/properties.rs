//! Seeded random inputs: chunking, idempotence, line counts and syntax.

use std::io::Write;

use fastrand::Rng;
use gather_redact::{Anonymizer, Redactor};
use libyaml_safer::{Document, Parser};
use serde_json::{Value, json};

use crate::support::{HARMLESS, gzip, leak_cases, redact, run};

const CASES: usize = 3000;

const FRAGMENTS: &str = "password|token|API_KEY|secret|--token|name|value|Authorization|Bearer |\
    http://u:|@host|s3same|word|12|=|=|: |:| = | | |\"|\"|'|\\|,|{|}|[|]|\n|\n  |- |&|#|é|\t|\
    + echo |login -p |curl -u a:|proxy=|:80|('|', '|')|b'|{Password:|cmd=[|\
    q7Lm2Xv9KpR4tZb8NcW1yHs6";

fn soup(random: &mut Rng) -> String {
    let fragments: Vec<_> = FRAGMENTS.split('|').collect();
    let count = random.usize(1..14);
    (0..count)
        .map(|_| fragments[random.usize(..fragments.len())])
        .collect()
}

fn is_yaml(text: &str) -> bool {
    let mut input = text.as_bytes();
    let mut parser = Parser::new();
    parser.set_input_string(&mut input);
    Document::load(&mut parser).is_ok()
}

fn assert_none(failures: Vec<String>) {
    let shown = failures[..failures.len().min(12)].join("\n");
    assert!(failures.is_empty(), "{} failures:\n{shown}", failures.len());
}

#[test]
fn output_does_not_depend_on_chunking() {
    let mut random = Rng::with_seed(1);
    let mut text: String = leak_cases()
        .iter()
        .map(|case| format!("{}\n", case.input))
        .collect();
    text += &HARMLESS.concat();
    text += &format!("{} password=s3same ", ".".repeat(5000)).repeat(20);
    let binary: Vec<u8> = (0..3000)
        .map(|_| random.u8(..))
        .chain(text.bytes())
        .collect();
    let members: Vec<u8> = text.as_bytes().chunks(9000).flat_map(gzip).collect();
    let mut corrupt = members.clone();
    corrupt[members.len() / 2] ^= 0xff;
    for input in [
        text.as_bytes(),
        &binary,
        &members,
        &members[..4000],
        &corrupt,
    ] {
        let whole = redact(input);
        assert!(whole.1.redactions > 0);
        for largest in [1, 50, 70_000] {
            let mut stream = Redactor::builtin().stream(Vec::new());
            let mut rest = input;
            while !rest.is_empty() {
                let chunk = rest.split_off(..random.usize(1..=largest).min(rest.len()));
                stream.write_all(chunk.unwrap()).unwrap();
                stream.flush().unwrap();
            }
            assert!(stream.finish().unwrap() == whole, "chunks up to {largest}");
        }
    }
}

#[test]
fn a_second_pass_changes_nothing_and_lines_are_kept() {
    let mut random = Rng::with_seed(2);
    let samples = leak_cases().into_iter().map(|case| case.input);
    let mut failures = Vec::new();
    for text in samples.chain((0..CASES).map(|_| soup(&mut random))) {
        let (once, _) = redact(text.as_bytes());
        let (twice, report) = redact(&once);
        let once = String::from_utf8(once).unwrap();
        assert_eq!(once.matches('\n').count(), text.matches('\n').count());
        if once.as_bytes() != twice || report.redactions > 0 {
            let twice = String::from_utf8_lossy(&twice);
            failures.push(format!("{text:?} -> {once:?} -> {twice:?}"));
        }
    }
    assert_none(failures);
}

#[test]
fn a_second_pass_leaves_command_lines_alone() {
    let words = [
        "python", "-c", "-m", "-p", "-", "--token", "k=", "x.py", "/a", "12", "s3same", "é",
    ];
    let mut random = Rng::with_seed(6);
    let mut failures = Vec::new();
    for _ in 0..CASES {
        let mut command = String::new();
        for _ in 0..random.usize(1..8) {
            command += random.choice(words).unwrap();
            command += random.choice(["", " ", " "]).unwrap();
        }
        let text = format!("PID CMD\n1 {command}\n&Container{{Args:[{command}],WorkingDir:,}}\n");
        let once = Redactor::builtin().text(&text);
        let twice = Redactor::builtin().text(&once);
        if once != twice {
            failures.push(format!("{text:?} -> {once:?} -> {twice:?}"));
        }
    }
    assert_none(failures);
}

#[test]
fn json_still_parses() {
    let mut random = Rng::with_seed(3);
    let mut failures = Vec::new();
    for _ in 0..CASES / 2 {
        let inner = json!({"token": soup(&mut random)}).to_string();
        let value = json!({
            "a": soup(&mut random),
            "args": [soup(&mut random), soup(&mut random), random.u32(..)],
            "inner": inner,
            "password": soup(&mut random),
        });
        let text = if random.bool() {
            format!("{value}")
        } else {
            format!("{value:#}")
        };
        let redacted = Redactor::builtin().text(&text);
        if serde_json::from_str::<Value>(&redacted).is_err() {
            failures.push(format!("{text}\n -> {redacted}"));
        }
    }
    assert_none(failures);
}

#[test]
fn yaml_still_parses() {
    let mut random = Rng::with_seed(4);
    let mut failures = Vec::new();
    for _ in 0..CASES {
        let text = soup(&mut random);
        let scalar = match random.u8(..4) {
            0 => format!("'{}'", text.replace('\'', "''").replace('\n', "\n    ")),
            1 => Value::from(text).to_string(),
            2 => format!("|\n    x{}", text.replace('\n', "\n    ")),
            _ => format!("x{}", text.replace(['\n', '#'], "").replace(": ", "")),
        };
        let mut folded = scalar.split(' ').map(str::to_owned).collect::<Vec<_>>();
        if let [first, second, ..] = &mut folded[..]
            && !second.is_empty()
        {
            first.push_str("\n   ");
        }
        let key = ["message", "password", "token"][random.usize(..3)];
        let text = format!("top:\n  {key}: {}\n  next: \"it's\"\n", folded.join(" "));
        let redacted = Redactor::builtin().text(&text);
        if is_yaml(&text) && !(is_yaml(&redacted) && redacted.ends_with("next: \"it's\"\n")) {
            failures.push(format!("{text}->\n{redacted}"));
        }
    }
    assert_none(failures);
}

#[test]
fn damaged_text_keeps_its_lines() {
    let mut random = Rng::with_seed(7);
    let cases = leak_cases();
    for _ in 0..CASES {
        let mut input = cases[random.usize(..cases.len())]
            .input
            .clone()
            .into_bytes();
        for _ in 0..input.len() / 16 {
            let index = random.usize(..input.len());
            input[index] = random.choice(*b"\\\"'[]{}(),:= \n").unwrap();
        }
        let lines = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!(lines(&redact(&input).0), lines(&input));
    }
}

#[test]
fn damaged_binary_input_keeps_its_length() {
    let mut random = Rng::with_seed(5);
    let cases = leak_cases();
    let anonymizer = Anonymizer::new(&["gpu-1.corp.com".to_owned()]);
    for _ in 0..200 {
        let mut input = format!("\0{}", cases[random.usize(..cases.len())].input).into_bytes();
        for _ in 0..20 {
            let index = random.usize(1..input.len());
            input[index] = random.choice(*b"\0\x1b\xff\\\"'[.:-= \n").unwrap();
        }
        input.truncate(random.usize(1..input.len()));
        assert_eq!(redact(&input).0.len(), input.len());
        assert_eq!(
            run(anonymizer.stream(Vec::new()), &input).0.len(),
            input.len()
        );
    }
}
