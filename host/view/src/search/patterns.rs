//! The patterns of a search, and the files that each one applies to.

use globset::{GlobBuilder, GlobSet};
use regex_automata::meta::Regex;

use super::literals;

const MAX_COMPILED_BYTES: usize = 2 << 20;
/// The size of the cache that each pattern gets on each core, once it has been tried on a line.
const MAX_CACHE_BYTES: usize = 256 << 10;
const MAX_GROUPS: usize = 32;
/// About how much memory the prefilter takes for each byte of a literal.
const LITERAL_COST: usize = 512;
/// About how much memory a glob's automaton takes for each byte of the glob.
const GLOB_COST: usize = 256;

#[derive(Default)]
pub struct Patterns {
    pub(super) each: Vec<Pattern>,
    /// The distinct lists of globs, each compiled once, since most patterns share theirs with
    /// others.
    scopes: Vec<(Vec<String>, GlobSet)>,
    bytes: usize,
}

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// This is `None` for a pattern without a literal, which has to be tried on every line.
    pub(super) literals: Option<Vec<Vec<u8>>>,
    scope: usize,
}

impl Patterns {
    /// Adds a pattern for the files that match the globs in `files`. Returns the number that its
    /// hits will carry.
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
        // These optimisations would not pay off, because lines are short and have passed the
        // prefilter.
        let config = Regex::config()
            .auto_prefilter(false)
            .onepass(false)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(MAX_CACHE_BYTES);
        let regex = Regex::builder().configure(config).build_from_hir(&syntax);
        let regex = regex.map_err(|_| {
            let limit = MAX_COMPILED_BYTES >> 20;
            format!("{pattern:?} compiles to more than {limit} MiB; use smaller repeat counts")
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

    /// Returns about how much memory the patterns take.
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

    /// Returns, for each pattern, whether it applies to this file.
    pub(super) fn applies_to(&self, path: &str) -> Vec<bool> {
        let scopes = Vec::from_iter(self.scopes.iter().map(|(_, set)| set.is_match(path)));
        self.each.iter().map(|it| scopes[it.scope]).collect()
    }
}
