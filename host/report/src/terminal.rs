//! Renders a diagnosis as plain text. Untrusted text is always indented, so it cannot pass for a
//! verdict or a heading.

use crate::model::{Diagnosis, Finding};
use crate::safe::{self, line};
use crate::summary::{self, Passage, Verdict, count, first_few};

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;

const BRIEF_FINDINGS: usize = 3;
const FULL_FINDINGS: usize = 30;
const NODES: usize = 6;
const PASSAGES: usize = 3;
const PASSAGE_LINES: usize = 10;
const SYMPTOMS: usize = 10;

/// Renders every finding, then what was not checked and what was not collected.
pub fn text(diagnosis: &Diagnosis) -> String {
    let mut out = Screen::with_verdict(diagnosis);
    for (index, finding) in diagnosis.findings.iter().enumerate() {
        out.title(finding);
        out.field("Nodes", &first_few(&finding.nodes, NODES, name));
        if index < FULL_FINDINGS {
            out.details(finding);
        }
    }
    if !diagnosis.not_checked.is_empty() {
        out.0 += "\nNot checked\n";
    }
    for (reason, checks) in summary::unchecked(diagnosis) {
        out.wrap(
            "  - ",
            &format!("{}: {reason}", first_few(&checks, 20, name)),
        );
    }
    if !diagnosis.gaps.is_empty() {
        out.0 += "\nNot collected\n";
    }
    for gaps in summary::gaps(diagnosis) {
        let gap = gaps.first;
        let mut entry = format!("{} ({}){}", gap.plugin, gap.kind, on(&gaps.nodes));
        entry += &format!(": {}", line(&gap.message, 400));
        if gaps.others > 0 {
            entry += &format!(" (and {} more of this kind)", gaps.others);
        }
        out.wrap("  - ", &entry);
    }
    out.0
}

/// Renders the verdict and the most severe findings, for the end of a run.
pub fn brief(diagnosis: &Diagnosis) -> String {
    let mut out = Screen::with_verdict(diagnosis);
    let problems = diagnosis.findings.iter().filter(|f| f.is_problem());
    for finding in problems.clone().take(BRIEF_FINDINGS) {
        out.title(finding);
        out.field("Nodes", &first_few(&finding.nodes, 4, name));
        out.prose("Fix", &finding.fix, 600);
        if let Some(passage) = Passage::all(finding).first() {
            out.unwrapped("Evidence", &passage.place());
        }
    }
    let more = problems.count().saturating_sub(BRIEF_FINDINGS);
    if more > 0 {
        let more = count(more, "more finding");
        out.0 += &format!("\n`gather analyze` shows {more}.\n");
    }
    out.0
}

fn name(text: &str) -> String {
    line(text, 300)
}

fn on(nodes: &[impl AsRef<str>]) -> String {
    match nodes {
        [] => String::new(),
        _ => format!(" on {}", first_few(nodes, 3, name)),
    }
}

struct Screen(String);

impl Screen {
    fn with_verdict(diagnosis: &Diagnosis) -> Screen {
        let verdict = Verdict::of(diagnosis);
        Screen(format!("{}. {}\n", verdict.headline, verdict.coverage))
    }

    fn title(&mut self, finding: &Finding) {
        let severity = finding.severity.label().to_uppercase();
        self.0.push('\n');
        self.wrap(&format!("{severity:LABEL_WIDTH$}"), &name(&finding.title));
    }

    fn details(&mut self, finding: &Finding) {
        self.prose("Cause", &finding.cause, 4000);
        self.prose("Fix", &finding.fix, 4000);
        let passages = Passage::all(finding);
        for (label, passage) in labelled("Evidence", &passages).take(PASSAGES) {
            let passage = passage.tail(PASSAGE_LINES);
            self.unwrapped(label, &passage.place());
            for evidence in passage.0 {
                self.unwrapped("", &format!("| {}", evidence.text));
            }
        }
        self.more(passages.len(), PASSAGES);
        for (label, symptom) in labelled("Symptoms", &finding.symptoms).take(SYMPTOMS) {
            let entry = name(&symptom.title) + &on(&symptom.nodes);
            self.wrap(&format!("{}- ", margin(label)), &entry);
        }
        self.more(finding.symptoms.len(), SYMPTOMS);
        for (label, source) in labelled("Sources", &finding.sources) {
            self.unwrapped(label, source);
        }
    }

    fn more(&mut self, all: usize, shown: usize) {
        if all > shown {
            self.field("", &format!("and {} more in --format json", all - shown));
        }
    }

    fn prose(&mut self, label: &str, text: &str, limit: usize) {
        for (label, paragraph) in labelled(label, &safe::paragraphs(text, limit)) {
            self.field(label, paragraph);
        }
    }

    fn field(&mut self, label: &str, text: &str) {
        if !text.is_empty() {
            self.wrap(&margin(label), text);
        }
    }

    /// Writes one line without wrapping, for paths and log lines that people copy or search for.
    fn unwrapped(&mut self, label: &str, text: &str) {
        self.0 += &format!("{}{}\n", margin(label), line(text, 600));
    }

    /// Breaks at spaces, but never inside backticks, so that a command can be copied.
    fn wrap(&mut self, lead: &str, text: &str) {
        let text = line(text, 8000);
        let (mut in_code, mut ticks_left) = (false, text.matches('`').count());
        let words = text.split(|c| {
            if c == '`' {
                ticks_left -= 1;
                in_code = !in_code && ticks_left > 0;
            }
            c == ' ' && !in_code
        });
        self.0 += lead;
        let mut column = lead.len();
        for word in words.filter(|word| !word.is_empty()) {
            let width = word.chars().count();
            if column > lead.len() && column + 1 + width > WIDTH {
                self.0 += &format!("\n{}", " ".repeat(lead.len()));
                column = lead.len();
            } else if column > lead.len() {
                self.0.push(' ');
                column += 1;
            }
            self.0 += word;
            column += width;
        }
        self.0.push('\n');
    }
}

fn margin(label: &str) -> String {
    format!("  {label:0$}", LABEL_WIDTH - 2)
}

/// Pairs the first item with `label`, and the others with an empty label.
fn labelled<'a, T>(label: &'a str, items: &'a [T]) -> impl Iterator<Item = (&'a str, &'a T)> {
    std::iter::once(label)
        .chain(std::iter::repeat(""))
        .zip(items)
}
