//! Answers plugins from an earlier bundle instead of a cluster.

mod lists;
mod outline;
pub(crate) mod record;
mod scope;

use std::collections::HashMap;
use std::io::Write;

use gather_bundle::JobKey;
use gather_bundle::stored::{Recorded, Recording};
use gather_cluster::{Failure, Kind};

use crate::context::Context;
use crate::work::job::{Outcome, Task};

/// The request under which a plugin's reading of the clock is recorded.
pub const CLOCK: &str = "read the clock";
const PREFIXED: &str = " --prefix";

pub struct Replay {
    recording: Recording,
    by_request: HashMap<Identity, usize>,
    /// The commands, by their plugins and their names there.
    by_name: HashMap<(String, Identity), usize>,
}

/// Leaves out who asked, so that a new plugin can be tried on what other plugins collected.
/// A command goes by its text, since its name may by now stand for another.
#[derive(Hash, PartialEq, Eq)]
struct Identity {
    request: String,
    pod: Option<String>,
    container: Option<String>,
}

impl Identity {
    fn of(key: &JobKey) -> Self {
        Self {
            request: key.command.as_ref().unwrap_or(&key.request).clone(),
            ..Self::by_name(key)
        }
    }

    fn by_name(key: &JobKey) -> Self {
        Self {
            request: key.request.clone(),
            pod: key.pod.clone(),
            container: key.container.clone(),
        }
    }
}

impl Replay {
    pub fn new(recording: Recording) -> Self {
        // A denial says something of the plugin that asked, and nothing of the cluster.
        let of_cluster = |recorded: &Recorded| Kind::parse(&recorded.job.outcome) != Kind::Denied;
        let jobs = recording.jobs().iter().enumerate();
        let (mut by_request, mut by_name) = (HashMap::new(), HashMap::new());
        for (index, recorded) in jobs.filter(|(_, it)| it.is_usable() && of_cluster(it)) {
            let key = &recorded.job.key;
            by_request.insert(Identity::of(key), index);
            if key.command.is_some() {
                by_name.insert((key.plugin.clone(), Identity::by_name(key)), index);
            }
        }
        Self {
            recording,
            by_request,
            by_name,
        }
    }

    /// The time that this plugin saw then, or else the end of the run.
    pub(crate) fn clock(&self, plugin: &str) -> Option<jiff::Timestamp> {
        let mut jobs = self.recording.jobs().iter().map(|recorded| &recorded.job);
        let read = jobs.rfind(|job| job.key.plugin == plugin && job.key.request == CLOCK);
        let time = read.map_or(&self.recording.manifest().finished, |job| &job.time);
        time.parse().ok()
    }

    pub(crate) fn answer(&self, mut task: Task) {
        let key = task.context.run.bundle.redact_key(task.key.clone());
        let found = self.find(&key).or_else(|| self.find(&task.key));
        // A default plugin's commands keep their meaning from version to version.
        let version = self.other_version(&task.context);
        let found = found.or_else(|| version.and_then(|_| self.find_by_name(&key)));
        let (recorded, copied) = match found {
            Some(recorded) => (recorded, self.recording.copy(recorded, &mut task.sink)),
            None => match self.log_in_other_form(&key) {
                Some(recorded) => (recorded, self.convert_log(recorded, &key, &mut task.sink)),
                None => {
                    let is_new = version.filter(|_| key.command.is_some());
                    let failure = is_new.map_or_else(Failure::unrecorded, |version| {
                        Kind::Absent.because(format!("version {version} did not run this here"))
                    });
                    return task.finish_now(Err(failure).into());
                }
            },
        };
        let result = copied.map_err(Failure::from).and(result_of(recorded));
        task.finish_now(Outcome {
            exit_code: recorded.job.exit_code,
            diagnostics: recorded.job.diagnostics.clone(),
            ..result.into()
        });
    }

    fn find(&self, key: &JobKey) -> Option<&Recorded> {
        let index = self.by_request.get(&Identity::of(key))?;
        Some(&self.recording.jobs()[*index])
    }

    fn find_by_name(&self, key: &JobKey) -> Option<&Recorded> {
        let index = self
            .by_name
            .get(&(key.plugin.clone(), Identity::by_name(key)))?;
        Some(&self.recording.jobs()[*index])
    }

    /// The version of this default plugin that made the bundle, if it is not the present one.
    fn other_version(&self, context: &Context) -> Option<&str> {
        let mut plugins = self.recording.manifest().plugins.iter();
        let then = &plugins.find(|it| it.name == context.name())?.version;
        (context.is_built_in && *then != context.manifest.version).then_some(then)
    }

    /// The same log, with the prefix if it is wanted without, and the other way round.
    fn log_in_other_form(&self, key: &JobKey) -> Option<&Recorded> {
        let request = match key.request.strip_suffix(PREFIXED) {
            Some(plain) => plain.to_owned(),
            None => format!("{}{PREFIXED}", key.request),
        };
        self.find(&JobKey {
            request,
            ..key.clone()
        })
    }

    fn convert_log(
        &self,
        recorded: &Recorded,
        wanted: &JobKey,
        output: &mut dyn Write,
    ) -> std::io::Result<()> {
        let [pod, container] = [&wanted.pod, &wanted.container].map(|n| n.as_deref().unwrap_or(""));
        let prefix = format!("[pod/{pod}/{container}] ");
        let mut log = Vec::new();
        self.recording.copy(recorded, &mut log)?;
        for line in log.split_inclusive(|byte| *byte == b'\n') {
            match line.strip_prefix(prefix.as_bytes()) {
                Some(plain) => output.write_all(plain)?,
                None => output.write_all(&[prefix.as_bytes(), line].concat())?,
            }
        }
        Ok(())
    }
}

fn result_of(Recorded { job, .. }: &Recorded) -> Result<(), Failure> {
    match job.outcome.as_str() {
        "ok" => Ok(()),
        kind => Err(Kind::parse(kind).because(job.message.clone().unwrap_or_default())),
    }
}
