//! Reads which nodes and lines `findings.json` mentions, so that they can be kept.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use crate::format::findings::{Diagnosis, Evidence, Finding};
use crate::format::{FINDINGS, Manifest};

/// How many lines are kept on either side of a cited line.
const CONTEXT_LINES: u64 = 3;

#[derive(Default)]
pub(super) struct Findings {
    /// The nodes that critical and warning findings name.
    pub(super) nodes: HashSet<String>,
    pub(super) cited: HashMap<String, Cited>,
}

#[derive(Default)]
pub(super) struct Cited {
    /// The numbers of the lines to keep, counted from 1.
    pub(super) lines: BTreeSet<u64>,
    pub(super) is_serious: bool,
}

impl Findings {
    pub(super) fn read(folder: &Path, manifest: &Manifest) -> io::Result<Self> {
        let mut findings = Self::default();
        if manifest.files.iter().any(|file| file.path == FINDINGS) {
            let content = BufReader::new(File::open(folder.join(FINDINGS))?);
            // A file that cannot be parsed is treated as having no findings.
            let diagnosis: Diagnosis = serde_json::from_reader(content).unwrap_or_default();
            findings.add(diagnosis.findings);
        }
        Ok(findings)
    }

    fn add(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            let is_serious = finding.is_serious();
            if is_serious {
                self.nodes.extend(finding.nodes);
            }
            for Evidence { file, line } in finding.evidence {
                let (cited, line) = (self.cited.entry(file).or_default(), u64::from(line));
                cited.is_serious |= is_serious;
                let around = line.saturating_sub(CONTEXT_LINES)..=line + CONTEXT_LINES;
                cited.lines.extend(around);
            }
            self.add(finding.symptoms);
        }
    }
}
