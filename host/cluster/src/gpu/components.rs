//! Recognizes the DaemonSets and Deployments of a GPU stack, by what their own manifests say.

use gather_kube::{Json, LabelSelector};
use serde_json::Value;

use super::operator;

/// Selectors for pod templates. The static device plugin's DaemonSet has no labels of its own.
const SELECTORS: [&str; 4] = [
    // NVIDIA's static manifests, which eksctl, minikube and AKS's instructions copy.
    "name in (nvidia-device-plugin-ds, nvidia-kubevirt-gpu-dp-ds)",
    // GKE's device plugin and driver installer.
    "k8s-app in (nvidia-gpu-device-plugin, nvidia-driver-installer)",
    // NVIDIA's charts, and GKE's exporter. The plugin's chart also labels GFD and MPS so.
    "app.kubernetes.io/name in (nvidia-device-plugin, gpu-feature-discovery, dcgm-exporter, \
     gke-managed-dcgm-exporter)",
    // Operands that have outlived their operator, or that were installed by hand.
    "app in (nvidia-device-plugin-daemonset, gpu-feature-discovery, nvidia-dcgm-exporter)",
];

/// The ends of image names, for charts that were installed under other names. AMD's plugin is also
/// called `k8s-device-plugin`, so that name alone is not enough.
const IMAGES: [&str; 7] = [
    "/nvidia/k8s-device-plugin",
    "/nvidia-gpu-device-plugin",
    "/cos-nvidia-installer",
    "/gpu-feature-discovery",
    "/dcgm-exporter",
    "/gke-dcgm-exporter",
    "/kubevirt-gpu-device-plugin",
];

const DRA_SELECTOR: &str =
    "app.kubernetes.io/name in (nvidia-dra-driver, nvidia-dra-driver-gpu, dra-driver-nvidia-gpu)";
const DRA_IMAGES: [&str; 2] = ["/k8s-dra-driver-gpu", "/dra-driver-nvidia-gpu"];

/// The operator's own pod, and the operands that lack the labels of its chart.
const OF_OPERATOR: [&str; 2] = [
    operator::POD_SELECTOR,
    "app.kubernetes.io/component in (nvidia-driver, nvidia-vgpu-host-manager, nvidia-dra-validator)",
];
const NFD: &str = "app.kubernetes.io/name=node-feature-discovery";

/// Whether this DaemonSet or Deployment is a part of the stack, wherever it runs.
pub(crate) fn is_component(workload: &Value) -> bool {
    is_known_by(&SELECTORS, &IMAGES, workload) || is_dra_driver(workload)
}

pub(crate) fn is_dra_driver(workload: &Value) -> bool {
    is_known_by(&[DRA_SELECTOR], &DRA_IMAGES, workload)
}

fn is_known_by(selectors: &[&str], images: &[&str], workload: &Value) -> bool {
    let template = workload.at("spec.template");
    let containers = ["spec.initContainers", "spec.containers"].map(|it| template.at(it).items());
    let has_image = |container: &Value| {
        let name = format!("/{}", repository(container["image"].text()));
        images.iter().any(|end| name.ends_with(end))
    };
    matches_any(selectors, template) || containers.into_iter().flatten().any(has_image)
}

/// Whether it is a part of the stack if it runs in the operator's namespace.
pub(crate) fn comes_with_operator(workload: &Value) -> bool {
    is_of_operator(workload) || matches_any(&[NFD], workload.at("spec.template"))
}

/// Whether it is the operator or one of its operands.
pub(crate) fn is_of_operator(workload: &Value) -> bool {
    let template = workload.at("spec.template");
    matches_any(&OF_OPERATOR, template)
        || matches_any(&operator::OPERAND_SELECTORS, template)
        || gather_kube::object::owners(workload)
            .iter()
            .any(operator::is_own_resource)
}

fn matches_any(selectors: &[&str], template: &Value) -> bool {
    selectors
        .iter()
        .any(|text| parsed(text).matches_object(template))
}

pub(super) fn parsed(selector: &str) -> LabelSelector {
    LabelSelector::parse(selector).expect("the host's own selectors are well-formed")
}

/// Returns an image's name without its tag and digest.
fn repository(image: &str) -> &str {
    let name = image.split('@').next().unwrap_or(image);
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    tagged.map_or(name, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn recognizes(labels: Value, image: &str) -> bool {
        let spec = json!({"containers": [{"image": image}]});
        is_component(&json!({"spec": {"template": {"metadata": {"labels": labels}, "spec": spec}}}))
    }

    #[test]
    fn a_component_is_known_by_its_pods_labels_or_by_its_image() {
        for (key, value) in [
            ("name", "nvidia-device-plugin-ds"),
            ("k8s-app", "nvidia-gpu-device-plugin"),
            ("k8s-app", "nvidia-driver-installer"),
            ("app.kubernetes.io/name", "nvidia-device-plugin"),
            ("app.kubernetes.io/name", "gke-managed-dcgm-exporter"),
            ("app.kubernetes.io/name", "dra-driver-nvidia-gpu"),
        ] {
            assert!(recognizes(json!({key: value}), "renamed"), "{value}");
        }
        for image in [
            "mirror.example:5000/oss/nvidia/k8s-device-plugin",
            "nvidia/k8s-device-plugin:v0.17.0@sha256:00",
            "mirror.example/k8s/dcgm-exporter:4.6.0",
        ] {
            assert!(recognizes(json!({}), image), "{image}");
        }
    }

    #[test]
    fn other_vendors_and_other_daemons_are_not() {
        assert!(!recognizes(
            json!({"name": "amdgpu-dp-ds"}),
            "rocm/k8s-device-plugin:1"
        ));
        assert!(!recognizes(
            json!({"k8s-app": "kube-proxy"}),
            "kube-proxy:v1"
        ));
        assert!(!recognizes(
            json!({"app": "nvidia-training"}),
            "nvidia/cuda:13"
        ));
        assert!(!comes_with_operator(&json!({})));
    }
}
