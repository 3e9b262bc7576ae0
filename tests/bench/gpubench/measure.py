"""Runs contenders in turn, and prints what they took."""

import json
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import median

from gpulab import LabError
from gpulab.api import Json

from .lab import Lab
from .programs import TIME


@dataclass
class Sample:
    started: float
    seconds: float
    cpu_seconds: float
    peak_mib: float
    requests: Counter[str]
    written_mib: float


@dataclass
class Contender:
    """A command to measure. It runs in an empty folder and must write only below that."""

    name: str
    command: list[str]
    user: str = "admin"
    environment: dict[str, str] = field(default_factory=dict)
    before: Callable[[], object] = lambda: None
    after: Callable[[Sample], object] = lambda _: None
    samples: list[Sample] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return median(sample.seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return max(sample.peak_mib for sample in self.samples)

    def row(self) -> str:
        times, last = [sample.seconds for sample in self.samples], self.samples[-1]
        requests = " + ".join(str(last.requests[kind]) for kind in ("log", "exec", "other"))
        return (
            f"| {self.name} | {self.seconds:.1f} s | {min(times):.1f} to {max(times):.1f}"
            f" | {self.cpu_seconds:.1f} s | {self.peak_mib:.0f} MiB | {requests}"
            f" | {last.written_mib:.0f} MiB |"
        )


class Bench:
    lab: Lab

    def __init__(self, binary: Path, runs: int, folder: Path) -> None:
        self.binary, self.runs, self.folder = binary, runs, folder
        self.output = folder / "output"
        self.cache = folder / "cache"
        # The results of earlier cases, for later cases to compare with.
        self.earlier: dict[str, Contender] = {}

    def gather(self, name: str, *flags: str, user: str = "admin") -> Contender:
        """Makes a contender of gather. It must exit with 0, so a run with a gap gives no figure."""
        return Contender(name, [str(self.binary), "-o", "bundle", *flags], user)

    def manifest(self) -> Json:
        """Returns the manifest of the run that has just ended."""
        manifest: Json = json.loads((self.output / "bundle/manifest.json").read_bytes())
        return manifest

    def compare(self, *contenders: Contender) -> None:
        """Runs the contenders in turns, so that a change in load affects all of them."""
        for _ in range(self.runs):
            for contender in contenders:
                self.run(contender)
        print(
            f"| runs: {self.runs} | median | spread | CPU | peak | logs + execs + other | written |"
        )
        print("|---|---|---|---|---|---|---|")
        print(*(contender.row() for contender in contenders), "", sep="\n", flush=True)

    def run(self, contender: Contender) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        contender.before()
        usage, said = self.folder / "usage", self.folder / "said"
        # Measure through `time`, because a direct child would inherit this process's peak memory.
        command = [TIME, "--format=%U %S %M", f"--output={usage}", *contender.command]
        own = {"XDG_CACHE_HOME": str(self.cache), "XDG_CONFIG_HOME": str(self.folder)}
        requests_before = self.lab.requests()
        started = time.time()
        with said.open("wb") as log:
            status = subprocess.call(
                self.lab.command(command),
                env=self.lab.environment(contender.user) | own | contender.environment,
                cwd=self.output,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        seconds = time.time() - started
        if status != 0:
            ending = said.read_text(errors="replace")[-3000:]
            raise LabError(f"{contender.name} exited with {status}:\n{ending}")
        user, system, peak_kib = map(float, usage.read_text().split())
        files = (path for path in self.output.rglob("*") if not path.name.endswith(".tar.gz"))
        sample = Sample(
            started=started,
            seconds=seconds,
            cpu_seconds=user + system,
            peak_mib=peak_kib / 1024,
            requests=self.lab.requests() - requests_before,
            written_mib=sum(path.stat().st_size for path in files if path.is_file()) / 2**20,
        )
        contender.samples.append(sample)
        contender.after(sample)


def time_of(entry: Json) -> float:
    return datetime.fromisoformat(entry["time"].replace("Z", "+00:00")).timestamp()


def at_most(what: str, figure: float, target: float) -> None:
    judge(what, figure, f"at most {target:g}", met=figure <= target)


def at_least(what: str, figure: float, target: float) -> None:
    judge(what, figure, f"at least {target:g}", met=figure >= target)


def judge(what: str, figure: float, target: str, *, met: bool) -> None:
    print(f"- {what}: {figure:.2f} ({target}: {'met' if met else 'MISSED'})", flush=True)
