//! Describes plugins in plain words. The lines contain a plugin's own text, so print them
//! only through `console`, which escapes control characters.

use gather_cluster::gpu::prefixes::{Crossing, DriverAccess};
use gather_cluster::gpu::ways::{USUAL_ROOT, WAYS};
use gather_policy::{Need, Permission, Reach, shell_line};
use serde_json::{Value, json};

use super::policy_file::PolicyFile;
use crate::console::counted;
use crate::plugins::{self, Loaded};

pub(crate) fn plugin(loaded: &Loaded, policies: &[PolicyFile]) -> Vec<String> {
    let manifest = &loaded.plugin.manifest;
    let mut lines = vec![
        format!(
            "{} {}: {}",
            manifest.name, manifest.version, manifest.description
        ),
        row("source", &loaded.source()),
        row("sha256", &loaded.plugin.sha256),
    ];
    if loaded.file.is_some() {
        lines.push(row("signer", &Signature::of(loaded, policies).words()));
        if plugins::is_default(loaded.plugin.name()) {
            lines.push(row(
                "warning",
                "this file replaces the default plugin of the same name",
            ));
        }
    }
    lines.extend(
        policies
            .iter()
            .map(|file| row("policy", &verdict(loaded, file))),
    );
    lines.push(String::new());
    lines.extend(manifest.permissions().iter().flat_map(permission));

    let needs = host_reads(loaded);
    if !needs.is_empty() {
        lines.push(row(
            "host",
            "gather itself reads these on the plugin's behalf",
        ));
        lines.extend(needs.iter().map(|need| detail(&need_words(need))));
    }
    for (key, setting) in &manifest.settings {
        lines.push(row(
            "setting",
            &format!("--set {}.{key}={}", manifest.name, setting.default),
        ));
        lines.push(detail(&setting.description));
        lines.extend(
            setting
                .pattern
                .iter()
                .map(|p| detail(&format!("matches {}", p.as_str()))),
        );
    }
    lines
}

pub(crate) fn permission(permission: &Permission) -> Vec<String> {
    let mut lines = vec![row(permission.kind, &permission.summary)];
    lines.extend(permission.root.map(|root| detail(&format!("! {root}"))));
    lines.extend(permission.details.iter().flat_map(|text| details(text)));
    lines
}

/// Describes each way that the host takes to a place, with the exact words that it runs.
pub(crate) fn ways() -> Vec<String> {
    let mut lines = vec![
        "A command with `on` runs in the first of these containers that is running on its node."
            .to_owned(),
    ];
    let through_root = Crossing::ThroughRoot(USUAL_ROOT.to_owned());
    let heading = |description: &str| [String::new(), row("way", description)];
    for way in &WAYS {
        lines.extend(heading(way.description));
        let selectors = way.pods.iter();
        lines.extend(selectors.map(|it| detail(&format!("pods labelled {it}"))));
        let containers = way.containers.join(" or ");
        match way.has_driver {
            true => {
                lines.push(detail(&format!(
                    "the container {containers}, or else the default one"
                )));
                lines.extend(prefixes(&Crossing::FromDriver));
            }
            false => lines.push(detail(&format!("the container {containers}"))),
        }
    }
    lines.extend(heading(
        "a privileged pod that gather starts, only with --debug-pods",
    ));
    lines.push(String::new());
    lines.push(format!(
        "All but the first go through the node's root folder, usually {USUAL_ROOT}."
    ));
    lines.push(row(
        "probe",
        "once on each node, to see whether it has a shell",
    ));
    let probe = through_root.probe().unwrap_or_default();
    lines.extend(details(&format!(
        "$ {}",
        shell_line(probe.iter().map(String::as_str))
    )));
    lines.extend(prefixes(&through_root));
    lines.push(String::new());
    lines.push("On a node without a shell, the container's programs read the node's files.".into());
    lines.extend(prefixes(&through_root.without_node_shell()));
    lines
}

fn prefixes(crossing: &Crossing) -> Vec<String> {
    let mut lines = Vec::new();
    let mut show = |place: &str, which: &str, prefix: Vec<String>| {
        let words = prefix.iter().map(String::as_str).chain(["COMMAND"]);
        lines.push(row(place, which));
        lines.extend(details(&format!("$ {}", shell_line(words))));
    };
    show("node", "every command", crossing.node_prefix());
    for (which, infiniband, intrusive) in [
        ("an ordinary command", false, false),
        ("an intrusive command", false, true),
        ("a command with `infiniband`", true, false),
        ("an intrusive command with `infiniband`", true, true),
    ] {
        let of = |intrusive| {
            crossing.driver_prefix(DriverAccess {
                infiniband,
                intrusive,
            })
        };
        if !intrusive || of(true) != of(false) {
            show("driver", which, of(intrusive));
        }
    }
    lines
}

