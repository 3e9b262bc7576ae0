//! The files that `gather plugin new` writes: the SDK, the WIT and the Cargo files. They are
//! embedded in the binary, so a plugin builds outside this repository without a published SDK.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::error::{BuildError, file_error};

/// The SDK looks for the WIT two folders above itself, so it must be as deep as in the repository.
const SDK_FOLDER: &str = "vendor/gather-sdk";
const SDK_PACKAGE: &str = "gather-sdk";
const CARGO_TOML: &str = include_str!("../template/Cargo.toml.in");

/// Reads the files for a new plugin from the checkout at `root`. The keys are their paths in that
/// plugin.
pub fn authors_kit(root: &Path) -> Result<BTreeMap<String, String>, BuildError> {
    let mut kit = BTreeMap::new();
    copy_folder(&root.join("wit"), "wit", &mut kit)?;
    let sources = format!("{SDK_FOLDER}/src");
    copy_folder(&root.join("plugins/sdk/src"), &sources, &mut kit)?;

    let top = read_table(&root.join("Cargo.toml"))?;
    let sdk = standalone(read_table(&root.join("plugins/sdk/Cargo.toml"))?, &top);
    kit.insert(format!("{SDK_FOLDER}/Cargo.toml"), sdk.to_string());
    let profile = &top["profile"]["guest"];
    let profile = profile.as_table().cloned().unwrap_or_default();
    let cargo_toml = format!("{CARGO_TOML}[profile.guest]\n{profile}");
    kit.insert("Cargo.toml".to_owned(), cargo_toml);
    let lock = only_for_sdk(read_table(&root.join("Cargo.lock"))?);
    kit.insert("Cargo.lock".to_owned(), lock.to_string());
    Ok(kit)
}

fn copy_folder(
    from: &Path,
    to: &str,
    kit: &mut BTreeMap<String, String>,
) -> Result<(), BuildError> {
    for entry in fs::read_dir(from).map_err(file_error("read", from))? {
        let entry = entry.map_err(file_error("read", from))?;
        let (path, name) = (
            entry.path(),
            format!("{to}/{}", entry.file_name().display()),
        );
        if path.is_dir() {
            copy_folder(&path, &name, kit)?;
        } else if path.extension().is_some_and(|it| it == "rs" || it == "wit") {
            let text = fs::read_to_string(&path).map_err(file_error("read", &path))?;
            kit.insert(name, text);
        }
    }
    Ok(())
}

fn read_table(path: &Path) -> Result<Table, BuildError> {
    let text = fs::read_to_string(path).map_err(file_error("read", path))?;
    toml::from_str(&text).map_err(|error| BuildError::Plugin {
        path: path.to_owned(),
        problem: error.to_string(),
    })
}

/// Replaces each value that the SDK's `Cargo.toml` inherits from the workspace with the value
/// itself.
fn standalone(mut sdk: Table, top: &Table) -> Table {
    sdk.remove("lints");
    for section in ["package", "dependencies"] {
        let entries = sdk.get_mut(section).and_then(Value::as_table_mut);
        for (key, value) in entries.into_iter().flatten() {
            if value.get("workspace").is_some() {
                *value = top["workspace"][section][key].clone();
            }
        }
    }
    sdk
}

/// Reduces the lock file to the SDK's dependencies, which pins the versions that it was tested
/// with. Cargo adds the plugin's own entry.
fn only_for_sdk(mut lock: Table) -> Table {
    if let Some(Value::Array(packages)) = lock.get_mut("package") {
        let mut needed = BTreeSet::new();
        let mut unvisited = vec![SDK_PACKAGE.to_owned()];
        while let Some(wanted) = unvisited.pop() {
            let named = packages.iter().filter(|package| is_named(package, &wanted));
            let dependencies = named.filter_map(|package| package.get("dependencies")?.as_array());
            if needed.insert(wanted.clone()) {
                let names = dependencies.flatten().filter_map(Value::as_str);
                unvisited.extend(names.map(String::from));
            }
        }
        packages.retain(|package| needed.iter().any(|wanted| is_named(package, wanted)));
    }
    lock
}

/// A lock file refers to a package as `NAME`, or as `NAME VERSION` if it has several.
fn is_named(package: &Value, reference: &str) -> bool {
    let mut parts = reference.split(' ').zip(["name", "version"]);
    parts.all(|(part, key)| package[key].as_str() == Some(part))
}
