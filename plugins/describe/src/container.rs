//! The containers of a pod or of a pod template.

use gather_kube::Json;
use gather_kube::time::format_rfc1123;
use serde_json::Value;

use crate::page::{Page, or_none};
use crate::sort::sorted_by;
use crate::{environment, go_format};

/// Each group's title, its list in the spec and its list in the status.
const GROUPS: [(&str, &str, &str); 3] = [
    ("Init Containers", "initContainers", "initContainerStatuses"),
    ("Containers", "containers", "containerStatuses"),
    (
        "Ephemeral Containers",
        "ephemeralContainers",
        "ephemeralContainerStatuses",
    ),
];

const PROBES: [(&str, &str); 3] = [
    ("Liveness", "livenessProbe"),
    ("Readiness", "readinessProbe"),
    ("Startup", "startupProbe"),
];

/// The object that a pod spec belongs to. For a template, kubectl indents headings and names one
/// step further, but not the details under them.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    Pod(&'a Value),
    Template,
}

impl<'a> Owner<'a> {
    pub(crate) fn heading_depth(self) -> usize {
        usize::from(self.pod().is_none())
    }

    /// Writes the line that names a container or a volume.
    pub(crate) fn write_name(self, page: &mut Page, item: &Value) {
        let margin = " ".repeat(self.heading_depth());
        page.line(1, &format!("{margin}{}:", item["name"].text()));
    }

    fn pod(self) -> Option<&'a Value> {
        match self {
            Self::Pod(pod) => Some(pod),
            Self::Template => None,
        }
    }
}

pub(crate) fn write_all(page: &mut Page, spec: &Value, owner: Owner<'_>) {
    for (title, spec_key, status_key) in GROUPS {
        let containers = spec[spec_key].items();
        if !containers.is_empty() {
            page.line(owner.heading_depth(), &format!("{title}:"));
        }
        let statuses = owner.pod().map(|pod| pod["status"][status_key].items());
        for container in containers {
            let mut statuses = statuses.into_iter().flatten();
            let status = statuses.rfind(|status| status["name"].text() == container["name"].text());
            owner.write_name(page, container);
            write_one(page, container, status, owner);
        }
    }
}

fn write_one(page: &mut Page, container: &Value, status: Option<&Value>, owner: Owner<'_>) {
    if let Some(status) = status {
        page.field(2, "Container ID", status["containerID"].text());
    }
    page.field(2, "Image", container["image"].text());
    if let Some(status) = status {
        page.field(2, "Image ID", status["imageID"].text());
    }
    write_ports(page, "Port", container, "containerPort");
    write_ports(page, "Host Port", container, "hostPort");
    write_seccomp(page, (2, 3), container);
    write_arguments(page, "Command:", &container["command"]);
    write_arguments(page, "Args:", &container["args"]);
    if let Some(status) = status {
        write_status(page, status);
    }
    write_resources(page, 2, &container["resources"]);
    for (title, key) in PROBES {
        if let Some(settings) = container[key].present() {
            page.field(2, title, &probe(settings));
        }
    }
    environment::write(page, container, owner.pod());
    write_mounts(page, container);
}

fn write_ports(page: &mut Page, title: &str, container: &Value, number_key: &str) {
    let describe = |port: &Value| {
        let address = format!("{}/{}", port[number_key].int(), port["protocol"].text());
        match port["name"].text() {
            "" => address,
            name => format!("{address} ({name})"),
        }
    };
    let ports: Vec<_> = container["ports"].items().iter().map(describe).collect();
    let plural = if ports.len() > 1 { "s" } else { "" };
    page.field(2, &[title, plural].concat(), or_none(&ports.join(", ")));
}

/// `spec` is that of a container or of a pod. `depths` are the indentations of the profile's type
/// and of its file.
pub(crate) fn write_seccomp(page: &mut Page, depths: (usize, usize), spec: &Value) {
    let profile = &spec["securityContext"]["seccompProfile"];
    page.field_unless_empty(depths.0, "SeccompProfile", profile["type"].text());
    if profile["type"] == "Localhost" {
        page.field(
            depths.1,
            "LocalhostProfile",
            profile["localhostProfile"].text(),
        );
    }
}

fn write_arguments(page: &mut Page, heading: &str, arguments: &Value) {
    if arguments.items().is_empty() {
        return;
    }
    page.line(2, heading);
    for line in arguments.texts().join("\n").split('\n') {
        page.line(3, line);
    }
}

