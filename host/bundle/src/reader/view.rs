//! A bundle's files, whatever form it came in.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gather_bundle::{FileRecord, JOURNAL, MANIFEST, Manifest};

use crate::spool::Part;
use crate::{Found, Lines, Objects, ViewError, decode, folder, layout, manifest, spool};

pub struct View {
    store: Store,
    files: Vec<ViewFile>,
    manifest: Option<Manifest>,
    started: Option<String>,
}

enum Store {
    Folder(PathBuf),
    Spool(Arc<File>),
}

#[derive(Clone, Debug)]
pub struct ViewFile {
    pub path: String,
    /// As stored, so before gzip is unpacked.
    pub bytes: u64,
    pub node: Option<String>,
    pub pod: Option<String>,
    /// False only where a manifest says so.
    pub complete: bool,
    offset: u64,
}

impl View {
    /// Opens a folder, `.tar.gz` or `.zip` that holds one bundle, at any depth.
    pub fn open(path: &Path) -> Result<Self, ViewError> {
        let metadata = path.metadata();
        let metadata = metadata.map_err(|cause| ViewError::unreadable(path, cause))?;
        let (spool, found, failure) = if metadata.is_dir() {
            let (found, failure) = folder::list(path)?;
            (None, found, failure)
        } else if metadata.is_file() {
            let (spool, found) = spool::unpack(path)?;
            (Some(spool), found, None)
        } else {
            return Err(ViewError::UnknownForm(path.into()));
        };
        let names = Vec::from_iter(found.iter().map(|file| file.name.as_str()));
        let top = match (layout::top(path, &names), failure) {
            (Err(ViewError::NoBundle(_)), Some(failure)) => return Err(failure),
            (top, _) => top?,
        };
        let store = match spool {
            Some(spool) => Store::Spool(Arc::new(spool)),
            None => Store::Folder(path.join(&top)),
        };
        let mut view = Self::new(store, &found, &top);
        if view.has(MANIFEST) {
            let manifest = manifest::read(&view, path)?;
            view.describe(&manifest.files);
            view.started = Some(manifest.started.clone());
            view.manifest = Some(manifest);
        }
        Ok(view)
    }

    /// The folder of a run that has collected `files` and not yet written its manifest.
    pub fn of_run(folder: &Path, files: &[FileRecord]) -> Result<Self, ViewError> {
        let (found, _) = folder::list(folder)?;
        let mut view = Self::new(Store::Folder(folder.into()), &found, "");
        view.describe(files);
        Ok(view)
    }

    fn new(store: Store, found: &[Found], top: &str) -> Self {
        let inside = found.iter().filter_map(|file| {
            Some(ViewFile {
                path: file.name.strip_prefix(top)?.to_owned(),
                bytes: file.bytes,
                node: None,
                pod: None,
                complete: true,
                offset: file.offset,
            })
        });
        let mut files = Vec::from_iter(inside);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, first| later.path == first.path);
        let mut view = Self {
            store,
            files,
            manifest: None,
            started: None,
        };
        view.started = manifest::started_by_journal(&view);
        view
    }

    fn describe(&mut self, records: &[FileRecord]) {
        let records: HashMap<_, _> = records.iter().map(|it| (it.path.as_str(), it)).collect();
        for file in &mut self.files {
            if let Some(record) = records.get(file.path.as_str()) {
                file.node.clone_from(&record.node);
                file.pod.clone_from(&record.pod);
                file.complete = record.complete;
            }
        }
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Whether gather made it, be the run finished or not.
    pub fn is_gathers(&self) -> bool {
        self.manifest.is_some() || self.has(JOURNAL)
    }

    /// When gather began to collect it, in RFC 3339.
    pub fn started(&self) -> Option<&str> {
        self.started.as_deref()
    }

    /// Sorted by path.
    pub fn files(&self) -> &[ViewFile] {
        &self.files
    }

    pub fn file(&self, path: &str) -> Option<&ViewFile> {
        let position = self.files.binary_search_by(|file| (*file.path).cmp(path));
        position.ok().map(|position| &self.files[position])
    }

    pub fn has(&self, path: &str) -> bool {
        self.file(path).is_some()
    }

    /// Unpacks gzip, as far as it is whole, and decodes UTF-16. Line endings stay as they are.
    pub fn read(&self, path: &str) -> io::Result<Box<dyn BufRead + Send>> {
        let absent = || io::Error::new(ErrorKind::NotFound, "the bundle has no such file");
        let file = self.file(path).ok_or_else(absent)?;
        match &self.store {
            Store::Folder(root) => decode::text(folder::open(&root.join(path))?, file.bytes),
            Store::Spool(spool) => {
                let (spool, offset) = (spool.clone(), file.offset);
                decode::text(Part { spool, offset }, file.bytes)
            }
        }
    }

    pub fn lines(&self, path: &str) -> io::Result<Lines> {
        self.read(path).map(Lines::new)
    }

    /// The items of a YAML list, or the one object.
    pub fn objects(&self, path: &str) -> io::Result<Objects> {
        self.read(path).map(Objects::new)
    }
}
