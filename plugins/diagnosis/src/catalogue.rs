//! The rules and Xids of `rules/`, as `build.rs` wrote them down.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_lite::Regex;

use crate::fault::{About, Severity};
use crate::input::Kind;
use crate::layer::Layer;

pub(crate) struct Rule {
    pub(crate) about: About,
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
    /// Every match holds one of these, unless there are none.
    pub(crate) needles: &'static [&'static str],
}

pub(crate) struct Xid {
    pub(crate) about: About,
    /// Ids.
    pub(crate) follows: &'static [&'static str],
}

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
        let mut kinds = vec![Kind::Loose];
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
        // The needles spare nearly every text a slow regex engine, chosen for its size.
        let likely = self.needles.is_empty() || self.needles.iter().any(|it| text.contains(it));
        likely
            && COMPILED.with_borrow_mut(|compiled| {
                let regex = compiled.entry(self.regex);
                let regex = regex.or_insert_with(|| Regex::new(self.regex).ok());
                regex.as_ref().is_some_and(|regex| regex.is_match(text))
            })
    }
}
