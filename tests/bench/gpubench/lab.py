"""The lab as the benchmarks use it."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpulab import lifecycle
from gpulab.addresses import NAMESPACE
from gpulab.home import Home

READS = re.compile(
    r'^apiserver_request_total\{(.*verb="(?:GET|LIST|CONNECT)".*)\} (\S+)$', re.MULTILINE
)


@dataclass(frozen=True)
class Lab:
    home: Home

    def command(self, words: list[str]) -> list[str]:
        return lifecycle.client_command(self.home, words)

    def environment(self, user: str = "admin") -> dict[str, str]:
        return lifecycle.client_environment(self.home, user)

    def kubectl(self, *words: str) -> str:
        command = self.command(["kubectl", *words])
        return subprocess.check_output(command, env=self.environment(), text=True)

    def requests(self) -> Counter[str]:
        """The reads that the API server has answered so far, by its own count."""
        counts: Counter[str] = Counter()
        for labels, count in READS.findall(self.kubectl("get", "--raw", "/metrics")):
            kind = re.search(r'subresource="(log|exec)"', labels)
            counts[kind[1] if kind else "other"] += int(float(count))
        return counts

    def log_paths(self) -> list[str]:
        """What gather requests for each log, present or previous: its newest line, then all."""
        pods = json.loads(self.kubectl("get", "--raw", f"/api/v1/namespaces/{NAMESPACE}/pods"))
        return [
            f"/api/v1/namespaces/{NAMESPACE}/pods/{pod['metadata']['name']}"
            f"/log?container={container['name']}&timestamps=true{instance}{part}"
            for pod in pods["items"]
            for group in ("initContainerStatuses", "containerStatuses")
            for container in pod["status"].get(group, [])
            for instance in (["", "&previous=true"] if container["restartCount"] else [""])
            for part in ("&tailLines=1", "")
        ]


@contextmanager
def of_size(nodes: int) -> Iterator[Lab]:
    """Provides a lab with this many nodes. With no nodes, nothing is started."""
    shape = lifecycle.Shape(
        nodes=nodes, log_kib=64, report_kib=512, report_seconds=0, rtt_ms=40, openshift=False
    )
    with lifecycle.temporary_home() as home:
        if nodes:
            print(f"bench: starting a lab of size {nodes}", file=sys.stderr)
            lifecycle.up(home, shape, dies_with_caller=True)
        yield Lab(home)
