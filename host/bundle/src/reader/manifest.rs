//! Parses and checks a manifest, including one that an editor has saved with another encoding.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use bytesize::ByteSize;
use serde::Deserialize;

use super::error::ReadError;
use super::limits;
use crate::format::paths::is_plain;
use crate::format::{FORMAT, MANIFEST, Manifest};

/// The only key that the manifest has in every format, including later ones.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

pub(super) fn read(bundle: &Path, content: &mut dyn Read) -> Result<Manifest, ReadError> {
    let path = || bundle.to_owned();
    let bad = |cause: String| ReadError::BadManifest {
        path: path(),
        cause,
    };
    let mut bytes = Vec::new();
    if content
        .take(limits::MANIFEST_BYTES + 1)
        .read_to_end(&mut bytes)? as u64
        > limits::MANIFEST_BYTES
    {
        let what = format!(
            "a manifest of more than {}",
            ByteSize(limits::MANIFEST_BYTES)
        );
        return Err(ReadError::PastLimit { path: path(), what });
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(bad("it is neither UTF-8 nor UTF-16".into()));
    }

    let Versioned { format } = serde_json::from_str(&text).map_err(|e| bad(e.to_string()))?;
    if format > FORMAT {
        return Err(ReadError::NewerFormat {
            path: path(),
            format,
        });
    }
    let manifest: Manifest = serde_json::from_str(&text).map_err(|e| bad(e.to_string()))?;
    if manifest.files.len() > limits::ENTRIES {
        return Err(ReadError::too_many_entries(bundle));
    }
    let mut seen = HashSet::from([MANIFEST]);
    for name in manifest.files.iter().map(|file| file.path.as_str()) {
        if !is_plain(name) {
            return Err(bad(format!("{name:?} is not a plain relative path")));
        } else if !seen.insert(name) {
            return Err(bad(format!("it lists {name:?} once too often")));
        }
    }
    Ok(manifest)
}
