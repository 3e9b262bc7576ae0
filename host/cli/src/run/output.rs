//! Where the bundle goes.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use gather_bundle::Folder;
use gather_cluster::gpu::operator::BUNDLE_PREFIX;

use crate::exit::Usage;
use crate::flags::OutputFlags;
use crate::invocation::is_must_gather;

pub(crate) fn given_folder(flags: &OutputFlags) -> Option<PathBuf> {
    let from_environment = env::var_os("ARTIFACT_DIR").filter(|path| !path.is_empty());
    match &flags.folder {
        Some(path) => Some(path.clone()),
        None if is_must_gather() => Some(super::must_gather::FOLDER.into()),
        None => from_environment.map(PathBuf::from),
    }
}

pub(crate) fn folder(flags: &OutputFlags) -> Result<Folder> {
    let is_copied_by_oc = flags.folder.is_none() && is_must_gather();
    let with_archive = !flags.packing.no_archive && !is_copied_by_oc;
    Ok(match (given_folder(flags), flags.resume) {
        (Some(path), true) => Folder::resume(&path, with_archive)?,
        (Some(path), false) => Folder::create(&path, with_archive)?,
        (None, true) => {
            let message = "--resume needs the folder of the earlier run; give it with --output";
            return Err(Usage(message.into()).into());
        }
        (None, false) => {
            let time = jiff::Zoned::now().strftime("%Y%m%d_%H%M%S");
            let path = env::temp_dir().join(format!("{BUNDLE_PREFIX}_{time}"));
            Folder::create_unique(&path, with_archive)?
        }
    })
}
