//! Joins a file's parts, then hashes it, gives it its name and records it in the journal.

use std::fs::File;
use std::io;

use super::content::Content;
use super::disk::{TempPath, make_folders, private_file};
use super::earlier_lines::Lines;
use super::spool::Spool;
use super::state::State;
use crate::format::{FileRecord, JobRecord};

/// Stores a file whose sections have all ended. `rescued` is an empty spool, for the lines of
/// earlier attempts that go before all parts.
pub(crate) fn file(bundle: &State, mut content: Content, mut rescued: Spool) -> io::Result<()> {
    let mut record = describe(bundle, &content);
    let is_wanted = !content.discarded && !content.share.is_foreign();
    let stored = is_wanted && is_worth_storing(bundle, &content, &record)?;
    if stored && content.is_log {
        rescue_lines(bundle, &content, &mut rescued)?;
    }
    record.bytes = rescued.len();
    let mut jobs = Vec::new();
    for part in &mut content.parts {
        let start = record.bytes;
        record.bytes += part.draft.as_ref().map_or(0, |draft| draft.spool.len());
        jobs.extend(part.job.take().map(|job| (*job, [start, record.bytes])));
    }

    let drafts = content.parts.into_iter().flat_map(|part| part.draft);
    let spools = drafts.map(|draft| draft.spool);
    let mut draft = None;
    if stored {
        let rescued = (rescued.len() > 0).then_some(rescued);
        let joined = join(bundle, rescued.into_iter().chain(spools))?;
        let digested = bundle.digest(&joined.0, &record.path)?;
        let destination = bundle.path().join(&record.path);
        if record.path.contains('/') {
            make_folders(destination.parent().unwrap_or(bundle.path()))?;
        }
        draft = Some(joined);
        record.sha256 = digested.sha256;
        bundle.keep_precompressed(&record.path, digested.precompressed);
    } else {
        spools.for_each(|mut spool| spool.refund());
    }

    for (job, range) in jobs {
        bundle.record_job(JobRecord {
            file: stored.then(|| record.path.clone()),
            range: stored.then_some(range),
            ..job
        });
    }
    draft.map_or(Ok(()), |draft| bundle.publish(&draft, record))
}

/// Decides whether to store a file. An empty file after a failure would claim that there was
/// nothing to collect, and a resumed run must not replace a partial file with less.
fn is_worth_storing(bundle: &State, content: &Content, record: &FileRecord) -> io::Result<bool> {
    // Once the journal is closed, the manifest can no longer list the file.
    let is_late = bundle.journal.lock().is_closed();
    if is_late || bundle.is_kept(&record.path) || bundle.is_broken() {
        return Ok(false);
    }
    let had = bundle.stored_bytes(&record.path);
    let has: u64 = content.spools().map(Spool::len).sum();
    if has > had || record.complete && (has > 0 || had == 0) {
        return Ok(true);
    }
    // A shorter log is still stored if it has new lines, as that of a restarted container does.
    let mut has_new_lines = false;
    if content.is_log && has > 0 {
        let mut lines = Lines::default();
        lines.add(File::open(bundle.path().join(&record.path))?)?;
        for spool in content.spools().chain(content.set_aside()) {
            has_new_lines |= lines.add(spool.reader()?)?;
        }
    }
    Ok(has_new_lines)
}

/// Collects the lines that the log lacks from the file that it replaces and from its own failed
/// attempts.
fn rescue_lines(bundle: &State, content: &Content, rescued: &mut Spool) -> io::Result<()> {
    let replaces = bundle.stored_bytes(&content.path) > 0;
    if !replaces && content.set_aside().next().is_none() {
        return Ok(());
    }
    let mut lines = Lines::default();
    for spool in content.spools() {
        lines.add(spool.reader()?)?;
    }
    if replaces {
        lines.rescue(File::open(bundle.path().join(&content.path))?, rescued)?;
    }
    for spool in content.set_aside() {
        lines.rescue(spool.reader()?, rescued)?;
    }
    rescued.close()
}

fn describe(bundle: &State, content: &Content) -> FileRecord {
    let jobs = || content.parts.iter().filter_map(|part| part.job.as_deref());
    let reports = || {
        content
            .parts
            .iter()
            .flat_map(|p| &p.draft)
            .map(|d| &d.report)
    };
    let common = |field: fn(&JobRecord) -> &Option<String>| {
        let first = field(jobs().next()?);
        first
            .clone()
            .filter(|_| jobs().all(|job| field(job) == first))
    };
    let requests = content.inputs.iter();
    let requests = requests.chain(jobs().map(|job| &job.key.request));
    let mut uninspected: Vec<String> = reports().flat_map(|r| r.uninspected.clone()).collect();
    uninspected.sort();
    uninspected.dedup();
    FileRecord {
        path: content.path.clone(),
        plugin: content.plugin.clone(),
        complete: content.closed && content.parts.iter().all(|part| part.whole),
        requests: requests.map(|it| bundle.redact_request(it)).collect(),
        pod: common(|job| &job.key.pod),
        node: common(|job| &job.node),
        time: bundle.now(),
        redactions: reports().map(|report| report.redactions).sum(),
        uninspected,
        ..FileRecord::default()
    }
}

fn join(bundle: &State, mut spools: impl Iterator<Item = Spool>) -> io::Result<TempPath> {
    let mut first = spools.next();
    let path = first.as_mut().and_then(|spool| spool.take_disk());
    let path = path.unwrap_or_else(|| bundle.temp_path());
    let mut joined = private_file().append(true).open(&path.0)?;
    for spool in first.into_iter().chain(spools) {
        spool.copy_to(&mut joined)?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::super::journal::Journal;
    use super::*;
    use crate::format::{JOURNAL, RunInfo};
    use crate::{Bundle, Folder, Limits, Options};

    #[test]
    fn a_file_that_the_journal_has_no_room_for_is_not_left_in_the_folder() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().join("bundle");
        let options = Options {
            redactor: None,
            limits: Limits {
                file_bytes: 100,
                bundle_bytes: 100,
            },
            clock_skew: jiff::SignedDuration::ZERO,
            on_broken: Box::new(|| {}),
        };
        let folder = Folder::create(&root, false).unwrap();
        let bundle = Bundle::begin(folder, RunInfo::default(), options).unwrap();
        let write = |path| {
            let mut file = bundle.create("plugin", path).unwrap();
            file.write(b"text").unwrap();
            file.close();
            root.join(path).exists()
        };
        assert!(write("listed.txt"));
        let read_only = File::open(root.join(JOURNAL)).unwrap();
        *bundle.0.journal.lock() = Journal::open(read_only).unwrap();
        assert!(!write("unlisted.txt") && bundle.is_broken());
    }
}
