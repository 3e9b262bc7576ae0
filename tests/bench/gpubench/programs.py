"""The programs that the benchmarks need beside the lab's."""

import os
import shutil
from pathlib import Path

from gpulab import LabError, machine
from gpulab.home import SOURCE

TIME = "/usr/bin/time"


def check(gather: Path, cases: list[str]) -> None:
    """Checks for the programs at the start, so that a missing one does not fail a long run."""
    for program, advice in [(str(gather), "make build"), (TIME, "GNU time"), ("curl", "curl")]:
        if not shutil.which(program):
            raise LabError(f"{program} is missing; it comes from {advice}")
    if "script" in cases and (script := must_gather()) and not script.is_file():
        raise LabError(f"MUST_GATHER_SH is {script}, which is no file")
    if "logs" in cases:
        oc()


def must_gather() -> Path | None:
    given = os.environ.get("MUST_GATHER_SH")
    return Path(given).resolve() if given else None


def oc() -> str:
    """Returns the `oc` that the tests use."""
    machine.run_installer([str(SOURCE.parent.parent / "scripts/test"), "--programs-only"])
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return shutil.which("oc") or f"{cache}/gpu-gather/test-programs/bin/oc"
