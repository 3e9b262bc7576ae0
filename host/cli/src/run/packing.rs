//! Finishes a bundle, applying `--anonymize` and `--max-size`, and reports what they did.

use std::collections::BTreeSet;

use anyhow::Result;
use bytesize::ByteSize;
use gather_bundle::{Bundle, Finished, Kept, MANIFEST, Manifest, Stored};

use crate::console::{counted, result};
use crate::flags::PackingFlags;

/// `context` is the name of the kubeconfig's context.
pub(crate) fn finish(
    bundle: &Bundle,
    flags: &PackingFlags,
    context: Option<&str>,
) -> Result<Finished> {
    let mut finished = match flags.anonymize {
        true => anonymize(bundle, context)?,
        false => bundle.finish()?,
    };
    if let Some(limit) = flags.max_size {
        if finished.archive.is_none() && !flags.no_archive {
            tracing::warn!("--max-size has no effect, since this run writes no archive");
        }
        bundle.fit_archive(&mut finished, limit.0)?;
    }
    Ok(finished)
}

fn anonymize(bundle: &Bundle, context: Option<&str>) -> Result<Finished> {
    tracing::info!("Anonymizing");
    let finished = bundle.finish_anonymized(context)?;
    // A resumed folder may hold the user's own files. Warn about them, and leave them in place.
    for unlisted in Stored::open(&finished.folder)?.unlisted()? {
        tracing::warn!("{unlisted} is not part of the bundle: it is not anonymized or archived");
    }
    Ok(finished)
}

/// Prints where the mapping is and what was cut. Call this after printing the folder and archive.
pub(crate) fn print(finished: &Finished) {
    print_mapping(finished);
    if let Some(cuts) = finished.cut_archive.as_ref().and_then(cuts) {
        result("");
        result(&format!("The archive {cuts}"));
        result("The folder holds all that was collected.");
    }
}

/// Describes what `--max-size` cut. The text starts with "was cut", and the caller adds a subject.
pub(crate) fn cuts(manifest: &Manifest) -> Option<String> {
    let limit = ByteSize(manifest.max_size?);
    // Show the limit in the unit that the user most likely typed.
    let limit = match limit.0.is_multiple_of(1000) {
        true => limit.display().si(),
        false => limit.display().iec(),
    };
    let cuts = || manifest.cuts.iter();
    let left_out = cuts().filter(|cut| cut.kept == Kept::Nothing).count();
    let shortened = counted(cuts().count() - left_out, "log");
    let left_out = counted(left_out, "file");
    let nodes: BTreeSet<&String> = cuts().flat_map(|cut| &cut.node).collect();
    let mut owners = Vec::new();
    if !nodes.is_empty() {
        owners.push(counted(nodes.len(), "node"));
    }
    if nodes.is_empty() || cuts().any(|cut| cut.node.is_none()) {
        owners.push("the cluster as a whole".to_owned());
    }
    let owners = owners.join(" and ");
    Some(format!(
        "was cut to stay below {limit}: {shortened} shortened and {left_out} left out, of \
         {owners}. Its {MANIFEST} lists them under `cuts`."
    ))
}

fn print_mapping(finished: &Finished) {
    let Some(mapping) = &finished.mapping else {
        return;
    };
    result(&format!(
        "Mapping: {} (it undoes the anonymization: keep it to yourself)",
        mapping.display()
    ));
    let files = finished.manifest.files.iter();
    if let count @ 1.. = files.filter(|file| !file.dropped.is_empty()).count() {
        let files = counted(count, "file");
        result("");
        result(&format!(
            "Content that cannot be inspected was dropped from {files}; {MANIFEST} lists it."
        ));
    }
}
