//! The host's side of `runner.sh`: the arguments it takes and the outcomes it reports.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::{Failure, Kind};

pub const RUNNER_SCRIPT: &str = include_str!("runner.sh");
const FOLDER_PREFIX: &str = "/tmp/gather-";
/// The command line travels in a URL, which proxies limit to 8 KiB. The rest is for the path.
const MAX_QUERY_BYTES: usize = 7700;

/// One argument of a command.
#[derive(Clone, Debug)]
pub enum Word {
    Literal(String),
    /// The command's private folder, followed by this text.
    InTmp(String),
}

/// One command of a batch.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The words before `argv` that take the command out of the container, such as `chroot /host`.
    pub prefix: Vec<String>,
    /// Whether the container's pod has the node's PIDs.
    pub has_node_pids: bool,
    pub argv: Vec<Word>,
    pub timeout: Duration,
    /// A path that must exist for the command to run.
    pub requires: Option<String>,
    /// The folder under which the container finds that path. It is empty for its own files.
    pub root: String,
    /// The file in the private folder that holds the result, in place of stdout.
    pub output: Option<String>,
    pub merge_stderr: bool,
    pub touches_gpu: bool,
    pub intrusive: bool,
}

/// How a command ended, or why the runner did not start it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    /// It exited without writing its output file.
    NoOutput(i32),
    TimedOut,
    /// The path that it requires does not exist.
    Unmet,
    /// An earlier command of the batch survived SIGKILL.
    Stuck,
    /// Another run of gather is using the node's GPUs.
    Occupied,
    /// The container is too close to its memory limit for an intrusive command.
    LowMemory {
        free_mebibytes: i64,
    },
    /// Its private folder could not be created.
    NoFolder,
    /// Its output file could not be read.
    Unread,
}

/// One use of the runner, with a nonce that names its frames and its folder.
pub struct Runner {
    pub(crate) nonce: String,
    /// The process name that serves as the lock between runs, at most 15 bytes long. It holds a
    /// hash of the node's name, because nodes can share a kernel, as they do in kind.
    lock_name: String,
}

impl Runner {
    pub fn new(node: &str) -> Result<Self, Failure> {
        let mut random = [0; 12];
        getrandom::fill(&mut random).map_err(|error| Kind::Failed.because(error.to_string()))?;
        Ok(Self {
            nonce: hex::encode(random),
            lock_name: format!("gather-{}", hex::encode(&Sha256::digest(node)[..4])),
        })
    }

    /// Returns the folder that holds the commands' private folders.
    pub fn folder(&self) -> String {
        format!("{FOLDER_PREFIX}{}", self.nonce)
    }

    /// Returns how many of these steps fit in one exec, which is at least one.
    pub fn capacity(&self, steps: &[Step]) -> usize {
        let fits =
            |count: &usize| in_query(&self.command_line(&steps[..*count])).len() <= MAX_QUERY_BYTES;
        (2..=steps.len()).take_while(fits).last().unwrap_or(1)
    }

    pub(crate) fn command_line(&self, steps: &[Step]) -> Vec<String> {
        let shared = most_repeated(steps).unwrap_or("-");
        let start = [
            "sh",
            "-c",
            &script_for(steps),
            "gather",
            &self.nonce,
            &self.lock_name,
            shared,
        ];
        let steps = steps.iter().flat_map(|step| step.arguments(shared));
        start.map(String::from).into_iter().chain(steps).collect()
    }
}

/// Returns the runner's script without what these steps do not need, so that more fit in a URL.
fn script_for(steps: &[Step]) -> String {
    let checks_memory = steps.iter().any(|step| step.intrusive);
    let paragraphs = RUNNER_SCRIPT.split("\n\n");
    let needed = paragraphs.filter(|text| checks_memory || !text.contains("low_on_memory() {"));
    let lines = needed.flat_map(str::lines).map(str::trim);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    Vec::from_iter(code).join("\n")
}

