//! The facts that API discovery gives about a kind. A bundle does not record them, so the usual
//! kinds are listed here.

#[derive(Clone)]
pub(crate) struct Kind {
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) name: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    pub(crate) short_names: &'static [&'static str],
}

const NAMESPACED: bool = true;
const GLOBAL: bool = false;

type Row = (&'static str, &'static str, bool, &'static [&'static str]);

/// These kinds are always advertised, so that a user who asks for one is told that the bundle has
/// none. The groups are in the API server's order, which `get all` follows.
const EXPECTED: &[Row] = &[
    ("v1", "ConfigMap", NAMESPACED, &["cm"]),
    ("v1", "Endpoints", NAMESPACED, &["ep"]),
    ("v1", "Event", NAMESPACED, &["ev"]),
    ("v1", "LimitRange", NAMESPACED, &["limits"]),
    ("v1", "Namespace", GLOBAL, &["ns"]),
    ("v1", "Node", GLOBAL, &["no"]),
    ("v1", "PersistentVolumeClaim", NAMESPACED, &["pvc"]),
    ("v1", "PersistentVolume", GLOBAL, &["pv"]),
    ("v1", "Pod", NAMESPACED, &["po"]),
    ("v1", "ReplicationController", NAMESPACED, &["rc"]),
    ("v1", "ResourceQuota", NAMESPACED, &["quota"]),
    ("v1", "Secret", NAMESPACED, &[]),
    ("v1", "ServiceAccount", NAMESPACED, &["sa"]),
    ("v1", "Service", NAMESPACED, &["svc"]),
    ("apps/v1", "ControllerRevision", NAMESPACED, &[]),
    ("apps/v1", "DaemonSet", NAMESPACED, &["ds"]),
    ("apps/v1", "Deployment", NAMESPACED, &["deploy"]),
    ("apps/v1", "ReplicaSet", NAMESPACED, &["rs"]),
    ("apps/v1", "StatefulSet", NAMESPACED, &["sts"]),
    (
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        NAMESPACED,
        &["hpa"],
    ),
    ("batch/v1", "CronJob", NAMESPACED, &["cj"]),
    ("batch/v1", "Job", NAMESPACED, &[]),
    (
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        GLOBAL,
        &["crd", "crds"],
    ),
    ("coordination.k8s.io/v1", "Lease", NAMESPACED, &[]),
    ("node.k8s.io/v1", "RuntimeClass", GLOBAL, &[]),
    ("nvidia.com/v1", "ClusterPolicy", GLOBAL, &[]),
    (
        "nvidia.com/v1alpha1",
        "NVIDIADriver",
        GLOBAL,
        &["nvd", "nvdriver", "nvdrivers"],
    ),
];

/// These kinds are advertised only if the bundle has some, or shows that they were asked for.
const OPTIONAL: &[Row] = &[
    ("nvidia.com/v1alpha1", "GPUCluster", GLOBAL, &["gc"]),
    ("resource.k8s.io/v1", "DeviceClass", GLOBAL, &[]),
    ("resource.k8s.io/v1", "ResourceClaim", NAMESPACED, &[]),
    (
        "resource.k8s.io/v1",
        "ResourceClaimTemplate",
        NAMESPACED,
        &[],
    ),
    ("resource.k8s.io/v1", "ResourceSlice", GLOBAL, &[]),
    (
        "resource.nvidia.com/v1beta1",
        "ComputeDomain",
        NAMESPACED,
        &[],
    ),
    (
        "resource.nvidia.com/v1beta1",
        "ComputeDomainClique",
        NAMESPACED,
        &[],
    ),
    ("nfd.k8s-sigs.io/v1alpha1", "NodeFeature", NAMESPACED, &[]),
    (
        "nfd.k8s-sigs.io/v1alpha1",
        "NodeFeatureGroup",
        NAMESPACED,
        &["nfg"],
    ),
    (
        "nfd.k8s-sigs.io/v1alpha1",
        "NodeFeatureRule",
        GLOBAL,
        &["nfr"],
    ),
];

/// The kinds that `get all` stands for.
const ALL: [&str; 10] = [
    "pods",
    "replicationcontrollers",
    "services",
    "daemonsets.apps",
    "deployments.apps",
    "replicasets.apps",
    "statefulsets.apps",
    "horizontalpodautoscalers.autoscaling",
    "cronjobs.batch",
    "jobs.batch",
];

impl Kind {
    /// Returns `None` unless the names are safe in a URL and in the paths of kubectl's cache.
    pub(crate) fn new(api_version: &str, name: &str, namespaced: bool) -> Option<Self> {
        let (group, version) = split(api_version);
        let is_fit = is_plain(name) && is_plain(version) && (group.is_empty() || is_plain(group));
        is_fit.then(|| Self {
            group: group.to_owned(),
            version: version.to_owned(),
            name: name.to_owned(),
            plural: plural_of(name),
            namespaced,
            short_names: &[],
        })
    }

    /// Returns each listed kind, and whether it is always advertised.
    pub(crate) fn known() -> impl Iterator<Item = (Self, bool)> {
        let rows = EXPECTED.iter().map(|row| (row, true));
        let rows = rows.chain(OPTIONAL.iter().map(|row| (row, false)));
        rows.filter_map(
            |(&(api_version, name, namespaced, short_names), expected)| {
                let kind = Self::new(api_version, name, namespaced)?;
                Some((
                    Self {
                        short_names,
                        ..kind
                    },
                    expected,
                ))
            },
        )
    }

    pub(crate) fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Returns the plural with its group, such as `pods` or `daemonsets.apps`.
    pub(crate) fn resource(&self) -> String {
        match self.group.as_str() {
            "" => self.plural.clone(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub(crate) fn is_in_all(&self) -> bool {
        ALL.contains(&self.resource().as_str())
    }
}

/// Splits an `apiVersion` into its group and version.
pub(crate) fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub(crate) fn is_plain(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-')
}

fn plural_of(kind: &str) -> String {
    let word = kind.to_ascii_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if word == "endpoints" => word,
        _ if ["s", "x", "ch", "sh"].iter().any(|end| word.ends_with(end)) => word + "es",
        _ => word + "s",
    }
}
