//! Where the bundle goes.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use gather_bundle::Folder;

use crate::exit::Usage;
use crate::flags::OutputFlags;
use crate::invocation::is_must_gather;

pub(crate) fn folder(flags: &OutputFlags) -> Result<Folder> {
    let from_environment = env::var_os("ARTIFACT_DIR").filter(|path| !path.is_empty());
    let (given, with_archive) = match &flags.folder {
        Some(path) => (Some(path.clone()), !flags.packing.no_archive),
        None if is_must_gather() => (Some(super::must_gather::FOLDER.into()), false),
        None => (
            from_environment.map(PathBuf::from),
            !flags.packing.no_archive,
        ),
    };
    Ok(match (given, flags.resume) {
        (Some(path), true) => Folder::resume(&path, with_archive)?,
        (Some(path), false) => Folder::create(&path, with_archive)?,
        (None, true) => {
            let message = "--resume needs the folder of the earlier run; give it with --output";
            return Err(Usage(message.into()).into());
        }
        (None, false) => {
            let time = jiff::Zoned::now().strftime("%Y%m%d_%H%M%S");
            let path = env::temp_dir().join(format!("nvidia-gpu-operator_{time}"));
            Folder::create_unique(&path, with_archive)?
        }
    })
}
