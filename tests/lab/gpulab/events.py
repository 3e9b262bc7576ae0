"""Events for the objects that no real component reports on."""

from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from .api import Api, Json


class Event(NamedTuple):
    type: str
    reason: str
    source: str
    message: str
    # This is over a week, so that kubectl prints the same age for as long as a test runs.
    days_ago: int
    repeats: int = 1


NODE_REGISTERED = Event("Normal", "RegisteredNode", "node-controller", "Node registered", 12)
DRIVER_UPGRADED = Event(
    "Normal", "GPUDriverUpgrade", "nvidia-gpu-operator", "Node state is now upgrade-done", 10
)
POD_SCHEDULED = Event("Normal", "Scheduled", "default-scheduler", "Assigned to its node", 11)
POD_BACK_OFF = Event("Warning", "BackOff", "kubelet", "Back-off restarting failed container", 9, 3)
POD_PULL_FAILED = Event(
    "Warning",
    "Failed",
    "kubelet",
    "Failed to pull from https://puller:CANARY-event-password@registry.lab.invalid/v2/",
    10,
)
DAEMONSET_CREATED_POD = Event(
    "Normal", "SuccessfulCreate", "daemonset-controller", "Created a pod on each GPU node", 11
)


def timestamp(days_ago: int) -> str:
    moment = datetime.now(timezone.utc) - timedelta(days=days_ago, hours=1)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def record(api: Api, subject: Json, event: Event) -> None:
    metadata = subject["metadata"]
    involved = {key: subject[key] for key in ("apiVersion", "kind")}
    involved |= {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
    body = {
        "metadata": {"name": f"{metadata['name']}.{event.reason.lower()}"},
        "involvedObject": involved,
        "type": event.type,
        "reason": event.reason,
        "message": event.message,
        "source": {"component": event.source},
        "count": event.repeats,
        "firstTimestamp": timestamp(event.days_ago + event.repeats - 1),
        "lastTimestamp": timestamp(event.days_ago),
    }
    api.create(f"/api/v1/namespaces/{metadata.get('namespace', 'default')}/events", body)
