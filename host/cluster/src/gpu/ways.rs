//! The ways from the GPU stack's pods onto a node and to its driver.
//!
//! A plugin's command only names a place, `node` or `driver`. A way that is added to [`WAYS`]
//! therefore serves every plugin, including those that are built already.

use std::cmp::Reverse;
use std::sync::LazyLock;

use gather_kube::LabelSelector;

use super::components::parsed;
use super::prefixes::Crossing;
use crate::debug_pod::Image;
use crate::{ContainerRef, ContainerSummary, PodSummary};

/// Commands count against the container's memory limit, and one OOM kill can end the container. This
/// leaves the 128 MiB that the runner demands for an intrusive command.
const LEAST_MEMORY_LIMIT: u64 = 192 << 20;
/// Where the operator mounts the node's root folder.
pub const USUAL_ROOT: &str = "/host";
pub const DEFAULT_DEBUG_IMAGE: &str = "docker.io/library/busybox:1.37.0@\
    sha256:9db7b59979c38555a39def84a31fb98b5296952f9e3afd4f6f11f05b07adfab0";
/// Only Docker's own maintainers can publish under this name.
const OFFICIAL_BUSYBOX: &str = "docker.io/library/busybox:";

/// Containers that lead onto their node.
pub struct Way {
    /// Says when such a container runs, for `gather plugin inspect --places`.
    pub description: &'static str,
    /// Label selectors, of which one must match. Without any, the pod's spec decides: the container
    /// must be privileged and have the node's root folder.
    pub pods: &'static [&'static str],
    /// The first of these containers that runs is used.
    pub containers: &'static [&'static str],
    /// Whether the driver's programs are in the container. A pod that has none of `containers` is
    /// then entered through its default one.
    pub has_driver: bool,
}

/// The ways, in the order in which they are tried.
pub const WAYS: [Way; 3] = [
    Way {
        description: "the driver's container, which runs while the operator manages the driver",
        pods: &[
            "openshift.driver-toolkit",
            "app.kubernetes.io/component in (nvidia-driver, nvidia-vgpu-host-manager)",
            "app in (nvidia-driver-daemonset, nvidia-vgpu-manager-daemonset)",
        ],
        containers: &["nvidia-driver-ctr", "nvidia-vgpu-manager-ctr"],
        has_driver: true,
    },
    Way {
        description: "the toolkit's container, or an init container that waits for the driver",
        pods: &[
            "app in (nvidia-container-toolkit-daemonset, nvidia-operator-validator, nvidia-dra-driver-kubelet-plugin)",
        ],
        containers: &["nvidia-container-toolkit-ctr", "driver-validation"],
        has_driver: false,
    },
    Way {
        description: "another container of the stack that is privileged and has the node's root",
        pods: &[],
        containers: &[
            "nvidia-mig-manager",
            "nvidia-device-plugin",
            "nvidia-device-plugin-ctr",
            // The DRA driver's.
            "gpus",
            "compute-domains",
            "nvidia-vgpu-device-manager",
            "nvidia-vfio-manager",
            "nvidia-node-status-exporter",
            // These are init containers, which keep running while the driver is broken.
            "vgpu-manager-validation",
            "vfio-pci-validation",
            "k8s-driver-manager",
            "nvidia-driver-installer",
        ],
        has_driver: false,
    },
];

static SELECTORS: LazyLock<[Vec<LabelSelector>; WAYS.len()]> = LazyLock::new(|| {
    WAYS.each_ref()
        .map(|way| way.pods.iter().map(|it| parsed(it)).collect())
});

/// A running container that leads onto its node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entrance {
    pub container: ContainerRef,
    pub has_node_pids: bool,
    pub crossing: Crossing,
}

