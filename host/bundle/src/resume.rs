//! Taking up the folder of an earlier run.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use crate::bundle::lock;
use crate::journal::Ledger;
use crate::paths::is_plain;
use crate::{Bundle, BundleError, FORMAT, HOST, MANIFEST, RunInfo, assemble};

/// Refuses a folder that this run would make into a mixture.
pub(crate) fn check_same_run(
    root: &Path,
    ledger: &Ledger,
    info: &RunInfo,
    redacted: bool,
    anonymize: bool,
) -> Result<(), BundleError> {
    let path = root.to_owned();
    let Some(first) = &ledger.first_run else {
        return Ok(());
    };
    let (before, now) = (&first.info.cluster, &info.cluster);
    let other_namespace = before.namespace.as_ref().zip(now.namespace.as_ref());
    let how = if first.format > FORMAT {
        let format = first.format;
        return Err(BundleError::NewerFormat { path, format });
    } else if !before.is_same_as(now) {
        let server = before.server.clone();
        return Err(BundleError::OtherCluster { path, server });
    } else if let Some((before, _)) = other_namespace.filter(|(before, now)| before != now) {
        format!("from the namespace {before}")
    } else if before.shard != now.shard {
        let with = |shard| format!("with --shard {shard}");
        before.shard.map_or("without --shard".to_owned(), with)
    } else if first.redacted && !redacted {
        "with redaction".to_owned()
    } else if !first.redacted && redacted {
        "with --no-redact".to_owned()
    } else if ledger.anonymize && !anonymize {
        "with --anonymize".to_owned()
    } else {
        return Ok(());
    };
    Err(BundleError::OtherOptions { path, how })
}

/// The files that need not be fetched again. Those that are gone or changed leave the ledger.
pub(crate) fn whole_files(bundle: &Bundle) -> HashSet<String> {
    // It would describe a folder that is about to change.
    let _ = fs::remove_file(bundle.path().join(MANIFEST));
    let mut files = std::mem::take(&mut lock(&bundle.0.journal).ledger.files);
    files.retain(|name, record| {
        let path = bundle.path().join(name);
        let is_file = is_plain(name) && path.symlink_metadata().is_ok_and(|m| m.is_file());
        if !is_file {
            return false;
        }
        match assemble::digest(bundle, &path, name) {
            Ok(found) if found.sha256 == record.sha256 => {
                bundle.keep_piece(name, found.piece);
                true
            }
            _ => false,
        }
    });
    // A file that took no request costs nothing to make again, and a container that has crashed
    // since now has a previous log.
    let fetched = files
        .values()
        .filter(|file| file.plugin != HOST && !file.requests.is_empty());
    let whole = fetched.filter(|file| file.complete);
    let whole = whole.map(|file| file.path.clone()).collect();
    lock(&bundle.0.journal).ledger.files = files;
    whole
}