fn write_status(page: &mut Page, status: &Value) {
    write_state(page, "State", &status["state"]);
    if status["lastState"]["terminated"].present().is_some() {
        write_state(page, "Last State", &status["lastState"]);
    }
    page.field(
        2,
        "Ready",
        if status["ready"].flag() {
            "True"
        } else {
            "False"
        },
    );
    page.field(
        2,
        "Restart Count",
        &status["restartCount"].int().to_string(),
    );
}

fn write_state(page: &mut Page, title: &str, state: &Value) {
    if let Some(running) = state["running"].present() {
        page.field(2, title, "Running");
        page.field(3, "Started", &format_rfc1123(running["startedAt"].time()));
    } else if let Some(ended) = state["terminated"].present() {
        page.field(2, title, "Terminated");
        page.field_unless_empty(3, "Reason", ended["reason"].text());
        page.field_unless_empty(3, "Message", ended["message"].text());
        page.field(3, "Exit Code", &ended["exitCode"].int().to_string());
        if let signal @ 1.. = ended["signal"].int() {
            page.field(3, "Signal", &signal.to_string());
        }
        page.field(3, "Started", &format_rfc1123(ended["startedAt"].time()));
        page.field(3, "Finished", &format_rfc1123(ended["finishedAt"].time()));
    } else {
        page.field(2, title, "Waiting");
        page.field_unless_empty(3, "Reason", state["waiting"]["reason"].text());
    }
}

pub(crate) fn write_resources(page: &mut Page, depth: usize, resources: &Value) {
    write_amounts(page, depth, "Limits:", &resources["limits"]);
    write_amounts(page, depth, "Requests:", &resources["requests"]);
}

/// The API server returns quantities in canonical form, so they are printed as they are.
pub(crate) fn write_amounts(page: &mut Page, depth: usize, heading: &str, amounts: &Value) {
    let amounts = amounts.pairs();
    if !amounts.is_empty() {
        page.line(depth, heading);
    }
    for (resource, amount) in amounts {
        page.field(depth + 1, resource, amount);
    }
}

fn probe(probe: &Value) -> String {
    format!(
        "{} delay={}s timeout={}s period={}s #success={} #failure={}",
        probe_action(probe),
        probe["initialDelaySeconds"].int(),
        probe["timeoutSeconds"].int(),
        probe["periodSeconds"].int(),
        probe["successThreshold"].int(),
        probe["failureThreshold"].int(),
    )
}

fn probe_action(probe: &Value) -> String {
    let port = |action: &Value| match action["port"].as_str() {
        Some(name) => name.to_owned(),
        None => action["port"].int().to_string(),
    };
    if let Some(exec) = probe["exec"].present() {
        format!("exec {}", go_format::slice(&exec["command"]))
    } else if let Some(get) = probe["httpGet"].present() {
        let [scheme, host, path] = ["scheme", "host", "path"].map(|key| get[key].text());
        format!(
            "http-get {}",
            go_format::url(scheme, host, &port(get), path)
        )
    } else if let Some(tcp) = probe["tcpSocket"].present() {
        format!("tcp-socket {}:{}", tcp["host"].text(), port(tcp))
    } else if let Some(grpc) = probe["grpc"].present() {
        format!("grpc <pod>:{} {}", port(grpc), grpc["service"].text())
    } else {
        "unknown".to_owned()
    }
}

fn write_mounts(page: &mut Page, container: &Value) {
    let mounts = container["volumeMounts"].items();
    page.heading(2, "Mounts", mounts);
    for mount in sorted_by(mounts, &["mountPath"]) {
        let access = if mount["readOnly"].flag() { "ro" } else { "rw" };
        let sub_path = match mount["subPath"].text() {
            "" => String::new(),
            path => format!(",path={}", go_format::quote(path)),
        };
        let (path, volume) = (mount["mountPath"].text(), mount["name"].text());
        page.line(3, &format!("{path} from {volume} ({access}{sub_path})"));
    }

    let devices = container["volumeDevices"].items();
    if !devices.is_empty() {
        // kubectl writes `<none>` above the devices when there are no mounts.
        page.heading(2, "Devices", mounts);
    }
    for device in sorted_by(devices, &["devicePath"]) {
        let (path, volume) = (device["devicePath"].text(), device["name"].text());
        page.line(3, &format!("{path} from {volume}"));
    }
}
