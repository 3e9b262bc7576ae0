//! The rules and Xids of `rules/*.toml`, which `build.rs` has turned into Rust data.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_lite::Regex;

use crate::fault::{Severity, Template};
use crate::input::Kind;
use crate::layer::Layer;

/// A known failure. `docs/developing.md` explains the fields.
pub(crate) struct Rule {
    pub(crate) template: Template,
    pub(crate) layer: Layer,
    pub(crate) within: &'static [Source],
    pub(crate) patterns: &'static [Pattern],
    pub(crate) resolved_by: &'static [&'static str],
    pub(crate) symptom: bool,
    pub(crate) generic: bool,
    pub(crate) lasting: bool,
}

pub(crate) struct Pattern {
    pub(crate) regex: &'static str,
    /// Every match contains one of these strings. An empty list promises nothing.
    pub(crate) literals: &'static [&'static str],
}

pub(crate) struct Xid {
    pub(crate) template: Template,
    /// The ids of the Xids that can cause this one.
    pub(crate) follows: &'static [&'static str],
}

/// A kind of text that a rule applies to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Logs,
    Kernel,
    Journal,
    Events,
    Smi,
    Fabric,
}

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

impl Rule {
    pub(crate) fn matches(&self, text: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(text))
    }

    pub(crate) fn kinds_of_file(&self) -> Vec<Kind> {
        #[rustfmt::skip]
        const FILES: [(Source, &[Kind]); 6] = [
            (Source::Logs, &[Kind::Log, Kind::RotatedLogs]),
            (Source::Kernel, &[Kind::Dmesg, Kind::BugReport]),
            (Source::Journal, &[Kind::Journal]),
            (Source::Events, &[Kind::PodDescription, Kind::DaemonSetDescription]),
            (Source::Smi, &[Kind::Smi, Kind::DeviceUsage, Kind::BugReport]),
            (Source::Fabric, &[Kind::Fabric, Kind::BugReport]),
        ];
        let mut kinds = vec![Kind::ExtraText];
        for (source, files) in FILES {
            if self.within.contains(&source) {
                kinds.extend(files);
            }
        }
        kinds
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        thread_local! {
            static COMPILED: RefCell<BTreeMap<&'static str, Option<Regex>>> = RefCell::default();
        }
        // The regex engine is small but slow, and the literals rule out nearly every text.
        let likely = self.literals.is_empty() || self.literals.iter().any(|it| text.contains(it));
        likely
            && COMPILED.with_borrow_mut(|compiled| {
                let regex = compiled.entry(self.regex);
                let regex = regex.or_insert_with(|| Regex::new(self.regex).ok());
                regex.as_ref().is_some_and(|regex| regex.is_match(text))
            })
    }
}
