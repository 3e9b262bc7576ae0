//! A fetched list. Its objects are kept on disk, and memory holds only their names.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::Value;

use crate::{Failure, Kind};

/// All lists share one file, because macOS allows few open files.
pub(crate) struct Scratch {
    file: File,
    end: AtomicU64,
}

pub struct List {
    scratch: Arc<Scratch>,
    items: Vec<Item>,
}

struct Item {
    name: Box<str>,
    offset: u64,
    bytes: usize,
    redactions: u64,
}

impl Scratch {
    pub(crate) fn new(file: File) -> Self {
        Self {
            file,
            end: AtomicU64::new(0),
        }
    }
}

impl List {
    pub(crate) fn new(scratch: Arc<Scratch>) -> Self {
        Self {
            scratch,
            items: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, object: &Value, redactions: u64) -> Result<(), Failure> {
        let json = serde_json::to_vec(object)?;
        let offset = self.scratch.end.fetch_add(json.len() as u64, Relaxed);
        let written = self.scratch.file.write_all_at(&json, offset);
        written.map_err(|e| Kind::Failed.because(format!("cannot keep a list on disk: {e}")))?;
        self.items.push(Item {
            name: gather_kube::object::name(object).into(),
            offset,
            bytes: json.len(),
            redactions,
        });
        Ok(())
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.items.truncate(length);
    }

    pub fn indices(&self) -> std::ops::Range<usize> {
        0..self.items.len()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.items[index].name
    }

    pub fn json(&self, index: usize) -> Result<String, Failure> {
        let item = &self.items[index];
        let mut json = vec![0; item.bytes];
        self.scratch.file.read_exact_at(&mut json, item.offset)?;
        Ok(String::from_utf8(json).map_err(io::Error::other)?)
    }

    pub fn parse<T: serde::de::DeserializeOwned>(&self, index: usize) -> Result<T, Failure> {
        Ok(serde_json::from_str(&self.json(index)?)?)
    }

    pub fn parse_all<T: serde::de::DeserializeOwned>(&self) -> Result<Vec<T>, Failure> {
        self.indices().map(|i| self.parse(i)).collect()
    }

    /// Prints these objects as `kubectl get -o yaml` does, and returns their number of redactions.
    /// Without a `list_kind`, they are not wrapped in a list.
    pub fn write_yaml(
        &self,
        indices: &[usize],
        list_kind: Option<&str>,
        output: &mut dyn Write,
    ) -> Result<u64, Failure> {
        let mut output = BufWriter::with_capacity(64 << 10, output);
        let mut list = list_kind.map(|_| gather_print::YamlList::new());
        for &index in indices {
            let object: Value = self.parse(index)?;
            match &mut list {
                Some(list) => list.item(&object, &mut output)?,
                None => gather_print::yaml_object(&object, &mut output)?,
            }
        }
        if let Some((list, kind)) = list.zip(list_kind) {
            list.finish_as(kind, &mut output)?;
        }
        output.flush()?;
        Ok(indices.iter().map(|&i| self.items[i].redactions).sum())
    }
}
