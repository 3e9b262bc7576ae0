//! The steps of a push and of a pull.

use crate::artifact::Artifact;
use crate::digest::digest;
use crate::error::{RegistryError, Result};
use crate::layout::{self, Manifest};
use crate::options::Options;
use crate::reference::Reference;
use crate::repository::{Access, Repository};

/// Uploads a plugin, and returns a reference that pins it by digest.
pub fn push(artifact: &Artifact, reference: &Reference, options: &Options) -> Result<Reference> {
    let config = layout::config(artifact)?;
    let manifest = Manifest::of(artifact, &config).to_bytes();
    let mut repository = Repository::open(reference, Access::Push, options)?;
    repository.put_blob(&artifact.component)?;
    repository.put_blob(&config)?;
    repository.put_manifest(&manifest)?;
    Ok(reference.pinned(digest(&manifest)))
}

/// Downloads a plugin, and returns it with a reference that pins it by digest.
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
    Ok((artifact, reference.pinned(digest(&bytes))))
}
