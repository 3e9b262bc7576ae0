//! Reads and checks a plugin's `plugin.toml`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use gather_policy::Manifest;

use crate::error::{BuildError, file_error};

/// The name of the manifest beside a plugin's `Cargo.toml`.
pub const MANIFEST_FILE: &str = "plugin.toml";

/// Returns the validated manifest of the plugin in `folder`, and the text to embed.
pub fn checked_manifest(folder: &Path) -> Result<(Manifest, String), BuildError> {
    let text = read(folder)?;
    match Manifest::parse(&text) {
        Ok(manifest) => Ok((manifest, text)),
        Err(mistake) => Err(BuildError::Plugin {
            path: folder.join(MANIFEST_FILE),
            problem: mistake.to_string(),
        }),
    }
}

/// Returns the text with Unix line endings and no byte order mark, so that the plugin's digest does
/// not depend on how an editor or git saved the file.
pub(crate) fn read(folder: &Path) -> Result<String, BuildError> {
    let path = folder.join(MANIFEST_FILE);
    let bytes = fs::read(&path).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => BuildError::NoManifest(folder.to_owned()),
        _ => file_error("read", &path)(cause),
    })?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let is_bad = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    if let Some((before, _)) = text.split_once(is_bad) {
        let line = before.split('\n').count();
        let problem = format!(
            "line {line}: this is neither UTF-8 nor UTF-16 with a byte order mark; \
             save the file as UTF-8"
        );
        return Err(BuildError::Plugin { path, problem });
    }
    Ok(text.replace("\r\n", "\n"))
}
