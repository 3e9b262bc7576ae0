//! Reads a manifest, also one that an editor has saved again.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use bytesize::ByteSize;
use serde::Deserialize;

use super::{MAX_ENTRIES, StoredError};
use crate::paths::is_plain;
use crate::{BundleError, FORMAT, MANIFEST, Manifest};

/// A cluster of 5000 nodes gives about 70 MiB.
const MAX_BYTES: u64 = 256 << 20;

/// The one key that every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

pub(super) fn read(bundle: &Path, content: &mut dyn Read) -> Result<Manifest, StoredError> {
    let path = || bundle.to_owned();
    let bad = |cause: String| StoredError::BadManifest {
        path: path(),
        cause,
    };
    let mut bytes = Vec::new();
    if content.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        let what = format!("a manifest of more than {}", ByteSize(MAX_BYTES));
        return Err(StoredError::PastLimit { path: path(), what });
    }
    let text = decode(bytes).ok_or_else(|| bad("it is neither UTF-8 nor UTF-16".into()))?;
    let text = text.trim_start_matches('\u{feff}');

    let Versioned { format } = serde_json::from_str(text).map_err(|e| bad(e.to_string()))?;
    if format > FORMAT {
        return Err(BundleError::NewerFormat {
            path: path(),
            format,
        }
        .into());
    }
    let manifest: Manifest = serde_json::from_str(text).map_err(|e| bad(e.to_string()))?;
    if manifest.files.len() > MAX_ENTRIES {
        return Err(StoredError::too_many_entries(bundle));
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

fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(Result::ok).collect()
}
