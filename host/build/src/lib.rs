//! Builds a plugin crate into a component with its manifest inside.
//!
//! The same source and toolchain give the same bytes in any folder, so a digest can be approved
//! once and checked by rebuilding.

mod cargo;
mod component;
mod error;
mod kit;
mod manifest_file;
mod options;
mod plugin_crate;
mod scaffold;
mod toolchain;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::cargo::GuestCargo;
pub use crate::component::{component, with_manifest, without_manifest};
pub use crate::error::BuildError;
use crate::error::file_error;
pub use crate::kit::authors_kit;
pub use crate::manifest_file::{MANIFEST_FILE, checked_manifest};
pub use crate::options::Options;
use crate::plugin_crate::PluginCrate;
pub use crate::scaffold::new_plugin;
use crate::toolchain::Toolchain;

/// A finished plugin.
#[derive(Clone, Debug)]
pub struct BuiltPlugin {
    /// The name in its manifest.
    pub name: String,
    /// The component, inside the target directory.
    pub path: PathBuf,
    /// The component's bytes. Prefer them to `path`, which the next build may overwrite.
    pub bytes: Vec<u8>,
}

/// Builds plugin crates of one workspace, and returns them in the order given.
///
/// The workspace needs a `[profile.guest]` and a current lock file. Threads and processes may
/// share `target_dir`; they take turns.
pub fn build_plugins(
    crate_dirs: &[PathBuf],
    target_dir: &Path,
) -> Result<Vec<BuiltPlugin>, BuildError> {
    let options = Options {
        locked: true,
        interactive: false,
    };
    build_plugins_with(crate_dirs, target_dir, options)
}

/// [`build_plugins`] with a choice of how cargo runs.
pub fn build_plugins_with(
    crate_dirs: &[PathBuf],
    target_dir: &Path,
    options: Options,
) -> Result<Vec<BuiltPlugin>, BuildError> {
    let Some(first_dir) = crate_dirs.first() else {
        return Ok(Vec::new());
    };
    let first_dir = std::path::absolute(first_dir).map_err(file_error("find", first_dir))?;
    fs::read_dir(&first_dir).map_err(file_error("read", &first_dir))?;
    let target_dir = std::path::absolute(target_dir).map_err(file_error("find", target_dir))?;
    let components_dir = target_dir.join("components");
    fs::create_dir_all(&components_dir).map_err(file_error("create", &components_dir))?;

    // Cargo releases its own lock before its output has been read, so hold another until then.
    let _lock = lock_file(&target_dir.join("components.lock"))?;

    let toolchain = Toolchain::find_or_install(&first_dir, options)?;
    let cargo = GuestCargo::new(toolchain, target_dir, options);
    let workspace = cargo.workspace(&first_dir)?;
    let crates = crate_dirs
        .iter()
        .map(|dir| PluginCrate::read(dir, &workspace))
        .collect::<Result<Vec<_>, _>>()?;
    cargo.build(&workspace, crates.iter().map(|plugin| plugin.package))?;

    crates
        .into_iter()
        .map(|plugin| {
            let module_path = cargo.module_path(&plugin.library);
            let module = fs::read(&module_path).map_err(file_error("read", &module_path))?;
            plugin.check_kind(&module)?;
            let bare = component(&module).map_err(|error| BuildError::Plugin {
                path: module_path,
                problem: error.to_string(),
            })?;
            // Use the package's name, because two crates may declare the same plugin name.
            let path = components_dir.join(format!("{}.wasm", plugin.package.name));
            let bytes = with_manifest(&bare, &plugin.manifest);
            replace(&path, &bytes)?;
            Ok(BuiltPlugin {
                name: plugin.name,
                path,
                bytes,
            })
        })
        .collect()
}

fn lock_file(path: &Path) -> Result<File, BuildError> {
    let file = File::create(path).map_err(file_error("create", path))?;
    file.lock().map_err(file_error("lock", path))?;
    Ok(file)
}

/// Replaces a file atomically, because another process may be reading it.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), BuildError> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, bytes).map_err(file_error("write", &partial))?;
    fs::rename(&partial, path)
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .map_err(file_error("write", path))
}
