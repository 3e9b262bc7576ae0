//! A policy's `[redaction]`. The rules themselves are checked and applied by the redactor.

use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::syntax::{self, LineError, line_at};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Redaction {
    /// Forbids any flag, and any policy or rules file that is read later, to mask less.
    pub force: bool,
    names: Vec<Spanned<String>>,
    keep: Vec<Spanned<String>>,
    patterns: Vec<Spanned<String>>,
    #[serde(skip)]
    lines: Vec<usize>,
}

impl Redaction {
    /// Reads a rules file, which has the same keys.
    pub fn parse(text: &str) -> Result<Self, LineError> {
        let text = &syntax::normalized(text);
        syntax::parse::<Self>(text).map(|rules| rules.located_in(text))
    }

    pub(crate) fn located_in(self, text: &str) -> Self {
        let lines = self
            .rules()
            .map(|(_, rule)| line_at(text, rule.span().start))
            .collect();
        Self { lines, ..self }
    }

    /// Returns the line of the first rule that exempts values from masking.
    pub fn first_exception(&self) -> Option<usize> {
        let mut located = self.rules().zip(&self.lines);
        located.find_map(|((key, _), line)| (key == "keep").then_some(*line))
    }

    /// Returns, for each rule, its line and a rules file with the rules up to that one. The first
    /// of these files that the redactor refuses shows the line at fault.
    pub fn growing_files(&self) -> impl Iterator<Item = (usize, String)> {
        let up_to = |index: usize| file(self.rules().take(index + 1));
        self.lines
            .iter()
            .enumerate()
            .map(move |(index, line)| (*line, up_to(index)))
    }

    /// Returns the text of one rules file that holds all these rules.
    pub fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> String {
        file(all.into_iter().flat_map(Self::rules))
    }

    fn rules(&self) -> impl Iterator<Item = (&'static str, &Spanned<String>)> {
        let lists = [
            ("names", &self.names),
            ("keep", &self.keep),
            ("patterns", &self.patterns),
        ];
        lists
            .into_iter()
            .flat_map(|(key, list)| list.iter().map(move |rule| (key, rule)))
    }
}

fn file<'a>(rules: impl Iterator<Item = (&'static str, &'a Spanned<String>)>) -> String {
    let mut table = Table::new();
    for (key, rule) in rules {
        if let Value::Array(list) = table.entry(key).or_insert(Value::Array(Vec::new())) {
            list.push(rule.get_ref().as_str().into());
        }
    }
    table.to_string()
}
