"""Other shapes than a default operator's, for one node or the whole cluster."""

from . import LabError, custom_resources, events, operands, populate, workloads
from .addresses import REAL_NODE, pod_name
from .api import APPS, CORE, Api, Json, wait_for
from .operands import Container, Operand

CLUSTER = "cluster"
SYSTEM = "kube-system"
# The operands that a node of each shape runs.
OF_NODE = {
    "preinstalled": [operands.PLUGIN, operands.GFD, operands.CRASHES_ONCE, operands.VALIDATOR],
    "dra": [operands.DRA_PLUGIN],
    "vgpu": [operands.VGPU_MANAGER, operands.VGPU_DEVICE_MANAGER, operands.SANDBOX_PLUGIN],
    "passthrough": [operands.VFIO_MANAGER, operands.SANDBOX_PLUGIN],
}
OF_CLUSTER = ("bare-plugin", "no-stack")
# A daemon that has nothing to do with GPUs.
BYSTANDER = Operand({"k8s-app": "bystander"}, [], [Container("bystander", privileged=False)])


def change(api: Api, subject: str, shape: str) -> None:
    if subject == CLUSTER and shape in OF_CLUSTER:
        remove_operator(api)
        if shape == "bare-plugin":
            add_bare_plugin(api)
    elif shape in OF_NODE and api.find(f"{populate.NODES}/{subject}"):
        change_node(api, int(subject.removeprefix("gpu-")), OF_NODE[shape])
    else:
        raise LabError(f"{subject} cannot have the shape {shape}")


def change_node(api: Api, number: int, apps: list[str]) -> None:
    added = [app for app in apps if app in operands.OTHERS]
    if number == 0 and added:
        raise LabError(f"the pods of {REAL_NODE} serve the other nodes, and can only be taken away")
    for app in operands.DEFAULT.keys() - apps:
        api.delete(f"{CORE}/pods/{pod_name(app, number)}")
    for app in added:
        body = workloads.controller(app, workloads.operand_template(app))
        daemonset = api.find(f"{APPS}/daemonsets/{app}") or api.create(f"{APPS}/daemonsets", body)
        populate.add_virtual_pod(api, number, daemonset, {"status": healthy(operands.ALL[app])})


def healthy(operand: Operand) -> Json:
    def status(container: Container, state: Json) -> Json:
        fixed = {"image": "lab.invalid/operand:v1", "imageID": "", "ready": True, "restartCount": 0}
        return {"name": container.name, "state": state, **fixed}

    completed = {"terminated": {"exitCode": 0, "reason": "Completed"}}
    return {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}],
        "initContainerStatuses": [status(it, completed) for it in operand.init_containers],
        "containerStatuses": [status(it, {"running": {}}) for it in operand.containers],
    }


def remove_operator(api: Api) -> None:
    """Leaves only the real node, with no label but its instance type to show its GPUs."""
    for collection in (f"{CORE}/pods", f"{APPS}/daemonsets", f"{APPS}/deployments"):
        api.delete(collection)
    custom_resources.remove(api, custom_resources.GPU_OPERATOR)
    for node in api.get(populate.NODES)["items"]:
        if node["metadata"]["name"] != REAL_NODE:
            api.delete(f"{populate.NODES}/{node['metadata']['name']}")
    of_stack = [key for key in populate.node_labels(REAL_NODE) if not key.startswith("kubernetes")]
    labels = dict.fromkeys(of_stack) | {"node.kubernetes.io/instance-type": "p5.48xlarge"}
    api.patch(f"{populate.NODES}/{REAL_NODE}", {"metadata": {"labels": labels}})


def add_bare_plugin(api: Api) -> None:
    core = f"/api/v1/namespaces/{SYSTEM}"
    settings = {"plugin-settings": "version: v1", "aws-auth": "CANARY-role"}
    for name, text in settings.items():
        api.create(f"{core}/configmaps", {"metadata": {"name": name}, "data": {"text": text}})
    for app, operand in [(operands.PLUGIN, operands.BARE_PLUGIN), ("bystander", BYSTANDER)]:
        template = workloads.template_of(operand)
        template["spec"].pop("nodeSelector")
        used = "aws-auth" if operand == BYSTANDER else "plugin-settings"
        template["spec"]["volumes"].append({"name": "settings", "configMap": {"name": used}})
        body = workloads.controller(app, template)
        # The static manifest labels only the pods.
        body["metadata"] = {"name": app}
        daemonset = api.create(f"/apis/apps/v1/namespaces/{SYSTEM}/daemonsets", body)
        events.record(api, daemonset, events.DAEMONSET_CREATED_POD)
        api.create(f"{core}/pods", workloads.pod(pod_name(app, 0), REAL_NODE, template, daemonset))
    wait_for("the pods", lambda: all(map(workloads.is_ready, api.get(f"{core}/pods")["items"])))
