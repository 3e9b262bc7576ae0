//! Builds one redactor from the rules of all policies and of `--redact-rules`.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use gather_policy::Redaction;
use gather_redact::Redactor;
use sha2::{Digest, Sha256};

use super::policy_file::PolicyFile;
use crate::small_file;

#[derive(Default)]
pub(crate) struct Masking {
    pub(crate) redactor: Option<Redactor>,
    /// The digest of the site's rules, if it has any. Comments, line endings and the encoding do
    /// not affect it.
    pub(crate) rules_sha256: Option<String>,
}

pub(super) fn masking(policies: &[PolicyFile], rules_file: Option<&Path>) -> Result<Masking> {
    let extra = rules_file.map(read).transpose()?;
    let sources = policies
        .iter()
        .map(|file| (&*file.path, &file.policy.redaction));
    let sources = Vec::from_iter(sources.chain(rules_file.zip(extra.as_ref())));

    let mut forcing: Option<&Path> = None;
    for &(path, rules) in &sources {
        if let (Some(forcing), Some(line)) = (forcing, rules.first_exception())
            && forcing != path
        {
            let (path, forcing) = (path.display(), forcing.display());
            bail!(
                "the policy {forcing} forces redaction, so {path} cannot `keep` a value (line {line}); remove that rule"
            );
        }
        forcing = forcing.or(rules.force.then_some(path));
    }

    let merged = Redaction::merged(sources.iter().map(|(_, rules)| *rules));
    if merged.is_empty() {
        return Ok(Masking {
            redactor: Some(Redactor::builtin()),
            rules_sha256: None,
        });
    }
    let redactor = Redactor::with_site_rules(&merged).map_err(|error| {
        let paths = Vec::from_iter(sources.iter().map(|(path, _)| path.to_string_lossy()));
        anyhow!(
            "the redaction rules of {} disagree ({}); remove one",
            paths.join(" and "),
            error.cause
        )
    })?;
    Ok(Masking {
        redactor: Some(redactor),
        rules_sha256: Some(hex::encode(Sha256::digest(merged))),
    })
}

fn read(path: &Path) -> Result<Redaction> {
    let load = || -> Result<Redaction> {
        let text = gather_connect::decode_text(&small_file::read(path)?)?;
        Redactor::with_site_rules(&text)?;
        Ok(Redaction::parse(&text)?)
    };
    load().map_err(|cause| {
        let path = path.display();
        anyhow!("cannot use the redaction rules {path} ({cause}); correct them or --redact-rules")
    })
}
