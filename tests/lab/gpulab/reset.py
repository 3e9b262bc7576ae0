"""Remembers a new lab's state, and returns to it."""

import json
import shutil
from contextlib import suppress

from . import cgroups, containers, etcd, leftovers, shared, workloads
from .addresses import NAMESPACE
from .api import CORE, Api, Json, wait_for
from .home import Home


def remember(home: Home, api: Api) -> None:
    pristine = {
        "revision": etcd.revision(),
        "groups": sorted(api.groups()),
        "pods": real_pod_identities(api),
    }
    (home.state / "pristine.json").write_text(json.dumps(pristine))


def reset(home: Home, api: Api) -> None:
    pristine = json.loads((home.state / "pristine.json").read_text())
    shared.reset(home)  # faults go first, so that nothing new gets stuck
    cgroups.thaw_from_inside()
    wait_for("left-over processes to end", kill_leftover_processes)

    identities = real_pod_identities(api)
    spoiled = {name for name in workloads.REAL_PODS if identities[name] != pristine["pods"][name]}
    for file in leftovers.files():
        if file.damaged_pod:
            spoiled.add(file.damaged_pod)
        else:
            file.remove()

    # Recreate changed pods, because the kubelet does not restart a pod under its old UID.
    keys = {f"/registry/pods/{NAMESPACE}/{name}" for name in spoiled}
    etcd.roll_back(pristine["revision"], dropping=keys)
    wait_for("deleted pods to end", lambda: kill_unwanted_containers(spoiled))
    wait_for("discovery", lambda: sorted(api.groups()) == pristine["groups"])
    if spoiled:
        for name in spoiled:
            workloads.create_real_pod(api, name)
        wait_for("the pods", lambda: workloads.settled_real_pods(api))
        remember(home, api)

    shared.reset(home)  # again, for what dying processes recorded
    forget_discovery(home)


def forget_discovery(home: Home) -> None:
    """Empties kubectl's cache, which would hide for hours that a kind has come or gone."""
    shutil.rmtree(home.state / "kubectl-cache", ignore_errors=True)


def real_pod_identities(api: Api) -> dict[str, Json | None]:
    """For each real pod, all that the kubelet acts on, and the containers that now run it."""
    running = containers.running()

    def identity(name: str) -> Json | None:
        if not (pod := api.find(f"{CORE}/pods/{name}")):
            return None
        return {
            "uid": pod["metadata"]["uid"],
            "deleted": pod["metadata"].get("deletionTimestamp"),
            "spec": pod["spec"],
            "containers": [c.id for c in running if c.is_standin and c.pod == name],
        }

    return {name: identity(name) for name in workloads.REAL_PODS}


def kill_leftover_processes() -> bool:
    """Kills the processes that a client left behind. Returns true once there are none."""
    found = leftovers.processes()
    for process in found:
        process.remove()
    return not found


def kill_unwanted_containers(spoiled: set[str]) -> bool:
    """Returns true once none is left. The kubelet would wait out each one's grace period."""
    found = [c for c in containers.running() if not c.is_standin or c.pod in spoiled]
    for container in found:
        with suppress(FileNotFoundError):
            cgroups.kill_members(container.cgroup)
    return not found
