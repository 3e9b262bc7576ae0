//! Applies the site's policies: which plugins run, what they may do, and what is redacted.

mod advice;
mod confirm;
pub(crate) mod describe;
pub(crate) mod policy_file;
mod redaction;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use gather_policy::{Grants, Manifest};
use gather_redact::Redactor;

use crate::exit::Usage;
use crate::flags::PolicyFlag;
use crate::plugins::{self, Loaded};
use advice::{approve_command, explain_refusal};
use policy_file::PolicyFile;
use redaction::Masking;

/// The policies in force, with the system's first. An action needs the consent of all of them.
pub(crate) struct Site {
    pub(crate) policies: Vec<PolicyFile>,
}

impl Site {
    pub(crate) fn load(flag: &PolicyFlag) -> Result<Self> {
        let own = match &flag.policy {
            Some(path) => Some(PolicyFile::read(path)?),
            None => policy_file::user_policy()?,
        };
        let policies = policy_file::system_policy()?
            .into_iter()
            .chain(own)
            .collect();
        Ok(Self { policies })
    }

    /// Reduces each plugin's manifest to what the policies grant, or records why it may not run.
    /// If there is no policy, the user is asked about each plugin that is not built in.
    pub(crate) fn vet(&self, plugins: &mut [Loaded]) -> Result<()> {
        if self.policies.is_empty() {
            for loaded in plugins.iter_mut().filter(|loaded| loaded.file.is_some()) {
                match confirm::ask(loaded) {
                    Err(refusal) if loaded.is_implicit => {
                        loaded.refusal = Some(refusal.to_string())
                    }
                    answer => answer?,
                }
            }
            return Ok(());
        }
        self.narrow(plugins)
    }

    /// Applies the policies without ever prompting, which suits verbs that run no plugin.
    pub(crate) fn narrow(&self, plugins: &mut [Loaded]) -> Result<()> {
        for file in &self.policies {
            for loaded in plugins.iter_mut().filter(|loaded| loaded.refusal.is_none()) {
                apply(file, loaded)?;
            }
            if plugins
                .iter()
                .all(|it| it.refusal.is_some() || it.is_implicit)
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

    pub(crate) fn allow_debug_pods(&self) -> Result<(), Usage> {
        let mut policies = self.policies.iter();
        match policies.find(|file| !file.policy.allows_debug_pods) {
            Some(file) => Err(Usage(format!(
                "the policy {} forbids debug pods; leave out --debug-pods",
                file.path.display()
            ))),
            None => Ok(()),
        }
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

fn apply(file: &PolicyFile, loaded: &mut Loaded) -> Result<()> {
    let nothing = Grants::default();
    let grants = match file.admit(loaded) {
        Ok(grants) => grants,
        Err(refusal) if loaded.file.is_some() && !loaded.is_implicit => {
            bail!(explain_refusal(file, loaded, &refusal))
        }
        Err(refusal) => {
            loaded.refusal = Some(explain_refusal(file, loaded, &refusal));
            // Grant nothing, so that a refused plugin does not reserve any of the bundle's paths.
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
