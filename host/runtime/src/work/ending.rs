//! Turns the way a command ended into its job's outcome.

use gather_cluster::schedule::skipped_after_survivor;
use gather_cluster::{Ending, Failure, Kind, Step, StepEnd};

use crate::work::job::Outcome;

const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;
/// A shell reports death by signal N as 128 + N.
const KILLED: std::ops::RangeInclusive<i32> = 129..=159;

pub(crate) fn outcome(step: &Step, is_copy: bool, end: StepEnd) -> Outcome {
    let exit_code = match end.ending {
        Ending::Exited(code) | Ending::NoOutput(code) => Some(code),
        _ => None,
    };
    Outcome {
        exit_code,
        diagnostics: end.diagnostics.clone(),
        ..Outcome::from(result(step, is_copy, &end))
    }
}

fn result(step: &Step, is_copy: bool, end: &StepEnd) -> Result<(), Failure> {
    let last_line = end.diagnostics.trim().lines().last();
    let with_stderr = |fault: &str| match last_line {
        Some(line) => format!("{fault} ({line})"),
        None => fault.to_owned(),
    };
    let prefix_failed = step.prefix.first().zip(last_line);
    let prefix_failed =
        prefix_failed.is_some_and(|(program, line)| line.starts_with(&format!("{program}: ")));
    Err(match end.ending {
        Ending::Exited(0) => return Ok(()),
        Ending::Exited(NOT_FOUND) if is_copy => {
            Kind::Failed.because("there is no cat to copy with")
        }
        // A shell would name a missing program, so a silent 127 is a script's own report.
        Ending::Exited(NOT_FOUND) if last_line.is_none() && !step.merge_stderr => {
            Kind::Absent.because("there is nothing to collect")
        }
        Ending::Exited(NOT_FOUND) | Ending::NoOutput(NOT_FOUND) => {
            Kind::Absent.because(with_stderr("the program is not installed"))
        }
        Ending::Exited(code) if KILLED.contains(&code) => {
            Kind::CutShort.because(format!("killed by signal {}", code - 128))
        }
        Ending::Exited(_) | Ending::NoOutput(_) if prefix_failed => {
            Kind::Failed.because(with_stderr("cannot leave the container"))
        }
        Ending::Exited(_) if is_copy && end.diagnostics.contains("No such file") => {
            Kind::Absent.because("there is no such file")
        }
        Ending::Exited(code) if is_copy || step.output.is_some() || code == NOT_EXECUTABLE => {
            Kind::Failed.because(with_stderr(&format!("exited with {code}")))
        }
        // The output of a failing diagnostic tool is the evidence, so this counts as success.
        Ending::Exited(_) => return Ok(()),
        Ending::NoOutput(code) => Kind::Failed.because(with_stderr(&format!(
            "exited with {code} and wrote no file"
        ))),
        Ending::TimedOut => {
            let limit = humantime::format_duration(step.timeout);
            Kind::TimedOut.because(match end.survivors.as_slice() {
                [] => format!("killed after {limit}"),
                alive => format!(
                    "hung for {limit}, and SIGKILL did not end {}",
                    alive.join("; ")
                ),
            })
        }
        Ending::Unmet => {
            let path = step.requires.as_deref().unwrap_or_default();
            Kind::Absent.because(format!("not run, because there is no {path}"))
        }
        Ending::Stuck => skipped_after_survivor("an earlier command"),
        Ending::Occupied => {
            Kind::Skipped.because("not run, because another run of gather is using the node's GPUs")
        }
        Ending::LowMemory { free_mebibytes } => Kind::Skipped.because(format!(
            "not run, because the container is within {free_mebibytes} MiB of its memory limit"
        )),
        Ending::NoFolder => Kind::Failed.because(with_stderr("cannot make a folder in /tmp")),
        Ending::Unread => Kind::Failed.because(with_stderr("cannot read its file")),
    })
}
