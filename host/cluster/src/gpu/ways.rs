//! The ways from the GPU Operator's pods onto a node and to its driver.
//!
//! A plugin's command only names a place, `node` or `driver`. A way that is added to [`WAYS`]
//! therefore serves every plugin, including those that are built already.

/// Pods that lead onto their node, and how to leave their containers.
pub struct Way {
    /// Says when such a container runs, for `gather plugin inspect --places`.
    pub description: &'static str,
    /// Label selectors, of which one must match.
    pub pods: &'static [&'static str],
    /// The first of these containers that runs is used.
    pub containers: &'static [&'static str],
    /// Uses the default container of a pod that has none of `containers`.
    pub or_default_container: bool,
    /// The words that run a program in the node's own mounts.
    to_node: &'static [&'static str],
    /// Whether the driver's programs are in the container. Otherwise they are on the node.
    has_driver: bool,
}

/// What a command asks of the place `driver`.
#[derive(Clone, Copy, Default)]
pub struct DriverAccess {
    /// Leaves the InfiniBand tools visible.
    pub infiniband: bool,
    /// An intrusive command that runs on the node gets an empty /tmp, and so leaves nothing there.
    pub intrusive: bool,
}

/// The ways, in the order in which they are tried.
pub const WAYS: [Way; 2] = [
    Way {
        description: "the driver's container, which runs while the operator manages the driver",
        pods: &[
            "openshift.driver-toolkit",
            "app.kubernetes.io/component in (nvidia-driver, nvidia-vgpu-host-manager)",
            "app in (nvidia-driver-daemonset, nvidia-vgpu-manager-daemonset)",
        ],
        containers: &["nvidia-driver-ctr", "nvidia-vgpu-manager-ctr"],
        or_default_container: true,
        to_node: &["nsenter", "--target", "1", "--mount", "--pid", "--"],
        has_driver: true,
    },
    Way {
        description: "the toolkit's container, or an init container that waits for the driver",
        pods: &[
            "app in (nvidia-container-toolkit-daemonset, nvidia-operator-validator, nvidia-dra-driver-kubelet-plugin)",
        ],
        containers: &["nvidia-container-toolkit-ctr", "driver-validation"],
        or_default_container: false,
        // `env` keeps busybox from running a program of its own in place of the node's.
        to_node: &["nsenter", "-m/host/proc/1/ns/mnt", "--", "/usr/bin/env"],
        has_driver: false,
    },
];

/// The scripts below exit with 126 when they fail, which the host records as a gap.
const EMPTY_TMP: &str = "mount -n -t tmpfs tmpfs /tmp || exit 126\n";

/// Looks on the node's PATH, then in the folder that `hostPaths.driverInstallDir` names, and then
/// where the operator, GKE and Flatcar install drivers.
const FIND_DRIVER: &str = r#"validated=$(sed -n 's/^NVIDIA_DRIVER_ROOT=//p' /run/nvidia/validations/driver-ready 2>/dev/null)
for root in $DRIVER_INSTALL_DIR $validated /run/nvidia/driver /home/kubernetes/bin/nvidia /opt; do
command -v nvidia-smi >/dev/null && break
PATH=$PATH:$root/bin:$root/usr/bin
for dir in $root/lib64 $root/usr/lib64 $root/usr/lib/*64-linux-gnu; do
[ -e $dir/libnvidia-ml.so.1 ] && export LD_PRELOAD=$dir/libnvidia-ml.so.1
done
done
"#;

/// NVIDIA's bug report sweeps the InfiniBand fabric with whatever tools it finds, and it sets its
/// own PATH. So the tools are covered up in a private copy of the mounts. A container without the
/// right to do that tells the command through `INFINIBAND_VISIBLE`.
const HIDE_INFINIBAND: &str = r#"tools=
for tool in ibnetdiscover ibswitches iblinkinfo mst; do
for dir in /sbin /bin /usr/sbin /usr/bin /usr/local/sbin /usr/local/bin /opt/bin $(IFS=:; echo $PATH); do
[ ! -x $dir/$tool ] || tools="$tools $dir/$tool"
done
done
[ -n "$tools" ] || exec "$@"
unshare --mount true 2>/dev/null || { export INFINIBAND_VISIBLE=1; exec "$@"; }
set -- unshare --mount --propagation private sh -c 'for tool in $0; do [ ! -x $tool ] || mount -n --bind /dev/null $tool || exit 126; done; exec "$@"' "$tools" "$@"
"#;

impl Way {
    /// Returns the words to put before a command that has `on = "node"`.
    pub fn node_prefix(&self) -> Vec<String> {
        Vec::from_iter(self.to_node.iter().map(|&word| word.to_owned()))
    }

    /// Returns the words to put before a command that has `on = "driver"`.
    pub fn driver_prefix(&self, access: DriverAccess) -> Vec<String> {
        let mut prefix = Vec::new();
        // The script is a single word, which the runner sends only once for a whole batch.
        let mut script = String::new();
        if !self.has_driver {
            prefix = self.node_prefix();
            if access.intrusive {
                prefix.extend(["unshare", "--mount", "--propagation", "private"].map(String::from));
                script += EMPTY_TMP;
            }
            script += FIND_DRIVER;
        }
        if !access.infiniband {
            script += HIDE_INFINIBAND;
        }
        if !script.is_empty() {
            script += r#"exec "$@""#;
            prefix.extend(["/bin/sh", "-c", &script, "sh"].map(String::from));
        }
        prefix
    }
}
