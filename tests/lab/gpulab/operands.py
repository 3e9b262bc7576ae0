"""The DaemonSets of a GPU stack, with the labels, privileges and mounts of real ones."""

from typing import NamedTuple


class Container(NamedTuple):
    name: str
    has_root: bool = False
    """Whether the node's root folder is at /host."""
    privileged: bool = True
    memory_limit: str | None = None


class Operand(NamedTuple):
    labels: dict[str, str]
    init_containers: list[Container]
    containers: list[Container]
    host_pid: bool = False
    shares_pids: bool = False
    has_driver: bool = False


DRIVER = "nvidia-driver-daemonset"
TOOLKIT = "nvidia-container-toolkit-daemonset"
PLUGIN = "nvidia-device-plugin-daemonset"
GFD = "gpu-feature-discovery"
VALIDATOR = "nvidia-operator-validator"
CRASHES_ONCE = "nvidia-dcgm-exporter"

OF_CHART = {"app.kubernetes.io/managed-by": "gpu-operator", "helm.sh/chart": "gpu-operator-v26.7.0"}
DRIVER_MANAGER = Container("k8s-driver-manager", has_root=True)
DRIVER_VALIDATION = Container("driver-validation", has_root=True)
TOOLKIT_VALIDATION = Container("toolkit-validation")

# What the operator runs on every node by default, with a ConfigMap for the device plugin.
DEFAULT = {
    DRIVER: Operand(
        OF_CHART
        | {
            "app": DRIVER,
            "app.kubernetes.io/component": "nvidia-driver",
            "nvidia.com/precompiled": "false",
        },
        [DRIVER_MANAGER],
        [Container("nvidia-driver-ctr")],
        host_pid=True,
        has_driver=True,
    ),
    TOOLKIT: Operand(
        OF_CHART | {"app": TOOLKIT},
        [DRIVER_VALIDATION],
        [Container("nvidia-container-toolkit-ctr", has_root=True)],
        host_pid=True,
    ),
    PLUGIN: Operand(
        OF_CHART | {"app": PLUGIN},
        [TOOLKIT_VALIDATION],
        [Container("nvidia-device-plugin", has_root=True), Container("config-manager")],
        shares_pids=True,
    ),
    GFD: Operand(
        OF_CHART | {"app": GFD, "app.kubernetes.io/part-of": "nvidia-gpu"},
        [TOOLKIT_VALIDATION],
        [Container(GFD)],
    ),
    CRASHES_ONCE: Operand(
        OF_CHART | {"app": CRASHES_ONCE}, [TOOLKIT_VALIDATION], [Container(CRASHES_ONCE)]
    ),
    VALIDATOR: Operand(
        OF_CHART | {"app": VALIDATOR, "app.kubernetes.io/part-of": "gpu-operator"},
        [
            DRIVER_VALIDATION,
            TOOLKIT_VALIDATION,
            Container("cuda-validation"),
            Container("plugin-validation"),
        ],
        [Container(VALIDATOR)],
    ),
}

DRA_PLUGIN = "nvidia-dra-driver-kubelet-plugin"
VFIO_MANAGER = "nvidia-vfio-manager"
VGPU_MANAGER = "nvidia-vgpu-manager-daemonset"
VGPU_DEVICE_MANAGER = "nvidia-vgpu-device-manager"
SANDBOX_PLUGIN = "nvidia-sandbox-device-plugin-daemonset"

# What it runs instead with DRA, or on nodes for virtual machines.
OTHERS = {
    DRA_PLUGIN: Operand(
        {
            "app": DRA_PLUGIN,
            "app.kubernetes.io/component": DRA_PLUGIN,
            "app.kubernetes.io/name": "nvidia-dra-driver",
        },
        [DRIVER_VALIDATION],
        [Container("gpus", has_root=True), Container("compute-domains", has_root=True)],
    ),
    VFIO_MANAGER: Operand(
        OF_CHART | {"name": VFIO_MANAGER},
        [DRIVER_MANAGER],
        [Container(VFIO_MANAGER, has_root=True, memory_limit="200Mi")],
    ),
    VGPU_MANAGER: Operand(
        OF_CHART | {"app": VGPU_MANAGER},
        [DRIVER_MANAGER],
        [Container("nvidia-vgpu-manager-ctr")],
        host_pid=True,
        has_driver=True,
    ),
    VGPU_DEVICE_MANAGER: Operand(
        OF_CHART | {"app": VGPU_DEVICE_MANAGER},
        [Container("vgpu-manager-validation")],
        [Container(VGPU_DEVICE_MANAGER, has_root=True)],
    ),
    SANDBOX_PLUGIN: Operand(
        OF_CHART | {"app": SANDBOX_PLUGIN},
        [Container("vfio-pci-validation"), Container("vgpu-devices-validation")],
        [Container("nvidia-sandbox-device-plugin-ctr")],
    ),
}
ALL = DEFAULT | OTHERS

# NVIDIA's static manifest of the device plugin, which needs no operator.
BARE_PLUGIN = Operand(
    {"name": "nvidia-device-plugin-ds"},
    [],
    [Container("nvidia-device-plugin-ctr", privileged=False)],
)


def stand_in(app: str, name: str) -> tuple[str, str]:
    """The default operand and its running container that have the same rights as this container."""
    operand = ALL[app]
    [container] = [it for it in operand.init_containers + operand.containers if it.name == name]
    if operand.has_driver and container in operand.containers:
        real = DRIVER
    elif container.has_root:
        real = TOOLKIT if operand.host_pid else PLUGIN
    else:
        real = GFD
    return real, DEFAULT[real].containers[0].name
