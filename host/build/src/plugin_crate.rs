//! A plugin's source folder, checked before anything is compiled.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use wasmparser::{Parser, Payload};

use crate::cargo::{Package, Workspace};
use crate::error::{BuildError, file_error};
use crate::{MANIFEST_FILE, manifest_file};

pub(crate) struct PluginCrate<'a> {
    pub(crate) package: &'a Package,
    /// The name of its cdylib.
    pub(crate) library: String,
    /// The name in its manifest.
    pub(crate) name: String,
    pub(crate) manifest: String,
    is_analyzer: bool,
}

/// The fields of a manifest that the build needs. `gather-policy` validates the others.
#[derive(Deserialize)]
struct Identity {
    name: String,
    version: toml::Spanned<String>,
    analyze: Option<toml::Value>,
}

impl<'a> PluginCrate<'a> {
    pub(crate) fn read(dir: &Path, workspace: &'a Workspace) -> Result<Self, BuildError> {
        let mistake = |file: &str, problem: String| BuildError::Plugin {
            path: dir.join(file),
            problem,
        };

        let cargo_toml = dir.join("Cargo.toml");
        let cargo_toml = fs::canonicalize(&cargo_toml).map_err(file_error("read", &cargo_toml))?;
        let package = workspace
            .packages
            .iter()
            .find(|it| fs::canonicalize(&it.manifest_path).is_ok_and(|path| path == cargo_toml))
            .ok_or_else(|| {
                let root = workspace.root.display();
                let problem = format!("not a package of the workspace in {root}");
                mistake("Cargo.toml", problem)
            })?;
        let library = package
            .targets
            .iter()
            .find(|target| target.kind.iter().any(|kind| kind == "cdylib"))
            .ok_or_else(|| {
                let problem = r#"a plugin needs crate-type = ["cdylib"] under [lib]"#;
                mistake("Cargo.toml", problem.to_owned())
            })?;

        let manifest = manifest_file::read(dir)?;
        let Identity {
            name,
            version,
            analyze,
        } = toml::from_str(&manifest).map_err(|error| mistake(MANIFEST_FILE, error.to_string()))?;
        if *version.get_ref() != package.version {
            let line = manifest[..version.span().start].split('\n').count();
            let problem = format!(
                "line {line}: the version is {} here and {} in Cargo.toml; make them equal",
                version.get_ref(),
                package.version
            );
            return Err(mistake(MANIFEST_FILE, problem));
        }

        Ok(Self {
            package,
            library: library.name.replace('-', "_"),
            name,
            manifest,
            is_analyzer: analyze.is_some(),
        })
    }

    /// Checks that the manifest and the code are both a collector's or both an analyzer's.
    /// Otherwise the plugin could never run.
    pub(crate) fn check_kind(&self, module: &[u8]) -> Result<(), BuildError> {
        let problem = match self.is_analyzer {
            true if exports(module, "run") => {
                "[analyze] makes it an analyzer, but the code has gather_sdk::collector!; \
                 use gather_sdk::analyzer! instead"
            }
            false if exports(module, "analyze") => {
                "the code has gather_sdk::analyzer!, so add [analyze] with the files to `read`"
            }
            _ => return Ok(()),
        };
        Err(BuildError::Plugin {
            path: self.package.manifest_path.with_file_name(MANIFEST_FILE),
            problem: problem.to_owned(),
        })
    }
}

fn exports(module: &[u8], function: &str) -> bool {
    let mut sections = Parser::new(0).parse_all(module).map_while(Result::ok);
    sections.any(|section| match section {
        Payload::ExportSection(all) => all.into_iter().flatten().any(|it| it.name == function),
        _ => false,
    })
}
