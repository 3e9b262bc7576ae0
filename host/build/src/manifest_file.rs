//! `plugin.toml` as an author's editor saved it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use gather_policy::Manifest;

use crate::error::{BuildError, file_error};

/// The name of the manifest beside a plugin's `Cargo.toml`.
pub const MANIFEST_FILE: &str = "plugin.toml";

/// The valid manifest of the plugin in `folder`, and the text to embed.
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

/// Plain UTF-8 with Unix line ends, so that neither the editor nor git changes the digest.
pub(crate) fn read(folder: &Path) -> Result<String, BuildError> {
    let path = folder.join(MANIFEST_FILE);
    let bytes = fs::read(&path).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => BuildError::NoManifest(folder.to_owned()),
        _ => file_error("read", &path)(cause),
    })?;
    let text = decode(&bytes).map_err(|good_part| {
        let line = good_part.split('\n').count();
        let problem = format!("line {line}: this is not Unicode text; save the file as UTF-8");
        BuildError::Plugin { path, problem }
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The error holds the text before the first fault.
fn decode(bytes: &[u8]) -> Result<String, String> {
    // With no byte order mark, the first character is ASCII and so shows the order as well.
    let unit = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes)
                .map(String::from)
                .map_err(|error| String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into());
        }
    };
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(character) = character else {
            return Err(text);
        };
        text.push(character);
    }
    if rest.is_empty() { Ok(text) } else { Err(text) }
}