/// Returns the entrances among one node's pods, best first. A container that would be one comes as
/// the reason why it is not. Labels count only in the `trusted` namespace.
pub fn entrances(pods: &[&PodSummary], trusted: &str) -> Vec<Result<Entrance, String>> {
    let mut found = Vec::new();
    for (rank, way) in WAYS.iter().enumerate() {
        for pod in pods.iter().filter(|pod| is_on_way(pod, rank)) {
            let containers = pod.containers_named(way.containers.iter().copied(), way.has_driver);
            for (position, container) in containers.into_iter().enumerate() {
                let needs_proof = way.pods.is_empty() || pod.namespace != trusted;
                let has_root = way.has_driver || container.node_root.is_some();
                if container.is_completed_init()
                    || needs_proof && !(container.is_privileged && has_root)
                {
                    continue;
                }
                // During an upgrade a node has two driver pods, of which one is terminating.
                let state = (pod.deleted.is_some(), !pod.ready);
                let room = Reverse(container.memory_limit().unwrap_or(u64::MAX));
                let listed = way.containers.iter().position(|it| *it == container.name);
                let order = (rank, state, room, listed, position);
                found.push((order, entrance(way, pod, container)));
            }
        }
    }
    found.sort_by_key(|(order, _)| *order);
    found.into_iter().map(|(_, entrance)| entrance).collect()
}

/// Whether the pod's labels show that its node is one for the driver or the toolkit.
pub fn has_labels_of_a_way(pod: &PodSummary) -> bool {
    SELECTORS.iter().flatten().any(|it| it.matches(&pod.labels))
}

/// Returns the images to try for a debug pod, best first: those that the node has, as far as a
/// tenant cannot have put them there, and then the default one.
pub fn debug_images(pods: &[&PodSummary], on_node: &[&str], trusted: &str) -> Vec<Image> {
    let public = |reference: &str| Image {
        reference: reference.to_owned(),
        pull_secrets: Vec::new(),
    };
    let digest = DEFAULT_DEBUG_IMAGE.trim_start_matches(|it| it != '@');
    let pinned = on_node.iter().find(|name| name.ends_with(digest));
    let busybox = on_node.iter().find(|it| it.starts_with(OFFICIAL_BUSYBOX));

    let has_tools = |container: &&ContainerSummary| {
        let mut names = WAYS[1..].iter().flat_map(|way| way.containers);
        container.has_log && names.any(|name| *name == container.name)
    };
    let of_stack = pods.iter().filter(|pod| pod.namespace == trusted);
    let mut of_stack = of_stack.filter_map(|pod| {
        Some(Image {
            reference: pod.containers.iter().find(has_tools)?.image.clone(),
            pull_secrets: pod.pull_secrets.clone(),
        })
    });
    match pinned {
        Some(name) => vec![public(name)],
        None => (of_stack.next().into_iter())
            .chain(busybox.map(|name| public(name)))
            .chain([public(DEFAULT_DEBUG_IMAGE)])
            .collect(),
    }
}

fn is_on_way(pod: &PodSummary, rank: usize) -> bool {
    let selectors = &SELECTORS[rank];
    selectors.is_empty() || selectors.iter().any(|it| it.matches(&pod.labels))
}

fn entrance(way: &Way, pod: &PodSummary, container: &ContainerSummary) -> Result<Entrance, String> {
    if !container.is_running() {
        return Err(pod.why_not_running(container));
    }
    let is_small = container
        .memory_limit()
        .is_some_and(|it| it < LEAST_MEMORY_LIMIT);
    if is_small && way.pods.is_empty() {
        let (name, pod) = (&container.name, &pod.name);
        return Err(format!(
            "{name} of {pod} has too low a memory limit to run commands"
        ));
    }
    let root = container.node_root.as_deref().unwrap_or(USUAL_ROOT);
    Ok(Entrance {
        container: ContainerRef::new(pod, &container.name),
        has_node_pids: pod.has_node_pids,
        crossing: match way.has_driver {
            true => Crossing::FromDriver,
            false => Crossing::ThroughRoot(root.to_owned()),
        },
    })
}

#[cfg(test)]
mod tests;
