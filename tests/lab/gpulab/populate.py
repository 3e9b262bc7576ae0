"""Fills a new cluster with what a GPU Operator installation looks like through the API."""

import copy
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

from . import canaries, custom_resources, events, operands, users, workloads
from .addresses import NAMESPACE, NODE_IP, REAL_NODE, VIRTUAL_KUBELET_PORT, node_name, pod_name
from .api import CORE, Api, Json, wait_for

NODES = "/api/v1/nodes"
NODE_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
GPUS = {"nvidia.com/gpu": "8"}
POD_EVENTS = {
    operands.DRIVER: [events.POD_SCHEDULED, events.POD_PULL_FAILED],
    operands.CRASHES_ONCE: [events.POD_SCHEDULED, events.POD_BACK_OFF],
}


def populate(api: Api, nodes: int, *, openshift: bool, controllers: bool) -> None:
    wait_for("the API server", lambda: api.get("/readyz"))
    api.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
    if controllers:
        # With controllers running, no pod is admitted before its service account exists.
        wait_for("the controllers", lambda: api.find(f"{CORE}/serviceaccounts/default"))
    api.create(f"{CORE}/secrets", canaries.secret())
    api.create(f"{CORE}/configmaps", canaries.licensing_config())
    users.grant_rights(api)
    daemonsets = workloads.create_controllers(api, nodes)
    for daemonset in daemonsets.values():
        events.record(api, daemonset, events.DAEMONSET_CREATED_POD)

    dress_real_node(api)
    for name in workloads.REAL_PODS:
        workloads.create_real_pod(api, name)
    extra = custom_resources.OPENSHIFT if openshift else []
    custom_resources.install(api, custom_resources.GPU_OPERATOR + extra)
    real_pods = wait_for("the pods", lambda: workloads.settled_real_pods(api))
    real_node = wait_for("the node to be ready", lambda: ready_real_node(api))
    # The kubelet makes its lease only if the node exists at its first try; the next is hours away.
    if not api.find(f"{NODE_LEASES}/{REAL_NODE}"):
        add_lease(api, REAL_NODE)
    events.record(api, real_node, events.DRIVER_UPGRADED)

    def add(number: int) -> None:
        add_virtual_node(api, number, real_node)
        for app, daemonset in daemonsets.items():
            add_virtual_pod(api, number, daemonset, real_pods[pod_name(app, 0)])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(1, nodes)))


def node_labels(name: str) -> dict[str, str]:
    return {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "feature.node.kubernetes.io/pci-10de.present": "true",
        "nvidia.com/gpu.present": "true",
        "nvidia.com/gpu.count": "8",
        "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3",
        "nvidia.com/cuda.driver-version.full": "580.82.07",
        "nvidia.com/gpu-driver-upgrade-state": "upgrade-done",
    }


def dress_real_node(api: Api) -> None:
    # No controller runs to lift the not-ready taint that every new node gets.
    change = {"metadata": {"labels": node_labels(REAL_NODE)}, "spec": {"taints": None}}
    wait_for("the node", lambda: api.patch(f"{NODES}/{REAL_NODE}", change))
    api.patch(f"{NODES}/{REAL_NODE}/status", {"status": {"capacity": GPUS, "allocatable": GPUS}})


def ready_real_node(api: Api) -> Json | None:
    node = api.get(f"{NODES}/{REAL_NODE}")
    conditions = {c["type"]: c["status"] for c in node["status"]["conditions"]}
    return node if conditions["Ready"] == "True" else None


def add_virtual_node(api: Api, number: int, real_node: Json) -> None:
    name, status = node_name(number), copy.deepcopy(real_node["status"])
    status["daemonEndpoints"]["kubeletEndpoint"]["Port"] = VIRTUAL_KUBELET_PORT
    status["addresses"] = [
        {"type": "InternalIP", "address": NODE_IP},
        {"type": "Hostname", "address": name},
    ]
    api.create(NODES, {"metadata": {"name": name, "labels": node_labels(name)}, "status": status})
    node = api.patch(f"{NODES}/{name}", {"spec": {"taints": None}})
    add_lease(api, name)
    events.record(api, node, events.NODE_REGISTERED)
    events.record(api, node, events.DRIVER_UPGRADED)


def add_lease(api: Api, name: str) -> None:
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    lease = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now}
    api.create(NODE_LEASES, {"metadata": {"name": name}, "spec": lease})


def add_virtual_pod(api: Api, number: int, daemonset: Json, real_pod: Json) -> None:
    app = daemonset["metadata"]["name"]
    name, template = pod_name(app, number), workloads.operand_template(app)
    api.create(f"{CORE}/pods", workloads.pod(name, node_name(number), template, daemonset))
    pod = api.patch(f"{CORE}/pods/{name}/status", {"status": real_pod["status"]})
    for event in POD_EVENTS.get(app, []):
        events.record(api, pod, event)
