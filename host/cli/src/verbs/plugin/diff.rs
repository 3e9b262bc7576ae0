//! `gather plugin diff`: shows which permissions an update adds or removes.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gather_policy::{Grants, Permission};
use serde_json::{Value, json};

use crate::console;
use crate::exit::{Exit, Usage};
use crate::flags::Format;
use crate::plugins::{self, Loaded};
use crate::vetting::describe;
use crate::vetting::policy_file::PolicyFile;

#[derive(Args)]
#[command(
    after_help = "Exit codes: 0 no permission is new, 1 one is or a file cannot be read, 2 wrong usage."
)]
pub(crate) struct Flags {
    /// The old and the new plugin; with --policy, any plugins [default there: the default ones]
    #[arg(value_name = "NAME|FILE")]
    plugins: Vec<PathBuf>,
    /// Compare with what this policy approves
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

struct Change {
    name: String,
    sha256: String,
    /// What the plugin was compared with.
    summary: String,
    /// Whether the policy approves the plugin, or `None` if two plugins were compared.
    approved: Option<bool>,
    added: Vec<Permission>,
    removed: Vec<Permission>,
    /// Permissions that an approved plugin declares but the policy withholds. They are not new.
    withheld: Vec<Permission>,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let changes = match (&flags.policy, flags.plugins.as_slice()) {
        (None, [old, new]) => vec![between(&plugins::named(old)?, &plugins::named(new)?)],
        (None, _) => {
            return Err(Usage("give the old and the new plugin, or --policy FILE".into()).into());
        }
        (Some(path), named) => {
            let file = PolicyFile::read(path)?;
            let all = match named {
                [] => plugins::defaults()?,
                _ => named
                    .iter()
                    .map(|name| plugins::named(name))
                    .collect::<Result<_>>()?,
            };
            all.iter().map(|loaded| against(&file, loaded)).collect()
        }
    };
    let grew = changes.iter().any(|change| !change.added.is_empty());
    match flags.format {
        Format::Json => console::json(&json!({
            "grew": grew,
            "plugins": Vec::from_iter(changes.iter().map(Change::json)),
        })),
        Format::Text => {
            changes.iter().for_each(Change::show);
            console::result(match grew {
                true => "The permissions have grown.",
                false => "No permission is new.",
            });
        }
    }
    Ok(if grew { Exit::Failure } else { Exit::Success })
}

fn between(old: &Loaded, new: &Loaded) -> Change {
    let manifest = &old.plugin.manifest;
    let code = match old.plugin.sha256 == new.plugin.sha256 {
        true => "the same file as",
        false => "not the same file as",
    };
    let summary = format!("{code} {} {}", manifest.name, manifest.version);
    Change::new(new, &manifest.grants(), summary)
}

fn against(file: &PolicyFile, loaded: &Loaded) -> Change {
    if let Ok(granted) = file.admit(loaded) {
        let change = Change::new(loaded, granted, "approved".into());
        return Change {
            approved: Some(true),
            added: Vec::new(),
            removed: Vec::new(),
            withheld: change.added,
            ..change
        };
    }
    let change = match file.policy.last_named(&loaded.plugin.manifest.name) {
        Some(pin) => {
            let summary = format!("not approved; compared with the entry at line {}", pin.line);
            Change::new(loaded, &pin.grants, summary)
        }
        None => Change::new(
            loaded,
            &Grants::default(),
            "not approved, and new to the policy".into(),
        ),
    };
    Change {
        approved: Some(false),
        ..change
    }
}

impl Change {
    fn new(loaded: &Loaded, old: &Grants, summary: String) -> Self {
        let manifest = &loaded.plugin.manifest;
        let new = manifest.grants();
        Self {
            name: manifest.name.to_string(),
            sha256: loaded.plugin.sha256.clone(),
            summary: format!("{} {}: {summary}", manifest.name, manifest.version),
            approved: None,
            added: new.beyond(old),
            removed: old.beyond(&new),
            withheld: Vec::new(),
        }
    }

    fn show(&self) {
        console::result(&self.summary);
        for (mark, permissions) in [
            ("-", &self.removed),
            ("+", &self.added),
            ("withheld", &self.withheld),
        ] {
            for line in permissions.iter().flat_map(describe::permission) {
                console::result(&format!("{mark} {line}"));
            }
        }
    }

    fn json(&self) -> Value {
        json!({
            "name": self.name,
            "sha256": self.sha256,
            "approved": self.approved,
            "added": self.added,
            "removed": self.removed,
            "withheld": self.withheld,
        })
    }
}
