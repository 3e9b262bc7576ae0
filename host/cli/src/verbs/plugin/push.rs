//! `gather plugin push`, and the flags that it shares with `pull`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gather_registry::{Artifact, Options, Reference, signature_path};

use crate::console;
use crate::exit::{Exit, Usage};

#[derive(Args)]
pub(crate) struct Flags {
    /// The plugin; FILE.minisig goes with it if it exists
    file: PathBuf,
    /// Where to store it: HOST[:PORT]/REPOSITORY[:TAG]
    reference: String,
    #[command(flatten)]
    registry: RegistryFlags,
}

#[derive(Args)]
pub(super) struct RegistryFlags {
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Use no TLS, even for credentials; a registry on loopback does not need this
    #[arg(long)]
    plain_http: bool,
    /// Give up after this long
    #[arg(long, value_name = "DUR", default_value = "5m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl From<RegistryFlags> for Options {
    fn from(flags: RegistryFlags) -> Self {
        Self {
            ca_file: flags.ca_file,
            plain_http: flags.plain_http,
            timeout: flags.timeout,
        }
    }
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let reference = parse_reference(&flags.reference)?;
    if reference.has_digest() {
        return Err(Usage("cannot push to a digest; name a tag instead".into()).into());
    }
    let artifact = Artifact::read(&flags.file)?;
    let pinned = gather_registry::push(&artifact, &reference, &flags.registry.into())?;

    let (name, version) = (artifact.manifest.name.as_str(), &artifact.manifest.version);
    console::result(&format!("Pushed {name} {version} to {reference}"));
    let signature = signature_path(&flags.file).display().to_string();
    let signature = match artifact.is_signed() {
        true => signature,
        false => format!("none, since there is no {signature}"),
    };
    describe(&artifact, &pinned, &signature);
    Ok(Exit::Success)
}

/// Parses the reference outside clap, whose error would quote a password typed into it.
pub(super) fn parse_reference(text: &str) -> Result<Reference, Usage> {
    let reference = text.parse::<Reference>();
    reference.map_err(|error| Usage(error.to_string()))
}

pub(super) fn describe(artifact: &Artifact, pinned: &Reference, signature: &str) {
    console::result(&format!("  digest     {}", artifact.digest));
    console::result(&format!("  signature  {signature}"));
    console::result(&format!("  reference  {pinned}"));
}
