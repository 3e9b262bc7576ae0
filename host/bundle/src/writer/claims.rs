//! Hands out paths in a bundle. They contain names from the cluster, so they must be checked: no
//! path may leave the bundle or collide with another.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::format::paths::{MAX_PATH_BYTES, RESERVED, is_plain};

/// Common file systems allow 255 bytes. The rest is room for a number that tells two names apart.
const MAX_NAME_BYTES: usize = 240;
const KEPT_TAIL_BYTES: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("{0:?} is not a plain relative path of at most {MAX_PATH_BYTES} bytes")]
    Malformed(String),
    #[error("{0:?} is a name that only the host may write")]
    Reserved(String),
    #[error("{0:?} would be both a file and a folder")]
    FileAndFolder(String),
}

/// The paths in use, in lower case because macOS and Windows ignore case.
#[derive(Default)]
pub(crate) struct Claims {
    /// Maps each lower-case path to its real spelling.
    files: HashMap<String, String>,
    folders: HashSet<String>,
}

impl Claims {
    /// Returns the path to use: `wanted`, shortened if it is too long and numbered if it is taken.
    pub(crate) fn claim(&mut self, wanted: &str) -> Result<String, PathError> {
        if !is_plain(wanted) {
            return Err(PathError::Malformed(wanted.into()));
        }
        let parts: Vec<String> = wanted.split('/').map(shorten).collect();
        if RESERVED.contains(&parts[0].to_lowercase().as_str()) {
            return Err(PathError::Reserved(wanted.into()));
        }
        let first_choice = parts.join("/");
        let lower = first_choice.to_lowercase();
        let folders = lower.match_indices('/').map(|(end, _)| &lower[..end]);
        if self.folders.contains(&lower) || folders.clone().any(|f| self.files.contains_key(f)) {
            return Err(PathError::FileAndFolder(wanted.into()));
        }
        self.folders.extend(folders.map(str::to_owned));

        let (mut path, mut number) = (first_choice.clone(), 1);
        while self.is_taken(&path.to_lowercase()) {
            number += 1;
            path = numbered(&first_choice, number);
        }
        self.files.insert(path.to_lowercase(), path.clone());
        Ok(path)
    }

    /// Like [`Claims::claim`], but takes over the path if it is in use with the same spelling.
    pub(crate) fn reclaim(&mut self, wanted: &str) -> Result<String, PathError> {
        let path = Vec::from_iter(wanted.split('/').map(shorten)).join("/");
        match self.files.get(&path.to_lowercase()) == Some(&path) {
            true => Ok(path),
            false => self.claim(wanted),
        }
    }

    fn is_taken(&self, lower: &str) -> bool {
        self.folders.contains(lower) || self.files.contains_key(lower)
    }

    pub(crate) fn release(&mut self, path: &str) {
        self.files.remove(&path.to_lowercase());
    }
}

fn shorten(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    let hash = hex::encode(&Sha256::digest(name)[..6]);
    let head = name.floor_char_boundary(MAX_NAME_BYTES - KEPT_TAIL_BYTES - hash.len() - 2);
    let tail = name.ceil_char_boundary(name.len() - KEPT_TAIL_BYTES);
    format!("{}~{hash}~{}", &name[..head], &name[tail..])
}

fn numbered(path: &str, number: u32) -> String {
    match path.rsplit_once('.') {
        Some((stem, extension)) if !extension.contains('/') => {
            format!("{stem}~{number}.{extension}")
        }
        _ => format!("{path}~{number}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_and_reserved_paths_are_refused() {
        for path in [
            "",
            "/etc/x",
            "a/../../x",
            "a//b",
            "a\\b",
            "a\u{1b}[2J",
            "Manifest.JSON",
            "gather/journal.jsonl",
            ".partial/1",
        ] {
            assert!(Claims::default().claim(path).is_err(), "{path:?}");
        }
    }

    #[test]
    fn names_never_collide() {
        let mut claims = Claims::default();
        assert_eq!(claims.claim("a.previous.log").unwrap(), "a.previous.log");
        assert_eq!(claims.claim("A.previous.log").unwrap(), "A.previous~2.log");
        claims.claim("nodes/n/x").unwrap();
        assert!(claims.claim("nodes/n").is_err());
        assert!(claims.claim("nodes/n/x/y").is_err());
    }

    #[test]
    fn long_names_stay_apart_and_keep_their_ending() {
        let name = |middle: &str| format!("{0}{middle}{1}.log", "é".repeat(110), "x".repeat(40));
        let [a, b] = ["a", "b"].map(|middle| Claims::default().claim(&name(middle)).unwrap());
        assert_ne!(a, b);
        assert!(a.len() <= MAX_NAME_BYTES && a.ends_with("x.log"), "{a}");
    }
}
