//! Help, completions, and `docs/cli.md`, which is made from the help.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{GATHER, Said, assert_fresh, offline, stdout_of};

const HEAD: &str = "# Command line\n\n`make docs` writes this page from `gather --help`.\n";

/// The words of each verb with its help, from `gather` itself downwards.
fn all_help(program: &str, words: &[&str]) -> Vec<(String, String)> {
    let mut command = Command::new(GATHER);
    command.arg0(program).env_clear().args(words).arg("--help");
    let help = stdout_of(&mut command);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty());
    let verbs = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut all = vec![(words.join(" "), help.clone())];
    for verb in verbs.filter(|verb| !["", "help"].contains(verb)) {
        all.extend(all_help(program, &[words, &[verb]].concat()));
    }
    all
}

#[test]
fn the_reference_is_fresh() {
    let mut page = HEAD.to_owned();
    // Its flags are those of `gather` alone.
    for (verb, help) in all_help("gather", &[]).iter().filter(|it| it.0 != "run") {
        let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
        let title = format!("gather {verb}");
        page += &format!("\n## {}\n\n```text\n{help}\n```\n", title.trim());
    }
    assert!(page.contains("## gather plugin pull"));
    assert_fresh("docs/cli.md", &page);
}

#[test]
fn as_a_kubectl_plugin_no_help_or_advice_names_a_command_that_the_user_lacks() {
    let program = "/home/user/.krew/bin/kubectl-gpu_gather";
    for (verb, help) in all_help(program, &[]) {
        let usage = format!("Usage: kubectl gpu-gather {verb}");
        assert!(help.contains(&usage) && !help.contains("`gather"), "{help}");
    }
    let mut command = Command::new(GATHER);
    command.arg0(program).args(["--only", "diagnosis"]);
    Said::from(command.output().unwrap()).refuses(2, &["`kubectl gpu-gather analyze BUNDLE`"]);
}

#[test]
fn bash_completes_verbs_and_flags() {
    let script = offline(&["completions", "bash"]).exits(0).stdout.clone();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let complete = |typed: &str| {
        let ask = r#". "$0"; COMP_WORDS=(gather "$1"); COMP_CWORD=1
            _gather gather "$1" gather; echo "${COMPREPLY[@]}""#;
        stdout_of(
            Command::new("bash")
                .args(["-c", ask])
                .arg(file.path())
                .arg(typed),
        )
    };
    assert_eq!(complete("me"), "merge\n");
    assert_eq!(complete("--sha"), "--shard\n");
    assert!(
        offline(&["completions", "csh"])
            .exits(2)
            .stderr
            .contains("zsh")
    );
}
