//! What the site's policies allow.

mod confirm;
pub(crate) mod describe;
pub(crate) mod places;
mod redaction;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use gather_policy::{Candidate, Grants, Manifest, Refusal};
use gather_redact::Redactor;

use crate::exit::Usage;
use crate::plugins::{self, Loaded};
use places::PolicyFile;
use redaction::Masking;

#[derive(Args)]
pub(crate) struct PolicyFlag {
    /// The site's policy; /etc/gpu-gather/policy.toml holds as well [default:
    /// ~/.config/gpu-gather/policy.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
}

/// The policies in force, the system's first. Each must allow what is done.
pub(crate) struct Site {
    pub(crate) policies: Vec<PolicyFile>,
}

impl Site {
    pub(crate) fn load(flag: &PolicyFlag) -> Result<Self> {
        let own = match &flag.policy {
            Some(path) => Some(PolicyFile::read(path)?),
            None => places::users_policy()?,
        };
        let policies = places::system_policy()?.into_iter().chain(own).collect();
        Ok(Self { policies })
    }

    /// Narrows each plugin's manifest to what is granted, or sets its refusal.
    pub(crate) fn vet(&self, plugins: &mut [Loaded]) -> Result<()> {
        if self.policies.is_empty() {
            for loaded in plugins.iter_mut().filter(|loaded| loaded.file.is_some()) {
                match confirm::ask(loaded) {
                    Err(refusal) if loaded.is_unasked => loaded.refusal = Some(refusal.to_string()),
                    answer => answer?,
                }
            }
            return Ok(());
        }
        self.narrow(plugins)
    }

    /// Like `vet`, but asks nothing: for verbs that run no plugin.
    pub(crate) fn narrow(&self, plugins: &mut [Loaded]) -> Result<()> {
        for file in &self.policies {
            for loaded in plugins.iter_mut().filter(|loaded| loaded.refusal.is_none()) {
                apply(file, loaded)?;
            }
            if plugins
                .iter()
                .all(|it| it.refusal.is_some() || it.is_unasked)
            {
                bail!(
                    "the policy {} allows none of the chosen plugins of this binary; vet them with \
                     `gather plugin diff --policy {}`, then run: {}",
                    file.path.display(),
                    plugins::quoted_path(&file.path),
                    approve_command("--defaults", Some(&file.path)),
                );
            }
        }
        Ok(())
    }

    pub(crate) fn redactor(
        &self,
        no_redact: bool,
        rules: Option<&Path>,
    ) -> Result<Option<Redactor>> {
        Ok(self.masking(no_redact, rules)?.redactor)
    }

    pub(crate) fn masking(&self, no_redact: bool, rules: Option<&Path>) -> Result<Masking> {
        let forcing = self
            .policies
            .iter()
            .find(|file| file.policy.redaction.force);
        if let (true, Some(file)) = (no_redact, forcing) {
            let path = file.path.display();
            return Err(Usage(format!(
                "the policy {path} forces redaction; leave out --no-redact"
            ))
            .into());
        }
        match no_redact {
            true => Ok(Masking::default()),
            false => redaction::masking(&self.policies, rules),
        }
    }
}

impl PolicyFile {
    pub(crate) fn admit(&self, loaded: &Loaded) -> Result<&Grants, Refusal> {
        self.policy.admit(&Candidate {
            manifest: &loaded.plugin.manifest,
            sha256: &loaded.plugin.sha256,
            signed: loaded
                .signature
                .as_ref()
                .and_then(|found| found.as_ref().ok()),
            has_default_name: plugins::is_default(loaded.plugin.name()),
        })
    }
}

fn apply(file: &PolicyFile, loaded: &mut Loaded) -> Result<()> {
    let nothing = Grants::default();
    let grants = match file.admit(loaded) {
        Ok(grants) => grants,
        Err(refusal) if loaded.file.is_some() && !loaded.is_unasked => {
            bail!(explain(file, loaded, &refusal))
        }
        Err(refusal) => {
            loaded.refusal = Some(explain(file, loaded, &refusal));
            // So that it has no claim to the files that it would have written.
            &nothing
        }
    };
    if let (Some(pinned), Some(_)) = (&grants.namespace, &loaded.plugin.manifest.target) {
        let key = Manifest::NAMESPACE_SETTING;
        let asked = loaded.settings.insert(key.into(), pinned.to_string());
        if let Some(asked) = asked.filter(|asked| asked != pinned.as_str()) {
            let (path, name) = (file.path.display(), loaded.plugin.name());
            return Err(Usage(format!(
                "the policy {path} pins {name}.{key} to {pinned}; do not set it to {asked:?}"
            ))
            .into());
        }
    }
    loaded.plugin.manifest = Arc::new(loaded.plugin.manifest.narrowed(grants));
    Ok(())
}

fn explain(file: &PolicyFile, loaded: &Loaded, refusal: &Refusal) -> String {
    let (plugin, policy) = (loaded.argument(), file.path.display());
    let unusable = match &loaded.signature {
        Some(Err(cause)) => format!(", and {cause}"),
        _ => String::new(),
    };
    let remedy = match refusal {
        Refusal::Target(_) => "add the `target` that the plugin declares there".to_owned(),
        _ => format!(
            "vet it, then run: {}",
            approve_command(&loaded.quoted(), Some(&file.path))
        ),
    };
    format!("{plugin} may not run: the policy {policy} {refusal}{unusable}; {remedy}")
}

/// `plugin` is quoted already.
pub(crate) fn approve_command(plugin: &str, policy: Option<&Path>) -> String {
    let flag = policy.map(|path| format!(" --policy {}", plugins::quoted_path(path)));
    format!("gather plugin approve {plugin}{}", flag.unwrap_or_default())
}
