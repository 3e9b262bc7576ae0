//! `--resume`: continues in the folder of an earlier run.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use jiff::Timestamp;

use super::error::WriteError;
use super::journal::Totals;
use super::state::State;
use crate::format::paths::is_plain;
use crate::format::{Choices, FORMAT, FileRecord, HOST, JOURNAL, MANIFEST, Request, RunInfo};
use crate::reader::ReadError;

/// Returns the latest run in a folder. If there is none, [`crate::Folder::resume`] reports why.
pub fn earlier_run(folder: &Path) -> Option<RunInfo> {
    let journal = Some(folder.join(JOURNAL)).filter(|path| path.is_file())?;
    let (totals, _) = Totals::read(&fs::File::open(journal).ok()?).ok()?;
    let mut run = totals.latest_run?;
    // An older journal has no `choices`, so they are inferred from its other entries.
    run.choices.get_or_insert_with(|| {
        let plugins = totals.plugins.into_keys().chain(["diagnosis".to_owned()]);
        Box::new(Choices {
            passive: totals
                .notes
                .iter()
                .any(|it| it.message.contains("--passive")),
            nodes: run.cluster.chosen_nodes.iter().cloned().collect(),
            plugins: plugins.map(|name| (name, Default::default())).collect(),
            ..Choices::default()
        })
    });
    Some(run)
}

/// Refuses to resume with another cluster or with options that would give an inconsistent bundle.
pub(crate) fn check_same_run(
    root: &Path,
    totals: &Totals,
    info: &RunInfo,
    redacted: bool,
    anonymize: bool,
) -> Result<(), WriteError> {
    let path = root.to_owned();
    let Some(first) = &totals.first_run else {
        return Ok(());
    };
    let (before, now) = (&first.info.cluster, &info.cluster);
    let other_namespace = before.namespace.as_ref().zip(now.namespace.as_ref());
    let how = if first.format > FORMAT {
        let format = first.format;
        return Err(ReadError::NewerFormat { path, format }.into());
    } else if !before.is_same_as(now) {
        let server = before.server.clone();
        return Err(WriteError::OtherCluster { path, server });
    } else if let Some((before, _)) = other_namespace.filter(|(before, now)| before != now) {
        format!("from the namespace {before}")
    } else if before.shard != now.shard {
        let with = |shard| format!("with --shard {shard}");
        before.shard.map_or("without --shard".to_owned(), with)
    } else if first.redacted && !redacted {
        "with redaction".to_owned()
    } else if !first.redacted && redacted {
        "with --no-redact".to_owned()
    } else if totals.anonymize && !anonymize {
        "with --anonymize".to_owned()
    } else if let Some(how) = other_rules(&first.info, info) {
        how.to_owned()
    } else {
        return Ok(());
    };
    Err(WriteError::OtherOptions { path, how })
}

/// Describes how the redaction rules differ. New rules would miss the files that are kept, and new
/// files would miss the old rules.
fn other_rules(first: &RunInfo, now: &RunInfo) -> Option<&'static str> {
    let [before, now] = [first, now].map(|run| run.choices.as_ref());
    match (&before?.rules_sha256, &now?.rules_sha256) {
        (before, now) if before == now => None,
        (None, _) => Some("without --redact-rules or a policy's redaction rules"),
        (_, None) => Some("with --redact-rules or a policy's redaction rules"),
        _ => Some("with other rules in --redact-rules or in a policy"),
    }
}

/// Returns the files that need not be fetched again, and forgets those that are gone or changed.
/// `since` is the time from which the earlier run asked for logs.
pub(crate) fn whole_files(bundle: &State, since: Option<Timestamp>) -> HashSet<String> {
    // The old manifest would describe a folder that is about to change.
    let _ = fs::remove_file(bundle.path().join(MANIFEST));
    let mut files = std::mem::take(&mut bundle.journal.lock().totals.files);
    files.retain(|name, record| {
        let path = bundle.path().join(name);
        let is_file = is_plain(name) && path.symlink_metadata().is_ok_and(|m| m.is_file());
        if !is_file {
            return false;
        }
        match bundle.digest(&path, name) {
            Ok(found) if found.sha256 == record.sha256 => {
                bundle.keep_precompressed(name, found.precompressed);
                true
            }
            _ => false,
        }
    });
    // Files that needed no request are made again. That costs nothing, and a container that has
    // crashed in the meantime now has a previous log.
    let fetched = files
        .values()
        .filter(|file| file.plugin != HOST && !file.requests.is_empty());
    let wanted = bundle.info.cluster.since_time();
    let too_late = since.filter(|since| wanted.is_none_or(|wanted| wanted < *since));
    let whole = fetched.filter(|file| file.complete);
    let whole = whole.filter(|file| !too_late.is_some_and(|time| starts_at(file, time)));
    let whole = whole.map(|file| file.path.clone()).collect();
    bundle.journal.lock().totals.files = files;
    whole
}

/// Returns whether the file holds a log, or the output of a command that was passed `time`.
fn starts_at(file: &FileRecord, time: Timestamp) -> bool {
    let seconds = time.as_second().to_string();
    let is_bound = |request: &Request| {
        matches!(request, Request::Logs(_)) || request.to_string().contains(&seconds)
    };
    file.requests.iter().any(is_bound)
}
