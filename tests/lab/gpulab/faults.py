"""Faults: how they are written, switched on, and used up.

A node's faults, or the API's, are the lines of one file that relays and stand-ins read each time.
"""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from . import LabError, cgroups, shared, views
from .addresses import REAL_NODE
from .api import Api, wait_for
from .home import Home

API = "api"
KUBELET_FAULTS = ("hang", "refuse", "cut", "cut-line")
PROGRAM_FAULTS = ("smi-hang", "smi-fail", "smi-unkillable", "report-hang", "report-fail", "no-gzip")
NODE_FAULTS = KUBELET_FAULTS + views.FAULTS + PROGRAM_FAULTS

STATUS_FAULTS = ("429", "500", "502", "503", "504")
UPGRADE_FAULTS = ("upgrade-stripped", "upgrade-403", "upgrade-502", "upgrade-dropped")
ANSWER_FAULTS = ("expire", "small-pages", "hour-behind")
PROXY_FAULTS = (*STATUS_FAULTS, *UPGRADE_FAULTS, *ANSWER_FAULTS, "hang", "drop")
API_FAULTS = (*PROXY_FAULTS, "broken-aggregation")

BROKEN_GROUP = "metrics.k8s.io"
API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


class Fault(NamedTuple):
    """KIND[:TIMES][@TEXT]: fires at most TIMES times, on requests whose URL contains TEXT."""

    kind: str
    times: int | None
    text: str

    @staticmethod
    def parse(word: str) -> "Fault":
        match = re.fullmatch(r"([\w-]+)(?::(\d+))?(?:@(\S+))?", word)
        if not match:
            raise LabError(f"{word!r} is not a fault; write KIND[:TIMES][@TEXT]")
        kind, times, text = match.groups()
        # A token that always expires would let no list finish.
        default_times = 1 if kind == "expire" else None
        return Fault(kind, int(times) if times else default_times, text or "")


def set_on_node(home: Home, node: str, words: list[str]) -> None:
    if not re.fullmatch(r"gpu-\d{4}", node):
        raise LabError(f"{node!r} is not a lab node; they are named like gpu-0001")
    kinds = validate(words, NODE_FAULTS, KUBELET_FAULTS)
    if node == REAL_NODE and (relayed := kinds.difference(PROGRAM_FAULTS)):
        raise LabError(f"{relayed.pop()} needs the relay, which {REAL_NODE} is not behind")
    if "smi-unkillable" in kinds and cgroups.is_unified():
        raise LabError("smi-unkillable needs the freezer of cgroup v1, and this machine has v2")
    views.provide(home, kinds)
    store(home, node, words)
    if "smi-unkillable" not in kinds:
        cgroups.thaw(home, node)


def set_on_api(home: Home, api: Api, words: list[str]) -> None:
    broken = "broken-aggregation" in validate(words, API_FAULTS, PROXY_FAULTS)
    store(home, API, words)
    name = f"v1beta1.{BROKEN_GROUP}"
    if not broken:
        api.delete(f"{API_SERVICES}/{name}")
    elif not api.find(f"{API_SERVICES}/{name}"):
        spec = {
            "group": BROKEN_GROUP,
            "version": "v1beta1",
            "service": {"namespace": "kube-system", "name": "no-such-service"},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        api.create(API_SERVICES, {"metadata": {"name": name}, "spec": spec})
    wait_for("discovery", lambda: (BROKEN_GROUP in api.groups()) == broken)


def validate(words: list[str], known: Collection[str], countable: Collection[str]) -> set[str]:
    """The kinds among `words`."""
    faults = [] if words == ["none"] else [Fault.parse(word) for word in words]
    for fault in faults:
        if fault.kind not in known:
            raise LabError(f"no fault is named {fault.kind}; use none, or {', '.join(known)}")
        if fault.kind not in countable and (fault.times is not None or fault.text):
            raise LabError(f"{fault.kind} takes neither :TIMES nor @TEXT")
    return {fault.kind for fault in faults}


def store(home: Home, subject: str, words: list[str]) -> None:
    draft = home.shared / "faults" / f".{subject}"
    draft.write_text("".join(f"{word}\n" for word in words if word != "none"))
    draft.rename(draft.with_name(subject))


class Trigger:
    """Decides, for a relay, whether a fault fires, and counts how often each has."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # The file's time is part of the key, so setting a fault again starts its count afresh.
        self._fired: Counter[tuple[str, int, Fault]] = Counter()

    def is_set(self, subject: str, kind: str, url: str) -> bool:
        """Whether the fault applies to this request, even if it is used up."""
        return bool(self._matching(subject, kind, url))

    def is_any_set(self, kinds: Collection[str]) -> bool:
        """Whether any node has one of these faults."""
        with suppress(FileNotFoundError):
            subjects = [path.name for path in (self._home.shared / "faults").glob("gpu-*")]
            return any(it.kind in kinds for name in subjects for _, it in self._read(name))
        return False

    def fires(self, subject: str, kind: str, url: str) -> bool:
        """Uses the fault once, if it applies and is not used up."""
        for version, fault in self._matching(subject, kind, url):
            key = (subject, version, fault)
            if fault.times is None or self._fired[key] < fault.times:
                self._fired[key] += 1
                shared.record(self._home, "faults-fired", f"{subject} {kind} {url[:200]}")
                return True
        return False

    def _matching(self, subject: str, kind: str, url: str) -> list[tuple[int, Fault]]:
        faults = self._read(subject)
        return [(version, it) for version, it in faults if it.kind == kind and it.text in url]

    def _read(self, subject: str) -> list[tuple[int, Fault]]:
        path = self._home.shared / "faults" / subject
        try:
            version, faults = path.stat().st_mtime_ns, map(Fault.parse, path.read_text().split())
        except FileNotFoundError:
            return []
        return [(version, fault) for fault in faults]
