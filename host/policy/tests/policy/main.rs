//! Policies, as text in and decisions out.

mod admission;
mod mistakes;
mod narrowing;
mod places;
mod rights;
mod writing;

use gather_policy::{Grants, Manifest, Policy};

const DIGEST: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// One of every kind of permission, with every optional field set.
const EVERYTHING: &str = r#"
target = "gpu-operator"
read = [
    { resource = "pods", scope = "target" },
    { resource = "nodes", scope = "cluster", verbs = ["list"] },
    { resource = "events", namespace = "default" },
]
logs = { pods = ["app=a", "app=b"] }
files.write = ["acme/*.log", "acme.txt"]
companion.nfd = { pods = ["app=nfd"] }
port = [{ pods = ["app=a"], ports = [80, 81], paths = ["/metrics", "/x.*"], timeout = "9s" }]
copy = [{ route = "node", paths = ["/etc/acme/**"] }]

[[route]]
name = "node"
pods = ["app=driver"]
containers = ["main"]
or-default-container = true
prefix = ["nsenter", "--target", "1", "--"]

[[command]]
name = "ps"
route = "node"
argv = ["ps", "-p", "{pid}", "{tmp}"]
parameters = { pid = "[0-9]+" }
timeout = "20s"
requires = "/proc"
output = "out"
merge-stderr = true
touches-gpu = true
intrusive = true
"#;

fn manifest(permissions: &str) -> Manifest {
    let head = "name = 'acme'\nversion = '1.0.0'\ndescription = 'A test'";
    Manifest::parse(&format!("{head}\n{permissions}")).unwrap()
}

fn grants(text: &str) -> Grants {
    toml::from_str(text).unwrap()
}

fn pin(rest: &str) -> String {
    format!("[[plugin]]\nname = 'acme'\nsha256 = '{DIGEST}'\n{rest}\n")
}

fn policy(text: &str) -> Policy {
    Policy::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}
