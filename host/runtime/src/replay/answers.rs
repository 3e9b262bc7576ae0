//! Finds the recorded answer to a request for a log, a table or a command's output.

use std::collections::HashMap;
use std::io::Write;

use gather_bundle::{HOST, JobKey, JobOutcome, LogQuery, Recorded, Recording, Request};
use gather_cluster::{ContainerRef, Failure, Kind, debug_pod};

/// How a replayed job ends.
pub(crate) struct Answer {
    pub(crate) result: Result<(), Failure>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) diagnostics: String,
}

pub struct Replay {
    pub(super) recording: Recording,
    by_request: HashMap<Identity, usize>,
    /// The commands again, keyed by their plugin and their name in its manifest.
    by_name: HashMap<(String, Identity), usize>,
    /// What the host did on its own account, by node.
    of_host: HashMap<String, Vec<usize>>,
}

/// The key by which a job is looked up. It leaves out the plugin, so that a new plugin can be tried
/// on what others collected. A command is identified by its text, because its name may now stand
/// for another command.
#[derive(Hash, PartialEq, Eq)]
struct Identity {
    request: String,
    pod: Option<String>,
    container: Option<String>,
}

impl Identity {
    fn of(key: &JobKey) -> Self {
        Self {
            request: key
                .command
                .clone()
                .unwrap_or_else(|| key.request.to_string()),
            ..Self::by_name(key)
        }
    }

    fn by_name(key: &JobKey) -> Self {
        Self {
            request: key.request.to_string(),
            pod: key
                .pod
                .as_deref()
                .map(|it| debug_pod::lasting_name(it).to_owned()),
            container: key.container.clone(),
        }
    }
}

impl Replay {
    pub fn new(recording: Recording) -> Self {
        // A denial is about the plugin that asked, and says nothing about the cluster.
        let of_cluster = |recorded: &Recorded| recorded.job.outcome != JobOutcome::Denied;
        let jobs = recording.jobs().iter().enumerate();
        let (mut by_request, mut by_name) = (HashMap::new(), HashMap::new());
        for (index, recorded) in jobs.filter(|(_, it)| it.is_usable() && of_cluster(it)) {
            let key = &recorded.job.key;
            by_request.insert(Identity::of(key), index);
            if key.command.is_some() {
                by_name.insert((key.plugin.clone(), Identity::by_name(key)), index);
            }
        }
        let mut of_host = HashMap::<_, Vec<_>>::new();
        for (index, Recorded { job, .. }) in recording.jobs().iter().enumerate() {
            if let Some(node) = job.node.as_ref().filter(|_| job.key.plugin == HOST) {
                of_host.entry(node.clone()).or_default().push(index);
            }
        }
        Self {
            of_host,
            recording,
            by_request,
            by_name,
        }
    }

    pub(crate) fn exit_code_of_host(&self, key: &JobKey, node: &str) -> Result<i32, Failure> {
        let is_same = |it: &&Recorded| Identity::by_name(&it.job.key) == Identity::by_name(key);
        let recorded = self.jobs_of_host(node).find(is_same);
        let recorded = recorded.ok_or_else(Failure::unrecorded)?;
        result_of(recorded)?;
        recorded.job.exit_code.ok_or_else(Failure::unrecorded)
    }

    /// Returns the last debug pod that ran on the node, with the request that created it.
    pub(crate) fn debug_pod_on(&self, node: &str) -> Option<(Request, ContainerRef)> {
        let mut jobs = self.jobs_of_host(node).map(|recorded| &recorded.job);
        jobs.find_map(|job| match &job.key.request {
            Request::CreatePod {
                namespace, name, ..
            } if job.outcome == JobOutcome::Ok => {
                let place = ContainerRef {
                    pod: name.clone(),
                    ..debug_pod::planned(namespace, node, "")
                };
                Some((job.key.request.clone(), place))
            }
            _ => None,
        })
    }

    /// Returns the newest first.
    fn jobs_of_host(&self, node: &str) -> impl Iterator<Item = &Recorded> {
        let indices = self.of_host.get(node).into_iter().flatten().rev();
        indices.map(|&index| &self.recording.jobs()[index])
    }

    /// Returns the time that this plugin read in the recorded run, or else the end of that run.
    pub(crate) fn clock(&self, plugin: &str) -> Option<jiff::Timestamp> {
        let mut jobs = self.recording.jobs().iter().map(|recorded| &recorded.job);
        let read =
            jobs.rfind(|job| job.key.plugin == plugin && job.key.request == Request::ReadClock);
        let time = read.map_or(&self.recording.manifest().finished, |job| &job.time);
        time.parse().ok()
    }

    /// Writes the recorded bytes to `output`. The job is looked up by its `key` as redaction would
    /// store it, then as it is. `default_version` is set for a default plugin only.
    pub(crate) fn answer(
        &self,
        key: &JobKey,
        unredacted: &JobKey,
        default_version: Option<&str>,
        output: &mut dyn Write,
    ) -> Answer {
        let found = self.find(key).or_else(|| self.find(unredacted));
        // A default plugin's commands keep their meaning from version to version.
        let version = default_version.and_then(|now| self.other_version(&key.plugin, now));
        let found = found.or_else(|| version.and_then(|_| self.find_by_name(key)));
        let (recorded, copied) = match found {
            Some(recorded) => (recorded, self.recording.copy(recorded, output)),
            None => match self.log_in_other_form(key) {
                Some(recorded) => (recorded, self.convert_log(recorded, key, output)),
                None => {
                    let is_new = version.filter(|_| key.command.is_some());
                    let failure = is_new.map_or_else(Failure::unrecorded, |version| {
                        Kind::Absent.because(format!("version {version} did not run this here"))
                    });
                    return Answer {
                        result: Err(failure),
                        exit_code: None,
                        diagnostics: String::new(),
                    };
                }
            },
        };
        let result = copied.map_err(Failure::from).and(result_of(recorded));
        Answer {
            exit_code: recorded.job.exit_code,
            diagnostics: recorded.job.diagnostics.clone(),
            result,
        }
    }

    pub(super) fn find(&self, key: &JobKey) -> Option<&Recorded> {
        let index = self.by_request.get(&Identity::of(key))?;
        Some(&self.recording.jobs()[*index])
    }

    fn find_by_name(&self, key: &JobKey) -> Option<&Recorded> {
        let index = self
            .by_name
            .get(&(key.plugin.clone(), Identity::by_name(key)))?;
        Some(&self.recording.jobs()[*index])
    }

    /// Returns the version of this plugin that made the bundle, if it differs from `now`.
    fn other_version(&self, plugin: &str, now: &str) -> Option<&str> {
        let mut plugins = self.recording.manifest().plugins.iter();
        let then = &plugins.find(|it| it.name == plugin)?.version;
        (then != now).then_some(then)
    }

    /// Finds the same log with line prefixes if it is wanted without, or the other way round.
    fn log_in_other_form(&self, key: &JobKey) -> Option<&Recorded> {
        let Request::Logs(log) = &key.request else {
            return None;
        };
        let request = Request::Logs(LogQuery {
            prefixed: !log.prefixed,
            ..log.clone()
        });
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

pub(super) fn result_of(Recorded { job, .. }: &Recorded) -> Result<(), Failure> {
    match &job.outcome {
        JobOutcome::Ok => Ok(()),
        failure => {
            Err(Kind::parse(failure.as_str()).because(job.message.clone().unwrap_or_default()))
        }
    }
}
