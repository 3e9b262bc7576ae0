//! Puts a file together from its parts, hashes it, names it and records it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use ring::digest::{Context, SHA256};

use crate::archive::Piece;
use crate::bundle::lock;
use crate::file::{Content, Part};
use crate::folder::{make_folders, private_file};
use crate::records::{Entry, now};
use crate::spool::TempPath;
use crate::{Bundle, FileRecord, JobRecord, Share};

pub(crate) struct Digested {
    pub(crate) bytes: u64,
    pub(crate) sha256: String,
    pub(crate) piece: Option<Piece>,
}

pub(crate) fn file(bundle: &Bundle, mut content: Content) -> io::Result<()> {
    let mut record = describe(&content);
    for request in &mut record.requests {
        *request = bundle.redact(request).into_owned();
    }
    let mut jobs = Vec::new();
    for part in &mut content.parts {
        let start = record.bytes;
        record.bytes += part.draft.as_ref().map_or(0, |draft| draft.spool.len());
        jobs.extend(part.job.take().map(|job| (*job, [start, record.bytes])));
    }

    let is_wanted = !content.discarded && content.share != Share::Others;
    let stored = is_wanted && is_worth_storing(bundle, &record);
    if stored {
        let joined = join(bundle, content.parts)?;
        let digested = digest(bundle, &joined.0, &record.path)?;
        let destination = bundle.path().join(&record.path);
        if record.path.contains('/') {
            make_folders(destination.parent().unwrap_or(bundle.path()))?;
        }
        fs::rename(&joined.0, destination)?;
        record.sha256 = digested.sha256;
        bundle.keep_piece(&record.path, digested.piece);
    } else {
        let drafts = content.parts.into_iter().filter_map(|part| part.draft);
        drafts.for_each(|draft| draft.spool.abandon());
    }

    for (job, range) in jobs {
        bundle.record_job(JobRecord {
            file: stored.then(|| record.path.clone()),
            range: stored.then_some(range),
            ..job
        });
    }
    if stored {
        bundle.append(Entry::File(record));
    }
    Ok(())
}

/// An empty file would claim that there was nothing to collect, and a resumed run must not
/// replace a partial file with less.
fn is_worth_storing(bundle: &Bundle, record: &FileRecord) -> bool {
    if bundle.is_kept(&record.path) || bundle.is_broken() {
        return false;
    }
    let journal = lock(&bundle.0.journal);
    let earlier = journal.ledger.files.get(&record.path);
    let had = earlier.map_or(0, |file| file.bytes);
    let is_more = record.bytes > had || record.complete && (record.bytes > 0 || had == 0);
    // No manifest would list a file that comes after the end.
    is_more && !journal.is_closed()
}

fn describe(content: &Content) -> FileRecord {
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
    let mut requests = content.inputs.clone();
    requests.extend(jobs().map(|job| job.key.request.clone()));
    let mut uninspected: Vec<String> = reports().flat_map(|r| r.uninspected.clone()).collect();
    uninspected.sort();
    uninspected.dedup();
    FileRecord {
        path: content.path.clone(),
        plugin: content.plugin.clone(),
        complete: content.closed && content.parts.iter().all(|part| part.whole),
        requests,
        pod: common(|job| &job.key.pod),
        node: common(|job| &job.node),
        time: now(),
        redactions: reports().map(|report| report.redactions).sum(),
        uninspected,
        ..FileRecord::default()
    }
}

fn join(bundle: &Bundle, parts: Vec<Part>) -> io::Result<TempPath> {
    let mut spools = parts.into_iter().flat_map(|p| p.draft).map(|d| d.spool);
    let mut first = spools.next();
    let path = first.as_mut().and_then(|spool| spool.take_disk());
    let path = path.unwrap_or_else(|| bundle.temp_path());
    let mut joined = private_file().append(true).open(&path.0)?;
    for spool in first.into_iter().chain(spools) {
        spool.copy_to(&mut joined)?;
    }
    Ok(path)
}

/// Hashes the file at `source` and, in the same pass, compresses it for the archive. Doing that
/// while collecting lets an interrupted run finish its archive in moments.
pub(crate) fn digest(bundle: &Bundle, source: &Path, name: &str) -> io::Result<Digested> {
    let mut file = File::open(source)?;
    let size = file.metadata()?.len();
    let piece = bundle.wants_piece(name, size).then(|| bundle.temp_path());
    digest_content(&mut file, size, piece)
}

/// `size` is what to expect; `piece` is where to compress it to, if anywhere.
pub(crate) fn digest_content(
    content: &mut dyn Read,
    size: u64,
    piece: Option<TempPath>,
) -> io::Result<Digested> {
    let mut piece = piece.map(Piece::start).transpose()?;
    let (mut hasher, mut bytes) = (Context::new(&SHA256), 0);
    let mut buffer = vec![0; size.clamp(1, 128 << 10) as usize];
    loop {
        let count = content.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        bytes += count as u64;
        hasher.update(&buffer[..count]);
        if let Some(piece) = &mut piece {
            piece.write_all(&buffer[..count])?;
        }
    }
    Ok(Digested {
        bytes,
        sha256: hex::encode(hasher.finish()),
        piece: piece.map(|piece| piece.finish()).transpose()?,
    })
}
