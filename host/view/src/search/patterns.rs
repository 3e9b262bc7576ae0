//! The patterns of a search, and the files that each is meant for.

use globset::{GlobBuilder, GlobSet};
use regex_automata::meta::Regex;

use super::literals;

const MAX_COMPILED_BYTES: usize = 2 << 20;
/// For each pattern on each core, and only once lines have been tried on it.
const MAX_CACHE_BYTES: usize = 256 << 10;
const MAX_GROUPS: usize = 32;
/// About what the prefilter takes for each byte of a literal.
const LITERAL_COST: usize = 512;
/// About what a glob's automaton takes for each byte of the glob.
const GLOB_COST: usize = 256;

#[derive(Default)]
pub struct Patterns {
    pub(super) each: Vec<Pattern>,
    /// Most patterns share their files with others.
    scopes: Vec<(Vec<String>, GlobSet)>,
    bytes: usize,
}

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// `None` for one that has to be tried on every line.
    pub(super) literals: Option<Vec<Vec<u8>>>,
    scope: usize,
}

impl Patterns {
    /// Gives the number that its hits will carry.
    pub fn add(&mut self, pattern: &str, files: &[String]) -> Result<u32, String> {
        let syntax = regex_syntax::parse(pattern).map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().last().unwrap_or_default();
            let cause = cause.trim_start_matches("error: ");
            format!("{pattern:?} is not a regular expression: {cause}")
        })?;
        if syntax.properties().explicit_captures_len() > MAX_GROUPS {
            return Err(format!("{pattern:?} has more than {MAX_GROUPS} groups"));
        }
        // Lines are short and have passed the search for literals, so these would not pay.
        let config = Regex::config()
            .auto_prefilter(false)
            .onepass(false)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(MAX_CACHE_BYTES);
        let regex = Regex::builder().configure(config).build_from_hir(&syntax);
        let regex = regex.map_err(|_| {
            let limit = MAX_COMPILED_BYTES >> 20;
            format!("{pattern:?} compiles to more than {limit} MiB; repeat less")
        })?;
        let scope = self.scope(files)?;
        let literals = literals::required(&syntax);
        let literal_bytes: usize = literals.iter().flatten().map(Vec::len).sum();
        self.bytes += regex.memory_usage() + literal_bytes * LITERAL_COST;
        self.each.push(Pattern {
            regex,
            literals,
            scope,
        });
        Ok(self.each.len() as u32 - 1)
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn scope(&mut self, files: &[String]) -> Result<usize, String> {
        if let Some(known) = self.scopes.iter().position(|(known, _)| known == files) {
            return Ok(known);
        }
        let glob = |text: &String| GlobBuilder::new(text).literal_separator(true).build();
        let globs = files.iter().map(glob).collect::<Result<Vec<_>, _>>();
        let set = globs.and_then(GlobSet::new).map_err(|it| it.to_string())?;
        self.bytes += files.iter().map(String::len).sum::<usize>() * GLOB_COST;
        self.scopes.push((files.to_vec(), set));
        Ok(self.scopes.len() - 1)
    }

    /// For each pattern, whether it is meant for this file.
    pub(super) fn applies_to(&self, path: &str) -> Vec<bool> {
        let scopes = Vec::from_iter(self.scopes.iter().map(|(_, set)| set.is_match(path)));
        self.each.iter().map(|it| scopes[it.scope]).collect()
    }
}
