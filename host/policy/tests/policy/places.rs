//! Commands that say `on` in place of a route, and commands that read `files`.

use std::process::Command;

use gather_policy::{Argument, Destination, Manifest, Place, Policy};

use crate::{DIGEST, edited, grants, manifest, pin, policy};

const PLACED: &str = r#"
target = "gpu-operator"
copy = [{ on = "node", paths = ["/etc/acme/*"] }]

[[command]]
name = "query"
on = "driver"
argv = ["nvidia-smi", "-q"]

[[command]]
name = "config"
on = "node"
files = ["/etc/acme/*.conf"]
max-lines = 100
"#;

#[test]
fn a_place_is_open_only_while_something_is_granted_there() {
    let declared = manifest(PLACED);
    let found = declared.find_destination("driver");
    assert!(matches!(found, Ok(Destination::Place(Place::Driver))));

    let without_query = grants(&edited(PLACED, "\"query\"", "\"other\""));
    let narrowed = declared.narrowed(&without_query);
    let denial = narrowed.find_destination("driver").unwrap_err();
    assert!(
        denial.0.starts_with("the policy does not grant"),
        "{denial}"
    );
    assert!(narrowed.find_destination("node").is_ok());
    assert!(narrowed.check_copy("node", "/etc/acme/a").is_ok());
    assert!(narrowed.check_copy("driver", "/etc/acme/a").is_err());
}

#[test]
fn a_withheld_route_never_falls_back_to_the_place_of_its_name() {
    let routed = "target = 'gpu-operator'\nroute = [{ name = 'driver', pods = ['a'] }]\n\
                  command = [{ name = 'query', route = 'driver', argv = ['nvidia-smi', '-q'] }]";
    let narrowed = manifest(routed).narrowed(&grants(PLACED));
    assert!(narrowed.find_destination("driver").is_err());
    assert!(narrowed.find_command("query").is_err());
}

#[test]
fn another_place_pattern_or_bound_is_a_new_permission() {
    for (from, to) in [
        ("on = \"driver\"", "on = \"node\""),
        ("on = \"driver\"", "on = \"driver\"\ninfiniband = true"),
        ("*.conf", "*"),
        ("100", "101"),
        ("{ on = \"node\"", "{ on = \"driver\""),
    ] {
        let new = manifest(&edited(PLACED, from, to)).grants();
        let added = new.beyond(&grants(PLACED));
        assert!(added.len() == 1 && added[0].root.is_some(), "{to}");
    }
}

#[test]
fn an_approval_grants_all_of_it() {
    let declared = manifest(PLACED);
    let approved = policy(&declared.policy_entry(DIGEST));
    assert_eq!(declared.grants().beyond(&approved.pins[0].grants), []);

    let nowhere = pin("grants.command = [{ name = 'a', argv = ['ls'] }]");
    let error = Policy::parse(&nowhere).unwrap_err();
    assert!(error.cause.contains("either `on`"), "{error}");
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let route = "[[route]]\nname = 'driver'\npods = ['a']\n[[command]]";
    for (from, to, line, words) in [
        ("on = \"driver\"", "on = 'gpu'", 10, "`node` or `driver`"),
        ("on = \"driver\"", "", 8, "either `on`"),
        ("\"query\"", "'query'\nroute = 'r'", 8, "either `on`"),
        ("[[command]]", route, 13, "rename the route"),
        (
            "argv = [\"nvidia-smi\", \"-q\"]",
            "",
            8,
            "`argv` or `files`",
        ),
        ("\"-q\"]", "'-q']\nmax-lines = 1", 12, "only to `files`"),
        ("max-lines = 100", "", 16, "needs `max-lines`"),
        ("100", "0", 17, "nonzero"),
        ("100", "1\nargv = ['ls']", 16, "both"),
        ("100", "1\ninfiniband = true", 18, "only with on"),
        ("\"/etc/acme/*.conf\"", "'/a',\n'b'", 17, "not absolute"),
        ("/*.conf", "/../shadow", 16, "`..`"),
        ("/*.conf", "/.*/shadow", 16, "`..`"),
        ("/*.conf", "/**", 16, "wildcard"),
        ("*.conf", "{a,b}", 16, "wildcard"),
    ] {
        let head = "name = 'a'\nversion = '1.0.0'\ndescription = ''\n";
        let error = Manifest::parse(&format!("{head}{}", edited(PLACED, from, to))).unwrap_err();
        assert!(
            error.line == line && error.cause.contains(words),
            "{to}: {error}"
        );
    }
}

#[test]
fn files_are_read_up_to_the_bound_and_a_pattern_is_never_code() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().display();
    let read = |pattern: &str| {
        let text = edited(PLACED, "/etc/acme/*.conf", &format!("{root}/{pattern}"));
        let declared = manifest(&edited(&text, "max-lines = 100", "max-lines = 2"));
        let arguments = declared.find_command("config").unwrap().arguments(&[]);
        let mut words = arguments.unwrap().into_iter().map(|word| match word {
            Argument::Literal(text) => text,
            Argument::InTmp(_) => unreachable!(),
        });
        let mut command = Command::new(words.next().unwrap());
        let output = command.args(words).current_dir(&folder).output().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    std::fs::write(folder.path().join("a b.conf"), "1\n2\n3\n").unwrap();
    std::fs::create_dir(folder.path().join("a folder.conf")).unwrap();

    let expected = format!("==> {root}/a b.conf <==\n1\n2\n\n");
    assert_eq!(read("a *.conf"), (Some(0), expected));
    assert_eq!(read("$(touch ran); touch ran"), (Some(127), String::new()));
    assert!(!folder.path().join("ran").exists());
}
