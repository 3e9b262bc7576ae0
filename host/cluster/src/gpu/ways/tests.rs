//! The choice of a way on each shape of node.

use serde_json::{Value, json};

use super::*;

const TRUSTED: &str = "gpu-operator";

/// `traits` has the words `root=PATH`, `limit=SIZE`, `unprivileged`, `ended`, `waiting` and
/// `elsewhere`.
fn pod(app: &str, container: &str, traits: &str) -> PodSummary {
    let has = |word| traits.split(' ').any(|it| it == word);
    let value = |key| traits.split(' ').find_map(|it| it.strip_prefix(key));
    let mounts = value("root=").map(|path| json!({"name": "root", "mountPath": path}));
    let limits = Value::from_iter(value("limit=").map(|size| ("memory", size)));
    let spec = json!({
        "name": container,
        "image": format!("{app}:1"),
        "securityContext": {"privileged": !has("unprivileged")},
        "volumeMounts": Vec::from_iter(mounts),
        "resources": {"limits": limits},
    });
    let (group, statuses, state) = match (has("ended"), has("waiting")) {
        (true, _) => (
            "initContainers",
            "initContainerStatuses",
            json!({"terminated": {"reason": "Completed"}}),
        ),
        (_, true) => (
            "containers",
            "containerStatuses",
            json!({"waiting": {"reason": "ErrImagePull"}}),
        ),
        _ => ("containers", "containerStatuses", json!({"running": {}})),
    };
    let namespace = if has("elsewhere") { "tenant" } else { TRUSTED };
    PodSummary::from(json!({
        "metadata": {"name": app, "namespace": namespace, "labels": {"app": app}},
        "spec": {group: [spec], "volumes": [{"name": "root", "hostPath": {"path": "/"}}]},
        "status": {statuses: [{"name": container, "state": state}]},
    }))
}

fn plugin(traits: &str) -> PodSummary {
    pod("plugin", "nvidia-device-plugin", traits)
}

fn choice(pods: &[PodSummary]) -> Option<(String, Crossing)> {
    let found = entrances(&Vec::from_iter(pods), TRUSTED).into_iter();
    found
        .flatten()
        .map(|it| (it.container.container, it.crossing))
        .next()
}

fn through(container: &str, root: &str) -> Option<(String, Crossing)> {
    Some((container.into(), Crossing::ThroughRoot(root.into())))
}

#[test]
fn the_driver_comes_first_and_then_the_toolkit() {
    let driver = |traits| pod("nvidia-driver-daemonset", "nvidia-driver-ctr", traits);
    let toolkit = pod(
        "nvidia-container-toolkit-daemonset",
        "nvidia-container-toolkit-ctr",
        "root=/host",
    );
    let node = |driver| [plugin("root=/host"), toolkit.clone(), driver];
    let from_driver = Some(("nvidia-driver-ctr".into(), Crossing::FromDriver));
    assert_eq!(choice(&node(driver(""))), from_driver);
    assert_eq!(
        choice(&node(driver("waiting"))),
        through("nvidia-container-toolkit-ctr", "/host")
    );
}

#[test]
fn a_preinstalled_driver_is_reached_through_the_device_plugin() {
    let validator = pod(
        "nvidia-operator-validator",
        "driver-validation",
        "root=/host ended",
    );
    assert_eq!(
        choice(&[validator, plugin("root=/host")]),
        through("nvidia-device-plugin", "/host")
    );
}

#[test]
fn a_bare_plugin_needs_both_privilege_and_the_root() {
    assert_eq!(choice(&[plugin("")]), None);
    assert_eq!(choice(&[plugin("root=/host unprivileged")]), None);
    let of_chart = pod(
        "chart",
        "nvidia-device-plugin-ctr",
        "root=/driver-root/ elsewhere",
    );
    assert_eq!(
        choice(&[of_chart]),
        through("nvidia-device-plugin-ctr", "/driver-root")
    );
}

#[test]
fn dra_vgpu_and_passthrough_nodes_each_have_a_way() {
    for container in ["gpus", "nvidia-vgpu-device-manager", "nvidia-vfio-manager"] {
        let found = choice(&[pod("operand", container, "root=/host limit=200Mi")]);
        assert_eq!(found, through(container, "/host"));
    }
    let manager = pod(
        "nvidia-vgpu-manager-daemonset",
        "nvidia-vgpu-manager-ctr",
        "",
    );
    assert_eq!(choice(&[manager]).unwrap().1, Crossing::FromDriver);
}

#[test]
fn the_most_memory_wins_and_too_little_is_no_way() {
    let small = pod("mig", "nvidia-mig-manager", "root=/host limit=200Mi");
    assert_eq!(
        choice(&[small, plugin("root=/host")]),
        through("nvidia-device-plugin", "/host")
    );
    let found = entrances(&[&plugin("root=/host limit=128Mi")], TRUSTED);
    assert!(matches!(&found[..], [Err(why)] if why.contains("memory limit")));
}

#[test]
fn a_tenants_labels_make_no_way() {
    let traits = "unprivileged elsewhere";
    assert_eq!(
        choice(&[pod("nvidia-driver-daemonset", "nvidia-driver-ctr", traits)]),
        None
    );
}

#[test]
fn a_debug_image_is_one_that_the_node_has_and_no_tenant_chose() {
    let images = |pod: PodSummary, on_node: &[&str]| {
        let found = debug_images(&[&pod], on_node, TRUSTED).into_iter();
        Vec::from_iter(found.map(|it| it.reference))
    };
    let (official, forged) = (
        "docker.io/library/busybox:1.36",
        "evil.example/library/busybox:1",
    );
    assert_eq!(
        images(plugin("unprivileged"), &[forged, official]),
        ["plugin:1", official, DEFAULT_DEBUG_IMAGE]
    );
    assert_eq!(
        images(plugin("elsewhere"), &[forged]),
        [DEFAULT_DEBUG_IMAGE]
    );
    assert_eq!(images(plugin("waiting"), &[]), [DEFAULT_DEBUG_IMAGE]);
    let mirrored = DEFAULT_DEBUG_IMAGE.replace("docker.io", "mirror.example");
    assert_eq!(images(plugin(""), &[&mirrored]), [mirrored.as_str()]);
}
