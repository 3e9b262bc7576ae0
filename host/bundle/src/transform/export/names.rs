//! Chooses the files' new names. They must stay distinct even if a rule masks two of them alike.

use std::collections::BTreeMap;

use super::scrub::Scrubber;
use crate::format::Manifest;
use crate::format::paths::{RECORDED, is_host_file};
use crate::writer::claims::Claims;

/// A name of this many characters fits into a path, even at four bytes each.
const FLAT_NAME_CHARS: usize = 180;

/// Maps each path in the manifest to its new path.
pub(super) fn choose<'a>(manifest: &'a Manifest, scrubber: &Scrubber) -> BTreeMap<&'a str, String> {
    let paths = manifest.files.iter().map(|file| file.path.as_str());
    let mut wanted_names: Vec<(&str, String)> =
        paths.map(|path| (path, scrubber.text(path))).collect();
    // Names that do not change are claimed first, so that they are never numbered.
    wanted_names.sort_by_key(|(old, wanted)| old != wanted);
    let mut claims = Claims::default();
    let grant = |(old, wanted): (&'a str, String)| match is_host_file(old) || is_recording(old) {
        true => (old, old.to_owned()),
        false => (old, claim(&mut claims, &wanted)),
    };
    wanted_names.into_iter().map(grant).collect()
}

/// A recording is named after a digest, which reveals nothing.
fn is_recording(path: &str) -> bool {
    let name = path.strip_prefix(RECORDED);
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Claims `wanted`. If it is reserved, too long or the name of a folder, the file moves to the top
/// level instead.
fn claim(claims: &mut Claims, wanted: &str) -> String {
    let (mut candidate, mut attempt) = (wanted.to_owned(), 0);
    loop {
        if let Ok(path) = claims.claim(&candidate) {
            return path;
        }
        attempt += 1;
        let flat: String = wanted.chars().take(FLAT_NAME_CHARS).collect();
        let flat = flat.replace(|c: char| c.is_control() || c == '/' || c == '\\', "_");
        candidate = format!("renamed-{attempt}_{flat}");
    }
}
