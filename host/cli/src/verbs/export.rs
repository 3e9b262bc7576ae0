//! `gather export`: copies a bundle, redacting it again, anonymizing it or shrinking it.

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use gather_bundle::{Export, Finished, MANIFEST, Manifest, Stored};

use crate::console::{counted, result};
use crate::exit::Exit;
use crate::flags::{PackingFlags, PolicyFlag};
use crate::run::packing;
use crate::vetting::Site;

#[derive(Args)]
pub(crate) struct Flags {
    /// A bundle's folder, .tar.gz or .zip; it is not changed
    bundle: PathBuf,
    /// A new or empty folder; the archive is DIR.tar.gz
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// More redaction rules, in TOML
    #[arg(long, value_name = "FILE")]
    redact_rules: Option<PathBuf>,
    #[command(flatten)]
    packing: PackingFlags,
    #[command(flatten)]
    policy: PolicyFlag,
}

pub(crate) fn run(flags: &Flags) -> Result<Exit> {
    let redactor = Site::load(&flags.policy)?
        .redactor(false, flags.redact_rules.as_deref())?
        .unwrap_or_else(gather_redact::Redactor::builtin);
    let source = Stored::open(&flags.bundle)?;
    let finished = source.export(Export {
        output: &flags.output,
        with_archive: !flags.packing.no_archive,
        redactor,
        anonymize: flags.packing.anonymize,
        max_size: flags.packing.max_size.map(|size| size.0),
    })?;
    print(source.manifest(), &finished);
    packing::print(&finished);
    Ok(Exit::Success)
}

fn print(source: &Manifest, finished: &Finished) {
    let manifest = &finished.manifest;
    let redactions = |of: &Manifest| {
        of.files
            .iter()
            .map(|file| file.redactions)
            .fold(0, u64::saturating_add)
    };
    let more = redactions(manifest).saturating_sub(redactions(source));
    let (files, more) = (
        counted(manifest.files.len(), "file"),
        counted(more as usize, "more value"),
    );
    result(&format!("Exported {files} and redacted {more}."));
    super::verify::mention_gaps(manifest);
    let uninspected = manifest
        .files
        .iter()
        .filter(|file| !file.uninspected.is_empty());
    if let count @ 1.. = uninspected.count() {
        let files = counted(count, "file");
        result(&format!(
            "Content that cannot be inspected is kept in {files}; {MANIFEST} lists it."
        ));
    }
    result("");
    result(&format!("Folder:  {}", finished.folder.display()));
    if let Some(archive) = &finished.archive {
        let size = ByteSize(archive.metadata().map_or(0, |found| found.len()));
        result(&format!("Archive: {} ({size})", archive.display()));
    }
}
