//! Stores plugins in OCI registries and fetches them. `docs/vetting.md` describes the layout.
//!
//! It speaks the five requests of the distribution protocol that this needs, over a blocking client.

mod artifact;
mod credentials;
mod error;
mod helper;
mod layout;
mod login;
mod network;
mod proxy;
mod reference;
mod repository;
mod tls;
mod url;

use std::path::PathBuf;
use std::time::Duration;

pub use artifact::{Artifact, signature_path};
pub use error::RegistryError;
pub use reference::Reference;

use error::Result;
use layout::Manifest;
use repository::{Access, Repository};

/// How to reach a registry.
pub struct Options {
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    pub plain_http: bool,
    /// For the whole push or pull.
    pub timeout: Duration,
}

/// Returns the reference by digest of what was stored.
pub fn push(artifact: &Artifact, reference: &Reference, options: &Options) -> Result<Reference> {
    let config = layout::config(artifact)?;
    let manifest = Manifest::of(artifact, &config).to_bytes();
    let mut repository = Repository::open(reference, Access::Push, options)?;
    repository.put_blob(&artifact.component)?;
    repository.put_blob(&config)?;
    repository.put_manifest(&manifest)?;
    Ok(reference.pinned(layout::digest(&manifest)))
}

/// Returns the plugin and its reference by digest.
pub fn pull(reference: &Reference, options: &Options) -> Result<(Artifact, Reference)> {
    let not_a_plugin = |cause: String| {
        let problem = format!("{reference} is not a plugin, since {cause}");
        RegistryError::new(problem, "name one that `gather plugin push` stored")
    };
    let mut repository = Repository::open(reference, Access::Pull, options)?;
    let bytes = repository.get_manifest()?;
    let manifest = Manifest::parse(&bytes).map_err(not_a_plugin)?;
    let layer = manifest.component().map_err(not_a_plugin)?;
    let signature = manifest.signature().map_err(not_a_plugin)?;
    let artifact = Artifact::new(repository.get_blob(layer)?, signature);
    let artifact = artifact.map_err(|cause| not_a_plugin(cause.to_string()))?;
    Ok((artifact, reference.pinned(layout::digest(&bytes))))
}
