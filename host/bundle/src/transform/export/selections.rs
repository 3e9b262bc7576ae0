//! Requests for objects that were chosen by name, such as `get nodes -o yaml (3 by name, DIGEST)`.
//! A replay asks with the digest of the new names.

use std::collections::BTreeSet;
use std::io::{self, Read};

use sha2::{Digest, Sha256};

use crate::stored::each_line;

const BY_NAME: &str = " by name, ";

pub(super) fn is_selection(request: &str) -> bool {
    request.contains(BY_NAME)
}

/// The request with the digest of the names in its `answer`, if that holds all it asked for.
pub(super) fn renew(request: &str, answer: &mut dyn Read) -> io::Result<Option<String>> {
    let Some((start, _)) = request.rsplit_once(BY_NAME) else {
        return Ok(None);
    };
    let names = names_in(answer, start.contains(" -o yaml ("))?;
    let digest = hex::encode(&Sha256::digest(format!("{names:?}"))[..4]);
    let is_whole = start.ends_with(&format!("({}", names.len()));
    Ok(is_whole.then(|| format!("{start}{BY_NAME}{digest})")))
}

/// The answer is a list in the host's own YAML, or else a table.
fn names_in(answer: &mut dyn Read, is_yaml: bool) -> io::Result<BTreeSet<String>> {
    let (mut names, mut in_metadata, mut is_heading) = (BTreeSet::new(), false, true);
    each_line(answer, |line| {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_end();
        let name = if is_yaml {
            if !line.starts_with("   ") && !line.is_empty() {
                in_metadata = line.get(2..) == Some("metadata:");
            }
            line.strip_prefix("    name: ").filter(|_| in_metadata)
        } else {
            let first_cell = line.split_whitespace().next();
            first_cell.filter(|_| !std::mem::take(&mut is_heading))
        };
        names.extend(name.map(|name| name.trim_matches('"').to_owned()));
        Ok(())
    })?;
    Ok(names)
}
