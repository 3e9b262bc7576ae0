//! Pods from their descriptions and from kubectl's table, for a bundle that lacks their YAML.

use super::cluster::Cluster;
use super::files::Kind;
use super::pods::{Container, Phase, Pod, Run};
use super::read::{Place, Row, each_line, each_row, keyed};
use super::time;
use crate::layer::Layer;

pub(super) fn read(cluster: &mut Cluster) {
    let mut described = Vec::new();
    for file in cluster.files.of(&[Kind::PodDescription]) {
        if cluster.pod_index(&file.owner).is_none() {
            let mut description = Description {
                pod: Pod::new(&file.owner, &file.node, &Place::new(&file.path, 1)),
                section: String::new(),
                field: String::new(),
            };
            each_line(&file.path, &mut |line, at| description.add(line, at));
            description.pod.settle_readiness();
            described.push(description.pod);
        }
    }
    let (known, bare): (Vec<_>, Vec<_>) = described.into_iter().partition(|it| it.ready.is_some());
    known.into_iter().for_each(|pod| cluster.add_pod(pod));
    for path in ["gpu_operator_pod.status", "gpu_operand_pods.status"] {
        if let Some(path) = cluster.files.filled(path).cloned() {
            each_row(&path, &mut |row| cluster.add_pod(from_row(&row)));
        }
    }
    bare.into_iter().for_each(|pod| cluster.add_pod(pod));
}

struct Description {
    pod: Pod,
    section: String,
    /// The field of a container that deeper lines belong to.
    field: String,
}

impl Description {
    fn add(&mut self, line: &str, at: Place) {
        let (indent, key, value) = keyed(line);
        if indent == 0 && !key.is_empty() {
            key.clone_into(&mut self.section);
        }
        let pod = &mut self.pod;
        match (self.section.as_str(), indent) {
            ("Node", 0) if !value.is_empty() && !value.starts_with('<') => {
                pod.node = value.split('/').next().unwrap_or_default().into();
            }
            ("Start Time", 0) => pod.created = time::parse(value),
            ("Status", 0) if !value.is_empty() => (pod.phase, pod.at) = (value.into(), at),
            ("Message", 0) if !value.is_empty() => pod.message = Some(at.says(value)),
            ("Controlled By", 0) if !value.is_empty() => {
                pod.owner = value.rsplit('/').next().unwrap_or_default().into();
            }
            ("Conditions", 2) => {
                if let Some(status) = key.strip_prefix("Ready ") {
                    pod.ready = Some(status.trim() == "True");
                }
            }
            (section @ ("Init Containers" | "Containers"), 2) => pod.containers.push(Container {
                name: key.into(),
                init: section != "Containers",
                now: Run {
                    at,
                    ..Run::default()
                },
                ..Container::default()
            }),
            ("Init Containers" | "Containers", 4 | 6) => {
                if indent == 4 {
                    key.clone_into(&mut self.field);
                }
                self.add_to_container(key, value, at);
            }
            _ => {}
        }
    }

    fn add_to_container(&mut self, key: &str, value: &str, at: Place) {
        let Some(container) = self.pod.containers.last_mut() else {
            return;
        };
        match self.field.as_str() {
            "Image" if !container.init && self.pod.image.is_empty() => {
                self.pod.image = value.into();
            }
            "Ready" => container.ready = value == "True",
            "Restart Count" => container.restarts = value.parse().unwrap_or_default(),
            "State" => add_to_run(&mut container.now, key, value, at),
            "Last State" => add_to_run(&mut container.last, key, value, at),
            _ => {}
        }
    }
}

fn add_to_run(run: &mut Run, key: &str, value: &str, at: Place) {
    match key {
        "State" | "Last State" => {
            run.at = at;
            run.phase = match value {
                "Waiting" => Phase::Waiting,
                "Running" => Phase::Running,
                "Terminated" => Phase::Terminated,
                _ => Phase::Unknown,
            };
        }
        "Reason" => (run.reason, run.at) = (value.into(), at),
        "Message" => run.message = Some(at.says(value)),
        "Exit Code" => run.exit_code = value.parse().ok(),
        "Started" | "Finished" => run.time = time::parse(value),
        _ => {}
    }
}

/// The row tells of the container that is worst off, without naming it.
fn from_row(row: &Row) -> Pod {
    let mut pod = Pod::new(row.cell("NAME"), row.cell("NODE"), &row.at);
    let (ready, wanted) = row.cell("READY").split_once('/').unwrap_or(("0", "1"));
    let status = row.cell("STATUS");
    let reason = status.trim_start_matches("Init:");
    let ready = ready == wanted && status == "Running";
    pod.ready = Some(ready);
    pod.phase = match status {
        "Completed" => "Succeeded",
        "Evicted" | "ContainerStatusUnknown" | "UnexpectedAdmissionError" => "Failed",
        "Error" if pod.operand.layer == Layer::Operator => "Failed",
        _ => "",
    }
    .into();
    let phase = match reason {
        "Running" => Phase::Running,
        "Error" | "OOMKilled" | "StartError" | "Completed" => Phase::Terminated,
        _ if reason.starts_with("ExitCode:") => Phase::Terminated,
        _ => Phase::Waiting,
    };
    let restarts = row.cell("RESTARTS").split(' ').next().unwrap_or_default();
    pod.containers.push(Container {
        init: status.starts_with("Init:"),
        ready,
        restarts: restarts.parse().unwrap_or_default(),
        now: Run {
            phase,
            reason: reason.into(),
            at: row.at.clone(),
            ..Run::default()
        },
        ..Container::default()
    });
    pod
}
