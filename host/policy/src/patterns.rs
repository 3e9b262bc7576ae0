//! The two kinds of pattern in a manifest: regular expressions for values, globs for paths.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A regular expression that a value must match in full.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    source: String,
    whole: Regex,
}

impl Pattern {
    pub fn matches(&self, value: &str) -> bool {
        self.whole.is_match(value)
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let compile = |text: &str| {
            let compiled = RegexBuilder::new(text)
                .size_limit(MAX_COMPILED_BYTES)
                .build();
            compiled.map_err(|error| {
                let text = error.to_string();
                let cause = text.lines().last().unwrap_or_default();
                let cause = cause.trim_start_matches("error: ");
                format!("{source:?} is not a regular expression: {cause}")
            })
        };
        // Compile the pattern by itself first, or `a)|(b` would break out of the anchors.
        compile(&source)?;
        let whole = compile(&format!(r"\A(?:{source})\z"))?;
        Ok(Self { source, whole })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.source
    }
}

/// Path patterns in which `*` stays inside one folder and `**` crosses folders.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    sources: Vec<String>,
    set: GlobSet,
    ignoring_case: GlobSet,
}

impl Globs {
    /// A path with `.` or `..` in it never matches, since it may lead anywhere.
    pub fn matches(&self, path: &str) -> bool {
        !path.split('/').any(|part| matches!(part, "." | "..")) && self.set.is_match(path)
    }

    /// Whether a file at `path` could be in the way of one that matches: some file systems
    /// ignore case, and a folder takes the name of a file.
    pub fn overlaps(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders
            .chain([path])
            .any(|part| self.ignoring_case.is_match(part))
    }

    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Returns the patterns of either set that lie wholly inside the other.
    pub(crate) fn common(&self, other: &Self) -> Self {
        let ours = self.sources.iter().filter(|source| other.covers(source));
        let ours = Self::try_from(Vec::from_iter(ours.cloned())).unwrap_or_default();
        let narrower = |source: &&String| self.covers(source) && !ours.covers(source);
        let theirs = other.sources.iter().filter(narrower);
        Self::try_from(Vec::from_iter(ours.sources.iter().chain(theirs).cloned()))
            .unwrap_or_default()
    }

    /// Whether the set matches every path that `pattern` does. It recognizes only equal text, plain
    /// paths and `FOLDER/**`, and returns false for anything else.
    fn covers(&self, pattern: &str) -> bool {
        let is_plain = |text: &str| !text.contains(['*', '?', '[', '{', '\\']);
        let holds = |source: &String| {
            let folder = source.strip_suffix("**").filter(|f| is_plain(f));
            let folder = folder.filter(|f| f.is_empty() || f.ends_with('/'));
            source == pattern || folder.is_some_and(|folder| pattern.starts_with(folder))
        };
        self.sources.iter().any(holds) || (is_plain(pattern) && self.matches(pattern))
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(sources: Vec<String>) -> Result<Self, String> {
        let compile = |ignore_case: bool| {
            let mut set = GlobSetBuilder::new();
            for source in &sources {
                let mut glob = GlobBuilder::new(source);
                set.add(
                    glob.literal_separator(true)
                        .case_insensitive(ignore_case)
                        .build()?,
                );
            }
            set.build()
        };
        Ok(Self {
            set: compile(false).map_err(|error| error.to_string())?,
            ignoring_case: compile(true).map_err(|error| error.to_string())?,
            sources,
        })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.sources
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_the_whole_value() {
        let pattern = Pattern::try_from("[0-9]+|all".to_owned()).unwrap();
        assert!(pattern.matches("12") && pattern.matches("all"));
        for value in ["12 13", "12\n", "install", ""] {
            assert!(!pattern.matches(value), "{value:?}");
        }
        assert!(Pattern::try_from("a)|(b".to_owned()).is_err());
    }

    #[test]
    fn a_star_stays_in_its_folder() {
        let globs = Globs::try_from(vec!["nodes/*/a.log".into(), "/etc/**".into()]).unwrap();
        assert!(globs.matches("nodes/n1/a.log") && globs.matches("/etc/a/b"));
        for path in ["nodes/a/b/a.log", "nodes/../a.log", "/etc/../root/x"] {
            assert!(!globs.matches(path), "{path}");
        }
    }
}
