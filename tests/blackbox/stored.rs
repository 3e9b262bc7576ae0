//! Bundles that exist already, and what the tests of them share.

mod anonymizing;
mod exporting;
mod forms;
mod verifying;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::support::{Run, Said, eventually, files_in, gather, lab, offline, record, unzipped};

const JOURNAL: &str = "gather/journal.jsonl";

/// A bundle of these files, with a true manifest.
pub(crate) fn bundle_of(files: &[(&str, &[u8])]) -> Run {
    let run = Run::new();
    let describe = |(path, bytes): &(&str, &[u8])| {
        let file = run.folder().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
        json!({"path": path, "bytes": bytes.len(), "sha256": hex::encode(Sha256::digest(bytes)),
            "plugin": "p", "complete": true, "requests": [], "time": "", "redactions": 1})
    };
    let manifest = json!({
        "format": 1, "tool": {"name": "gpu-gather", "version": "0"},
        "cluster": {"version": "v1", "server": "https://apihost:6443"},
        "started": "", "finished": "", "redacted": false, "plugins": [], "problems": [], "notes": [],
        "files": files.iter().map(describe).collect::<Vec<_>>(),
    });
    write(&run, "manifest.json", format!("{manifest:#}"));
    run
}

fn small_bundle() -> Run {
    bundle_of(&[
        ("a.log", b"one\n"),
        ("b.log", b"two\n"),
        ("nodes/n1/c.log", b"three\n"),
    ])
}

fn write(run: &Run, path: &str, bytes: impl AsRef<[u8]>) {
    fs::write(run.folder().join(path), bytes).unwrap();
}

pub(crate) fn edit_manifest(run: &Run, edit: impl FnOnce(&mut Value)) {
    let mut manifest = run.manifest();
    edit(&mut manifest);
    write(run, "manifest.json", manifest.to_string());
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The name is set as it is, which the `tar` crate would refuse to do.
fn header(name: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn entry(name: &str, kind: EntryType, content: &[u8]) -> Vec<u8> {
    let mut bytes = [&header(name, kind, content.len() as u64), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn entries(run: &Run, prefix: &str) -> Vec<u8> {
    let file = |(path, bytes): (String, Vec<u8>)| {
        entry(&format!("{prefix}{path}"), EntryType::Regular, &bytes)
    };
    files_in(&run.folder()).into_iter().flat_map(file).collect()
}

pub(crate) fn verify(path: &Path) -> Said {
    offline(&["verify", path.to_str().unwrap()])
}

/// Verifies these bytes as the run's archive.
fn verify_bytes(run: &Run, archive: &[u8]) -> Said {
    fs::write(run.archive(), archive).unwrap();
    verify(&run.archive())
}

pub(crate) fn export_to(source: &Path, output: &Path, arguments: &[&str]) -> Said {
    let paths = [
        "export",
        source.to_str().unwrap(),
        "-o",
        output.to_str().unwrap(),
    ];
    offline(&[&paths, arguments].concat())
}

/// Also checks that the folder and the archive verify.
#[track_caller]
pub(crate) fn export(source: &Path, rules: &str, arguments: &[&str]) -> Run {
    let (mut run, file) = (Run::new(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, rules).unwrap();
    let rules = ["--redact-rules", file.path().to_str().unwrap()];
    run.said = export_to(source, &run.folder(), &[&rules, arguments].concat());
    run.said.exits(0);
    verify(&run.folder()).exits(0);
    verify(&run.archive()).exits(0);
    run
}

/// What the lines before the verdict say.
#[track_caller]
fn differences(said: &Said) -> Vec<&str> {
    let mut lines: Vec<&str> = said.exits(1).stdout.lines().collect();
    assert!(
        lines
            .pop()
            .is_some_and(|last| last.contains("does not match")),
        "{}",
        said.stderr
    );
    lines
}

pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|e| e.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.filter(|name| !name.starts_with(".cache")).collect();
    names.sort();
    names
}

pub(crate) fn file_record(run: &Run, path: &str) -> Value {
    let manifest = run.manifest();
    let mut files = manifest["files"].as_array().unwrap().iter();
    files.find(|file| file["path"] == path).unwrap().clone()
}

pub(crate) fn mapping(run: &Run) -> Value {
    serde_json::from_slice(&fs::read(run.temp.path().join("bundle.mapping.json")).unwrap()).unwrap()
}

/// In no name and no content, of the folder or of the archive.
#[track_caller]
pub(crate) fn assert_nowhere(run: &Run, words: &[&str]) {
    let mut files = files_in(&run.folder());
    files.insert("the archive".into(), fs::read(run.archive()).unwrap());
    for (path, bytes) in files {
        let text = format!("{path}\n{}", String::from_utf8_lossy(&unzipped(bytes)));
        for word in words {
            assert_eq!(
                text.lines().find(|line| line.contains(word)),
                None,
                "{word} in {path}"
            );
        }
    }
}

#[track_caller]
fn assert_private(path: &Path) {
    let mode = path.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0, "{}", path.display());
    for child in fs::read_dir(path).into_iter().flatten() {
        assert_private(&child.unwrap().path());
    }
}
