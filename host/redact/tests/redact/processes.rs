//! Command lines of workloads, beyond the marked samples in `samples/processes.txt`.

use crate::support::{Case, assert_same_lines, random_text, redact};

#[track_caller]
fn assert_masks(marked: &str) {
    let case = Case::new(marked);
    let (output, _) = redact(case.input.as_bytes());
    assert_same_lines(str::from_utf8(&output).unwrap(), &case.expected);
    assert_eq!(redact(&output).1.redactions, 0);
}

#[test]
fn a_script_over_several_lines_of_the_journal_keeps_their_prefixes() {
    let lines = [
        "E0601 10:00:00.000000 812 log.go:32] \"Unhandled Error\" err=<",
        "\tcontainer &Container{Name:a,Command:[bash -c «set -e»",
        "\t«login sesame»",
        "\t],Args:[],WorkingDir:,} start failed",
        " > logger=\"UnhandledError\"",
    ];
    let entry = |line| format!("2025-06-01T10:00:00+0000 gpu-1 kubelet[812]: {line}\n");
    assert_masks(&lines.map(entry).concat());
}

#[test]
fn a_dump_that_never_ends_does_not_swallow_the_log() {
    let text = format!("&Container{{Command:[run\n{}", "evidence\n".repeat(600));
    let (output, _) = redact(text.as_bytes());
    assert!(output.ends_with("evidence\n".repeat(100).as_bytes()));
}

#[test]
fn a_command_line_longer_than_a_window_goes() {
    let word = random_text(200_000).to_lowercase();
    let flags = " --on".repeat(127);
    for arguments in [
        format!(" «{word} --next»"),
        format!(" -c «{}z»", word.replace('a', " ")),
        format!("{flags} «{}z»", word.replace('a', " ")),
    ] {
        assert_masks(&format!(
            "PID CMD\n1 python{arguments}\n2 next «sesame»\nend\n"
        ));
    }
}
