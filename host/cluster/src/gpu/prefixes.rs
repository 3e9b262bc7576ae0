//! The words that take a command from a container to the place `node` or `driver`.

/// How a command gets from its container onto the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Crossing {
    /// The container has the driver's programs and the node's PIDs.
    FromDriver,
    /// The container has the node's root folder at this path.
    ThroughRoot(String),
    /// The same, for a node that has no shell, such as Talos or Bottlerocket.
    WithoutNodeShell(String),
}

/// What a command asks of the place `driver`.
#[derive(Clone, Copy, Default)]
pub struct DriverAccess {
    /// Leaves the InfiniBand tools visible.
    pub infiniband: bool,
    /// An intrusive command that runs on the node gets an empty /tmp, and so leaves nothing there.
    pub intrusive: bool,
}

/// What [`Crossing::probe`] exits with if the container lacks what it takes to leave it.
pub const UNFIT: i32 = 3;
/// What it exits with if the node cannot run a script.
pub const NO_NODE_SHELL: i32 = 4;

/// Only root owns /proc/version.
const PROBE: &str = r#"[ -O /proc/version ] && command -v nsenter >/dev/null || exit 3; "$@" 2>/dev/null || exit 4"#;
/// Bottlerocket has an `sh` that refuses to run most programs, so finding one proves nothing.
const USE_SHELL: &str = "cat /dev/null && sed q /dev/null";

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

/// Builds a root folder of links in a private /tmp: to the container's programs and libraries, and
/// to everything else of the node. Of two links with one name, the first stays. The node's own
/// programs need the node's libraries, so they run in its mounts. `$0` is the node's root folder.
const BORROW_PROGRAMS: &str = r#"own=/tmp/.own node=/tmp/.own$0
mount -n -t tmpfs tmpfs /tmp && cd /tmp && mkdir -p .own .bin bin etc usr/lib && mount -n --rbind / .own || exit 126
{ ln -s . tmp
ln -s $own/bin/* $own/busybox/sh bin
ln -s $own/sbin $own/lib $own/lib64 $own/busybox "$node"/* .
ln -s $own/usr/bin $own/usr/sbin $own/usr/lib64 "$node"/usr/* usr
ln -s "$node/usr/lib/os-release" $own/usr/lib/* "$node"/usr/lib/* usr/lib
ln -s $own/etc/alternatives $own/etc/ld.so.cache "$node"/etc/* etc; } 2>/dev/null
PATH=/tmp/.bin:$PATH:/usr/local/bin:/usr/libexec/nvidia/tesla/bin
for name in nvidia-smi journalctl; do
printf '#!/bin/sh\nPATH=${PATH#*.bin:} exec nsenter -m/proc/1/ns/mnt -- %s "$@"' $name >.bin/$name
done
chmod +x .bin/*
command -v "$1" >/dev/null || set -- nsenter -m/proc/1/ns/mnt -- "$@"
"#;
/// The mounts are private already, so the tools can be covered up in them.
const COVER_INFINIBAND: &str = r#"for tool in ibnetdiscover ibswitches iblinkinfo mst; do
for dir in bin sbin usr/bin usr/sbin usr/local/bin usr/local/sbin opt/bin; do
[ ! -x $dir/$tool ] || mount -n --bind /dev/null $dir/$tool || exit 126
done
done
"#;
const RUN_IN_NEW_ROOT: &str = r#"exec chroot . "$@""#;
const RUN: &str = r#"exec "$@""#;
const PRIVATE_MOUNTS: [&str; 4] = ["unshare", "--mount", "--propagation", "private"];

impl Crossing {
    /// Returns the words to put before a command that has `on = "node"`.
    pub fn node_prefix(&self) -> Vec<String> {
        match self {
            Self::FromDriver => words(&["nsenter", "--target", "1", "--mount", "--pid", "--"]),
            Self::ThroughRoot(root) => {
                let mounts = format!("-m{root}/proc/1/ns/mnt");
                // `env` keeps busybox from running a program of its own in place of the node's.
                words(&["nsenter", &mounts, "--", "/usr/bin/env"])
            }
            Self::WithoutNodeShell(root) => borrowing_programs(root, ""),
        }
    }

    /// Returns the words to put before a command that has `on = "driver"`.
    pub fn driver_prefix(&self, access: DriverAccess) -> Vec<String> {
        let mut prefix = Vec::new();
        // The script is a single word, which the runner sends only once for a whole batch.
        let mut script = String::new();
        match self {
            Self::FromDriver => {}
            Self::ThroughRoot(_) => {
                prefix = self.node_prefix();
                if access.intrusive {
                    prefix.extend(words(&PRIVATE_MOUNTS));
                    script += EMPTY_TMP;
                }
                script += FIND_DRIVER;
            }
            Self::WithoutNodeShell(root) if access.infiniband => {
                return borrowing_programs(root, "");
            }
            Self::WithoutNodeShell(root) => return borrowing_programs(root, COVER_INFINIBAND),
        }
        if !access.infiniband {
            script += HIDE_INFINIBAND;
        }
        if !script.is_empty() {
            script += RUN;
            prefix.extend(words(&["/bin/sh", "-c", &script, "sh"]));
        }
        prefix
    }

    /// Returns the folder under which the container sees the node's files.
    pub fn node_root(&self) -> String {
        match self {
            Self::FromDriver => "/proc/1/root".to_owned(),
            Self::ThroughRoot(root) | Self::WithoutNodeShell(root) => format!("{root}/proc/1/root"),
        }
    }

    /// Returns the command that tells whether this crossing works, if that can be in doubt.
    pub fn probe(&self) -> Option<Vec<String>> {
        let on_node = words(&["sh", "-c", USE_SHELL]);
        let probe = [
            words(&["sh", "-c", PROBE, "sh"]),
            self.node_prefix(),
            on_node,
        ];
        matches!(self, Self::ThroughRoot(_)).then(|| probe.concat())
    }

    pub fn without_node_shell(self) -> Self {
        match self {
            Self::ThroughRoot(root) => Self::WithoutNodeShell(root),
            other => other,
        }
    }
}

fn borrowing_programs(root: &str, more: &str) -> Vec<String> {
    let script = [BORROW_PROGRAMS, more, RUN_IN_NEW_ROOT].concat();
    [words(&PRIVATE_MOUNTS), words(&["sh", "-c", &script, root])].concat()
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
