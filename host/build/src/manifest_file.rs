//! Reads and checks a plugin's `plugin.toml`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use gather_policy::{Manifest, ManifestError};

use crate::error::{BuildError, file_error};
use crate::{MANIFEST_FILE, blame};

/// Returns the validated manifest of the plugin in `folder`, and the text to embed.
pub fn checked_manifest(folder: &Path) -> Result<(Manifest, String), BuildError> {
    let text = read(folder)?;
    let problem = match Manifest::parse(&text) {
        Ok(manifest) => return Ok((manifest, text)),
        Err(ManifestError::Inconsistent(fault)) => match blame::line(&text, &fault) {
            Some(line) => format!("line {line}: {fault}"),
            None => fault,
        },
        Err(located) => located.to_string(),
    };
    let path = folder.join(MANIFEST_FILE);
    Err(BuildError::Plugin { path, problem })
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
