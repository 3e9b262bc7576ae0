//! `gather plugin pull`. It only downloads a plugin. The policy decides whether it may run.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gather_policy::shell_line;
use gather_registry::{Artifact, signature_path};

use super::push::{RegistryFlags, describe, parse_reference};
use crate::console;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Flags {
    /// What to fetch: HOST[:PORT]/REPOSITORY, then :TAG or @sha256:DIGEST
    reference: String,
    /// The file to create, with any signature as FILE.minisig [default: the plugin's NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    registry: RegistryFlags,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let reference = parse_reference(&flags.reference)?;
    if let Some(path) = &flags.output {
        Artifact::check_free(path)?;
    }
    let (artifact, pinned) = gather_registry::pull(&reference, &flags.registry.into())?;
    let (name, version) = (artifact.manifest.name.as_str(), &artifact.manifest.version);
    // A valid plugin's name has no slash, so the registry cannot choose a folder.
    let path = flags.output.unwrap_or(format!("{name}.wasm").into());
    artifact.save(&path)?;

    console::result(&format!("Pulled {name} {version} into {}", path.display()));
    let signature = match artifact.is_signed() {
        true => format!("{}, not verified", signature_path(&path).display()),
        false => "none".into(),
    };
    describe(&artifact, &pinned, &signature);
    let file = shell_line([&*path.to_string_lossy()]);
    console::advice(&format!(
        "Nothing was approved. Next: `gather plugin inspect {file}`, \
         then `gather plugin approve {file}`."
    ));
    Ok(Exit::Success)
}
