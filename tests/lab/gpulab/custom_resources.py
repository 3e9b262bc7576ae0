"""The custom resources of the GPU Operator and of OpenShift: real names, no schemas."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from . import canaries
from .addresses import NAMESPACE
from .api import Api, Json, wait_for

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Resource(NamedTuple):
    api_version: str
    plural: str
    kind: str
    objects: dict[str, Json]
    namespace: str | None = None

    @property
    def group(self) -> str:
        return self.api_version.partition("/")[0]

    @property
    def name(self) -> str:
        return f"{self.plural}.{self.group}"


def nvidia_driver(version: str, product: str) -> Json:
    selector = {"nvidia.com/gpu.product": product}
    return {
        "spec": {"driverType": "gpu", "version": version, "nodeSelector": selector},
        "status": {"state": "ready"},
    }


CLUSTER_POLICY = {
    "metadata": {"annotations": canaries.annotations()},
    "spec": {
        "driver": {
            "enabled": True,
            "useNvidiaDriverCRD": True,
            "env": [{"name": "NGC_API_KEY", "value": "CANARY-env-value"}],
        },
        "hostPaths": {"rootFS": "/", "driverInstallDir": "/run/nvidia/driver"},
    },
    "status": {"state": "ready", "namespace": NAMESPACE},
}
NVIDIA_DRIVERS = {
    "h100": nvidia_driver("580.82.07", "NVIDIA-H100-80GB-HBM3"),
    "t4": nvidia_driver("535.261.03", "Tesla-T4"),
}
GPU_OPERATOR = [
    Resource(
        "nvidia.com/v1", "clusterpolicies", "ClusterPolicy", {"cluster-policy": CLUSTER_POLICY}
    ),
    Resource("nvidia.com/v1alpha1", "nvidiadrivers", "NVIDIADriver", NVIDIA_DRIVERS),
]
OPENSHIFT = [
    Resource(
        "config.openshift.io/v1",
        "clusterversions",
        "ClusterVersion",
        {"version": {"status": {"desired": {"version": "4.19.3"}}}},
    ),
    Resource(
        "machine.openshift.io/v1beta1",
        "machines",
        "Machine",
        {"gpu-machine-0": {"status": {"phase": "Running"}}},
        "default",
    ),
    Resource(
        "hco.kubevirt.io/v1beta1",
        "hyperconvergeds",
        "HyperConverged",
        {"kubevirt-hyperconverged": {"spec": {}}},
        "default",
    ),
    Resource("kubevirt.io/v1", "kubevirts", "KubeVirt", {"kubevirt": {"spec": {}}}, "default"),
]


def definition(resource: Resource) -> Json:
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": resource.api_version.partition("/")[2],
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": anything},
    }
    return {
        "metadata": {"name": resource.name},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced" if resource.namespace else "Cluster",
            "names": {"plural": resource.plural, "kind": resource.kind},
            "versions": [version],
        },
    }


def install_one(api: Api, resource: Resource) -> None:
    if api.find(f"{DEFINITIONS}/{resource.name}"):
        return
    api.create(DEFINITIONS, definition(resource))
    scope = f"namespaces/{resource.namespace}/" if resource.namespace else ""
    path = f"/apis/{resource.api_version}/{scope}{resource.plural}"
    wait_for(resource.name, lambda: api.get(path))
    for name, body in resource.objects.items():
        metadata = {**body.get("metadata", {}), "name": name}
        identity = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        api.create(path, body | identity)


def install(api: Api, resources: list[Resource]) -> None:
    # Write in parallel, because the server delays each write to a new kind by two seconds.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda resource: install_one(api, resource), resources))
    wait_for("discovery", lambda: {resource.group for resource in resources} <= api.groups())


def remove(api: Api, resources: list[Resource]) -> None:
    paths = [f"{DEFINITIONS}/{resource.name}" for resource in resources]
    for path in paths:
        api.delete(path)
    wait_for("the definitions to go", lambda: not any(map(api.find, paths)))
    wait_for("discovery", lambda: api.groups().isdisjoint(r.group for r in resources))
