//! An analyzer costs no more than its own findings, and reads no more than it declares.

use serde_json::json;

use super::{CODE, Case, LOG, answers, not_checked};
use crate::puppet::Puppet;
use crate::support::assert_some_line;

#[test]
fn each_failure_costs_only_that_analyzer() {
    let failures = [
        ("fail", "on purpose"),
        ("panic", "on purpose"),
        ("memory", "more than 256 MiB of memory"),
        ("findings", "more than 20000 findings"),
        ("text", "more than 64 MiB of text"),
        ("patterns", "more than 4000 patterns"),
        ("large-patterns", "patterns took more than 128 MiB"),
        ("readers", "more than 32 searches"),
    ];
    let names = failures.iter().map(|(name, _)| *name).chain(["good"]);
    let scripts = Vec::from_iter(names.map(|name| (name, format!("{name}.script"))));
    let analyzers = scripts.iter().map(|(name, script)| (*name, &**script));
    let mut case = Case::new(&Vec::from_iter(analyzers));
    case.add("collector", "**", Puppet::code());
    case.write(&format!("b/{LOG}"), "");
    for (name, _) in failures {
        case.script("b", name, &[json!([name, "on purpose"])]);
    }
    case.script("b", "good", &[json!(["finding", "critical", "kept"])]);

    let diagnosis = case.diagnosis("b", &[]);
    assert_eq!(diagnosis["findings"][0]["plugin"], "good");
    for (name, reason) in failures
        .into_iter()
        .chain([("collector", "not an analyzer")])
    {
        assert_some_line(&not_checked(&diagnosis), &[&format!("{name}: "), reason]);
    }
}

#[test]
fn an_analyzer_that_never_ends_is_stopped() {
    let case = Case::new(&[("inquirer", "**")]);
    case.write(&format!("b/{LOG}"), "");
    case.script("b", "inquirer", &[json!(["spin"])]);
    let diagnosis = case.diagnosis("b", &["--plugin-timeout", "200ms"]);
    assert_some_line(&not_checked(&diagnosis), &["inquirer", "more than 200ms"]);
}

#[test]
fn only_declared_files_can_be_read() {
    let case = Case::new(&[("inquirer", "*.script")]);
    case.write(&format!("b/{LOG}"), "private\n");
    case.write("outside.script", "private\n");
    let script = [
        json!(["entries"]),
        json!(["search", "**", "^private"]),
        json!(["lines", LOG, "1", "1"]),
        json!(["last", LOG, "", "1"]),
        json!(["objects", LOG]),
        json!(["lines", "../outside.script", "1", "1"]),
        json!(["finding", "info", "cited", format!("{LOG}:1")]),
    ];
    case.script("b", "inquirer", &script);
    let diagnosis = case.diagnosis("b", &[]);
    let answers = answers(&diagnosis);
    assert_eq!(answers[..2], [json!(["inquirer.script"]), json!([])]);
    assert!(answers[2..].iter().all(|it| it["error"].is_string()));
    assert_eq!(diagnosis["findings"][0]["evidence"], json!([]));
    assert!(!diagnosis.to_string().contains("private"));
    assert_some_line(&not_checked(&diagnosis), &["inquirer", LOG]);
}

#[test]
fn collectors_and_analyzers_share_no_interface() {
    let interfaces = |component: &[u8]| {
        let text = String::from_utf8_lossy(component);
        let all = ["bundle", "findings", "jobs", "files", "report"].into_iter();
        Vec::from_iter(all.filter(|name| text.contains(&format!("gather:plugin/{name}@"))))
    };
    assert_eq!(interfaces(&CODE), ["bundle", "findings"]);
    assert_eq!(interfaces(Puppet::code()), ["jobs", "files", "report"]);
}
