//! The files' new names, which must stay apart even where a rule makes them alike.

use std::collections::BTreeMap;

use super::scrub::Scrubber;
use crate::format::Manifest;
use crate::format::paths::{RECORDED, is_host_file};
use crate::writer::claims::Claims;

/// Short enough for a path, whatever the characters.
const FLAT_NAME_CHARS: usize = 180;

/// Each listed path with its new one.
pub(super) fn choose<'a>(manifest: &'a Manifest, scrubber: &Scrubber) -> BTreeMap<&'a str, String> {
    let paths = manifest.files.iter().map(|file| file.path.as_str());
    let mut wanted_names: Vec<(&str, String)> =
        paths.map(|path| (path, scrubber.text(path))).collect();
    // A name that need not change has the first right to itself.
    wanted_names.sort_by_key(|(old, wanted)| old != wanted);
    let mut claims = Claims::default();
    let grant = |(old, wanted): (&'a str, String)| match is_host_file(old) || is_recording(old) {
        true => (old, old.to_owned()),
        false => (old, claim(&mut claims, &wanted)),
    };
    wanted_names.into_iter().map(grant).collect()
}

/// Its name is a digest, which tells nothing.
fn is_recording(path: &str) -> bool {
    let name = path.strip_prefix(RECORDED);
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// A name that has become reserved, too long, or that of a folder moves to the top.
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