/// Encodes a command for the query of an exec URL. Proxies limit a URL's length, so this escapes
/// only what RFC 3986 or Go's parser demands.
pub(crate) fn in_query(command: &[String]) -> String {
    #[rustfmt::skip]
    const ESCAPED: &AsciiSet = &CONTROLS
        .add(b'"').add(b'#').add(b'%').add(b'&').add(b'+').add(b';').add(b'<').add(b'>')
        .add(b'[').add(b'\\').add(b']').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');
    let pair = |word: &String| format!("&command={}", utf8_percent_encode(word, ESCAPED));
    String::from_iter(command.iter().map(pair)).replace(' ', "+")
}

/// Returns the prefix word, usually a script, that saves the most bytes by being sent only once.
fn most_repeated(steps: &[Step]) -> Option<&str> {
    let mut savings = BTreeMap::new();
    for word in steps.iter().flat_map(|step| &step.prefix) {
        let saving = savings.entry(word.as_str());
        saving.and_modify(|bytes| *bytes += word.len()).or_insert(0);
    }
    let best = savings.into_iter().max_by_key(|&(_, bytes)| bytes);
    best.filter(|&(_, bytes)| bytes > 100).map(|(word, _)| word)
}

impl Step {
    /// Returns a step that removes a runner's folder. Any other path gives `None`, because the path
    /// comes from a journal that someone could have edited.
    pub fn removal_of(folder: &str, timeout: Duration) -> Option<Self> {
        let nonce = folder.strip_prefix(FOLDER_PREFIX)?;
        let argv = ["rm", "-rf", folder].map(|word| Word::Literal(word.into()));
        (!nonce.is_empty() && hex::decode(nonce).is_ok()).then(|| Self {
            argv: argv.into(),
            timeout,
            ..Self::default()
        })
    }

    /// Returns the command line, with `{tmp}` for the private folder.
    pub fn words(&self) -> Vec<String> {
        let argv = self.argv.iter().map(|word| match word {
            Word::Literal(text) => text.clone(),
            Word::InTmp(rest) => format!("{{tmp}}{rest}"),
        });
        self.prefix.iter().cloned().chain(argv).collect()
    }

    pub fn has_folder(&self) -> bool {
        self.argv.iter().any(|word| matches!(word, Word::InTmp(_)))
    }

    /// Returns the command line for plain exec, or `None` if the step needs the runner.
    pub(crate) fn plain_command_line(&self) -> Option<Vec<String>> {
        let guarded = self.requires.is_some() || self.intrusive || self.touches_gpu;
        (!guarded && !self.has_folder()).then(|| self.words())
    }

    fn arguments(&self, shared: &str) -> Vec<String> {
        let flags = [
            ('-', true),
            ('t', self.has_folder()),
            ('p', !self.prefix.is_empty()),
            ('n', self.has_node_pids),
            ('m', self.merge_stderr),
            ('g', self.touches_gpu),
            ('i', self.intrusive),
        ];
        let mut arguments = vec![
            self.timeout.as_secs_f64().ceil().to_string(),
            flags.iter().filter(|f| f.1).map(|f| f.0).collect(),
            (self.requires.as_ref()).map_or("-".into(), |path| format!("{}{path}", self.root)),
            self.output.clone().unwrap_or("-".into()),
            (self.prefix.len() + self.argv.len()).to_string(),
        ];
        arguments.extend(self.prefix.iter().map(|text| match text == shared {
            true => "*".to_owned(),
            false => format!("={text}"),
        }));
        arguments.extend(self.argv.iter().map(|word| match word {
            Word::Literal(text) => format!("={text}"),
            Word::InTmp(rest) => format!("@{rest}"),
        }));
        arguments
    }
}

impl Ending {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (word, number) = text.split_once(' ').unwrap_or((text, ""));
        Some(match word {
            "exit" => Self::Exited(number.parse().ok()?),
            "no-output" => Self::NoOutput(number.parse().ok()?),
            "timeout" => Self::TimedOut,
            "unmet" => Self::Unmet,
            "occupied" => Self::Occupied,
            "stuck" => Self::Stuck,
            "memory" => Self::LowMemory {
                free_mebibytes: number.parse().ok()?,
            },
            "no-folder" => Self::NoFolder,
            "unread" => Self::Unread,
            _ => return None,
        })
    }
}
