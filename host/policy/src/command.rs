//! A declared command, and how parameters become its arguments.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Denial, Name, Pattern, Place, Placed};

/// Stands for the command's private folder, alone or followed by `/` and a path.
pub const TMP: &str = "{tmp}";
const MAX_PARAMETER_BYTES: usize = 4096;
/// Prints the start of each file under a heading. Its arguments are a line count and patterns.
/// With an empty IFS the shell expands a pattern's wildcards and nothing else. Finding no file
/// exits with 127, which the host records as absent and not as a gap.
const READ_FILES: &str = r#"lines=$1 status=127 IFS=
shift
for pattern; do for file in $pattern; do [ -f "$file" ] && head -v -n $lines "$file" && echo && status=0; done; done
exit $status"#;

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Command {
    pub name: Name,
    pub on: Option<Place>,
    pub route: Option<Name>,
    #[serde(default)]
    pub argv: Vec<String>,
    /// Patterns of files to read, in place of `argv`.
    #[serde(default)]
    pub files: Vec<String>,
    /// The most lines that are read of each of `files`.
    pub max_lines: Option<NonZeroU32>,
    #[serde(default)]
    pub parameters: BTreeMap<Name, Pattern>,
    #[serde(default = "default_timeout", with = "duration_text")]
    pub timeout: Duration,
    /// A path that must exist in the place, or in the route's container, or the command is not run.
    pub requires: Option<String>,
    /// The name of a file in `{tmp}` that is saved instead of what the command prints.
    pub output: Option<String>,
    #[serde(default)]
    pub merge_stderr: bool,
    #[serde(default)]
    pub touches_gpu: bool,
    #[serde(default)]
    pub intrusive: bool,
    /// Leaves the InfiniBand tools visible, which the place `driver` otherwise hides.
    #[serde(default)]
    pub infiniband: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Literal(String),
    /// The private folder, followed by this text.
    InTmp(String),
}

impl Command {
    /// Returns the command line, with the given value in place of each parameter.
    pub fn arguments(&self, given: &[(String, String)]) -> Result<Vec<Argument>, Denial> {
        let mut values = BTreeMap::new();
        for (name, value) in given {
            self.check_parameter(name, value)?;
            if values.insert(name.as_str(), value).is_some() {
                return Err(self.denial(name, "is given twice"));
            }
        }
        if let Some(lines) = self.max_lines {
            let start = ["sh", "-c", READ_FILES, "sh", &lines.to_string()].map(String::from);
            let words = start.into_iter().chain(self.files.iter().cloned());
            return Ok(words.map(Argument::Literal).collect());
        }
        let fill = |word: &String| {
            if let Some(rest) = after_tmp(word) {
                return Ok(Argument::InTmp(rest.to_owned()));
            }
            let text = match self.parameter_in(word) {
                Some(name) => *values
                    .get(name)
                    .ok_or_else(|| self.denial(name, "is missing"))?,
                None => word,
            };
            Ok(Argument::Literal(text.clone()))
        };
        self.argv.iter().map(fill).collect()
    }

    /// Returns the name of the declared parameter that `word` stands for.
    pub(crate) fn parameter_in<'a>(&self, word: &'a str) -> Option<&'a str> {
        placeholder(word).filter(|name| self.parameters.contains_key(*name))
    }

    fn check_parameter(&self, name: &str, value: &str) -> Result<(), Denial> {
        let Some(pattern) = self.parameters.get(name) else {
            return Err(self.denial(name, "is not declared"));
        };
        if value.starts_with('-') {
            return Err(self.denial(name, "starts with `-`"));
        }
        if value.len() > MAX_PARAMETER_BYTES || value.contains('\0') || !pattern.matches(value) {
            return Err(self.denial(name, &format!("does not match {}", pattern.as_str())));
        }
        Ok(())
    }

    fn denial(&self, parameter: &str, fault: &str) -> Denial {
        Denial(format!(
            "the parameter {parameter:?} of the command {} {fault}",
            self.name
        ))
    }
}

impl Placed for Command {
    fn on(&self) -> Option<Place> {
        self.on
    }

    fn route(&self) -> Option<&Name> {
        self.route.as_ref()
    }
}

pub(crate) fn placeholder(word: &str) -> Option<&str> {
    let name = word.strip_prefix('{')?.strip_suffix('}')?;
    crate::is_namespace_name(name).then_some(name)
}

pub(crate) fn after_tmp(word: &str) -> Option<&str> {
    word.strip_prefix(TMP)
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn default_timeout() -> Duration {
    Duration::from_secs(30)
}

pub(crate) mod duration_text {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(crate) fn serialize<S: Serializer>(value: &Duration, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&humantime::format_duration(*value))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        let text = String::deserialize(input)?;
        humantime::parse_duration(&text)
            .ok()
            .filter(|duration| (1..=3600).contains(&duration.as_secs()))
            .ok_or_else(|| Error::custom(format!("{text:?} is not a time from \"1s\" to \"1h\"")))
    }
}
