//! What the docs name must exist.

use regex::Regex;

use crate::support::{files_in, in_project};

fn read(path: &str) -> String {
    std::fs::read_to_string(in_project(path)).unwrap()
}

/// Returns the anchor that GitHub gives each heading of a page.
fn anchors(page: &str) -> Vec<String> {
    let prose = String::from_iter(page.split("```").step_by(2));
    let headings = prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let mut text = heading.trim_start_matches('#').trim().to_lowercase();
        text.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        text.replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn each_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let manual = files_in(&in_project("docs"))
        .into_keys()
        .filter(|name| name.ends_with(".md"))
        .map(|name| ("docs/", name));
    let others = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "SECURITY.md",
    ];
    for (folder, name) in manual.chain(others.map(|it| ("", it.to_owned()))) {
        for found in link.captures_iter(&read(&format!("{folder}{name}"))) {
            let target = match &found[1] {
                "" => format!("{folder}{name}"),
                path => format!("{folder}{path}"),
            };
            assert!(in_project(&target).exists(), "{name}: {}", &found[0]);
            if let Some(anchor) = found.get(2) {
                let is_there = anchors(&read(&target)).contains(&anchor.as_str().to_owned());
                assert!(is_there, "{name}: {}", &found[0]);
            }
        }
    }
}

#[test]
fn the_example_manifests_are_valid() {
    let page = read("docs/manifest.md");
    let blocks = page.split("```").skip(1).step_by(2);
    let commands = blocks.map(|block| {
        let example = block.strip_prefix("toml").unwrap();
        gather_policy::Manifest::parse(example)
            .unwrap()
            .command
            .len()
    });
    assert_eq!(Vec::from_iter(commands), [3, 1]);
}
