//! The first pass over a file, which learns what to replace and edits nothing.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::mapping::Kind;
use super::state::State;
use super::tenants::Scanner;
use super::vocabulary::is_distinctive;
use super::{addresses, cloud, emails, host_names, serials};
use crate::edit::{Edit, Editor, Piece};

/// Matches the `name:` line of an environment variable in YAML. Its value is on the next line.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^ *- name: [A-Z]\w*$").expect("the pattern is valid"));

pub(super) struct Learner {
    state: Arc<State>,
    tenants: Scanner,
    /// The previous line, if it named a variable.
    variable: Option<Vec<u8>>,
}

impl Learner {
    pub(super) fn new(state: Arc<State>) -> Learner {
        Learner {
            state,
            tenants: Scanner::default(),
            variable: None,
        }
    }

    fn learn(&self, line: &[u8], edits: &mut Vec<Edit>) {
        let mapping = &self.state.mapping;
        let add = |name: &[u8], kind| {
            let name = String::from_utf8_lossy(name).to_ascii_lowercase();
            if is_distinctive(&name) {
                self.state.learn(|learned| learned.add(&name, kind));
            }
        };
        self.state.find_hosts(line, edits);
        // Ambiguous addresses are ignored here. The second pass decides, when all versions are
        // known.
        addresses::find(line, mapping, edits);
        serials::learn(line, mapping);
        for id in cloud::find(line) {
            add(&line[id], Kind::Cloud);
        }
        // Skip addresses at public projects. The kernel's log names its authors, and their user
        // names may be ordinary words.
        for email in emails::find(line).filter(|email| !host_names::is_public(email.domain)) {
            add(&line[email.user], Kind::User);
        }
        edits.clear();
    }
}

impl Editor for Learner {
    fn edit(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>) {
        let line = piece.bytes;
        let value = line.trim_ascii_start().strip_prefix(b"value");
        match self.variable.take().zip(value) {
            Some((variable, value)) => self.learn(&[&variable, value].concat(), edits),
            None => self.learn(line, edits),
        }
        self.variable = VARIABLE.is_match(line).then(|| line.to_vec());

        let mentions = self.tenants.scan(line);
        if !mentions.is_empty() {
            self.state.learn(|learned| learned.tenants.extend(mentions));
        }
    }

    fn drops_uninspected(&self) -> bool {
        true
    }
}
