//! What the docs name must exist.

use regex::Regex;

use crate::support::{files_in, in_project};

fn read(path: &str) -> String {
    std::fs::read_to_string(in_project(path)).unwrap()
}

#[test]
fn each_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)[#)]").unwrap();
    let pages = files_in(&in_project("docs"))
        .into_keys()
        .filter(|name| name.ends_with(".md"))
        .map(|name| ("docs/", name));
    for (folder, name) in pages.chain(
        [
            "README.md",
            "CHANGELOG.md",
            "CONTRIBUTING.md",
            "SECURITY.md",
        ]
        .map(|it| ("", it.into())),
    ) {
        for found in link.captures_iter(&read(&format!("{folder}{name}"))) {
            assert!(
                in_project(&format!("{folder}{}", &found[1])).exists(),
                "{name}: {}",
                &found[1]
            );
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
