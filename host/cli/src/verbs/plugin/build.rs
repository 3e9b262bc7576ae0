//! `gather plugin build`: turns a plugin's folder into one file with the manifest inside.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use gather_build::{
    Options, build_plugins_with, checked_manifest, with_manifest, without_manifest,
};
use gather_policy::{ComponentError, embedded_manifest};
use gather_runtime::Plugin;

use crate::console;
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Flags {
    /// The folder with plugin.toml
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Compile nothing: attach plugin.toml to this component, made by another toolchain
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
    /// Where to write the plugin [default: FOLDER/NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Fail rather than change Cargo.lock, as when rebuilding to check a digest
    #[arg(long, conflicts_with = "component")]
    locked: bool,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let (manifest, text) = checked_manifest(&flags.folder)?;
    let bytes = match &flags.component {
        Some(path) => with_manifest(&bare_component(path)?, &text),
        None => compile(&flags.folder, flags.locked)?,
    };
    let plugin = Plugin::from_bytes(bytes.clone())
        .map_err(|error| anyhow!("gather could not load the result, because {error}"))?;

    let beside_manifest = || flags.folder.join(format!("{}.wasm", manifest.name));
    let output = flags.output.clone().unwrap_or_else(beside_manifest);
    gather_build::replace(&output, &bytes)?;
    let shown = output.strip_prefix(".").unwrap_or(&output).display();
    console::result(&format!("{}  {shown}", plugin.sha256));
    Ok(Exit::Success)
}

fn compile(folder: &Path, locked: bool) -> Result<Vec<u8>> {
    if !folder.join("Cargo.toml").exists() {
        bail!(
            "there is no Cargo.toml in {}; for another language, make a component with its \
             toolchain and pass that as --component FILE",
            folder.display()
        );
    }
    let chosen = env::var_os("CARGO_TARGET_DIR").filter(|path| !path.is_empty());
    let target_dir = chosen.map_or_else(|| folder.join("target"), PathBuf::from);
    let options = Options {
        locked,
        interactive: true,
    };
    let mut built = build_plugins_with(&[folder.to_owned()], &target_dir.join("guests"), options)?;
    Ok(built.remove(0).bytes)
}

/// Reads a component and removes any manifest, so that attaching one twice gives the same file.
fn bare_component(path: &Path) -> Result<Vec<u8>> {
    let shown = path.display();
    let bytes = fs::read(path).map_err(|error| anyhow!("cannot read {shown}: {error}"))?;
    use ComponentError::{CoreModule, Damaged, NotWasm, TooLarge};
    if let Err(error @ (CoreModule | Damaged(_) | NotWasm | TooLarge)) = embedded_manifest(&bytes) {
        bail!("cannot use {shown}: {error}; pass a component of the world `collector` in wit/");
    }
    Ok(without_manifest(&bytes)?)
}
