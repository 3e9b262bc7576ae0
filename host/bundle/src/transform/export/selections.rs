//! Updates requests for objects that were chosen by name. Such a request holds a digest of the
//! names, and a replay of an anonymized bundle asks with the digest of the new names.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};

use crate::format::{ChosenNames, Output, Request};
use crate::reader::text::each_line;

/// Gives `request` the digest of the names in its rewritten `answer`, if all of them are there.
pub(super) fn renew(
    request: &mut Request,
    answer: impl FnOnce() -> io::Result<File>,
) -> io::Result<()> {
    let (chosen, is_yaml) = match request {
        Request::Get(_, Output::Yaml(Some(chosen))) => (chosen, true),
        Request::Get(_, Output::Table(Some(chosen)) | Output::Wide(Some(chosen))) => {
            (chosen, false)
        }
        _ => return Ok(()),
    };
    let names = names_in(&mut answer()?, is_yaml)?;
    if names.len() == chosen.count {
        *chosen = ChosenNames::of(&names);
    }
    Ok(())
}

/// Returns the object names in an answer, which is a table or a list in the host's own YAML.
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