/// A bar starts each later line of a script, so that it cannot be mistaken for another permission.
fn details(text: &str) -> impl Iterator<Item = String> {
    let lines = text.split('\n').enumerate();
    lines.map(|(number, line)| detail(&format!("{}{line}", if number == 0 { "" } else { "| " })))
}

/// Sums up the plugin's permissions in a few words.
pub(crate) fn permission_summary(loaded: &Loaded) -> String {
    let permissions = loaded.plugin.manifest.permissions();
    let count = counted(permissions.len(), "permission");
    match permissions.iter().any(|each| each.root.is_some()) {
        true => format!("{count}, some of which can be root on a node"),
        false => count,
    }
}

pub(crate) fn host_reads(loaded: &Loaded) -> Vec<Need> {
    let manifest = &loaded.plugin.manifest;
    [manifest.search_needs(), manifest.host_needs()].concat()
}

pub(crate) fn verdict(loaded: &Loaded, file: &PolicyFile) -> String {
    let path = file.path.display();
    let asked = loaded.plugin.manifest.grants();
    match file
        .admit(loaded)
        .map(|granted| asked.beyond(granted).len())
    {
        Ok(0) => format!("allowed by {path}"),
        Ok(count) => format!("allowed by {path}, which withholds {count} of its permissions"),
        Err(refusal) => format!("refused: {path} {refusal}"),
    }
}

pub(crate) enum Signature<'a> {
    None,
    Unusable(&'a str),
    UnknownKey {
        key: &'a str,
    },
    Invalid {
        key: &'a str,
        name: &'a str,
    },
    Verified {
        key: &'a str,
        name: &'a str,
        comment: &'a str,
    },
}

impl<'a> Signature<'a> {
    pub(crate) fn of(loaded: &'a Loaded, policies: &'a [PolicyFile]) -> Self {
        let signed = match &loaded.signature {
            None => return Self::None,
            Some(Err(cause)) => return Self::Unusable(cause),
            Some(Ok(signed)) => signed,
        };
        let (key, comment) = (signed.key_id(), signed.comment());
        match policies.iter().find_map(|file| file.policy.signer(key)) {
            None => Self::UnknownKey { key },
            Some(signer) if signer.key.has_signed(signed) => Self::Verified {
                key,
                name: &signer.name,
                comment,
            },
            Some(signer) => Self::Invalid {
                key,
                name: &signer.name,
            },
        }
    }

    fn words(&self) -> String {
        match self {
            Self::None => "none: there is no .minisig file beside it".into(),
            Self::Unusable(cause) => format!("NOT VERIFIED: {cause}"),
            Self::UnknownKey { key } => format!("NOT VERIFIED: no policy has the key {key}"),
            Self::Invalid { key, name } => {
                format!("INVALID: {name} (key {key}) did not sign this file")
            }
            Self::Verified { key, name, comment } => {
                format!("{name} (key {key}), verified, with the comment {comment:?}")
            }
        }
    }

    pub(crate) fn json(&self) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Unusable(cause) => json!({"status": "unusable", "cause": cause}),
            Self::UnknownKey { key } => json!({"status": "unknown-key", "key": key}),
            Self::Invalid { key, .. } => json!({"status": "invalid", "key": key}),
            Self::Verified { key, name, comment } => {
                json!({"status": "verified", "key": key, "name": name, "comment": comment})
            }
        }
    }
}

fn need_words(need: &Need) -> String {
    let scope = match &need.reach {
        Reach::Cluster => "across the cluster".to_owned(),
        Reach::Target => "in the target".to_owned(),
        Reach::Stack => "in the GPU stack".to_owned(),
        Reach::Namespace(name) => format!("in the namespace {name}"),
    };
    format!("{} {} {scope}, {}", need.verb, need.resource, need.reason)
}

fn row(label: &str, text: &str) -> String {
    format!("{label:9}{text}")
}

fn detail(text: &str) -> String {
    row("", &format!("  {text}"))
}
