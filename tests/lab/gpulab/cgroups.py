"""A lab's own cgroups. All of its processes are in them, so emptying them stops it."""

import os
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path

from . import LabError
from .home import Home

ROOT = Path("/sys/fs/cgroup")


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def parents() -> list[Path]:
    """Where a lab's cgroups go: as close to the caller's own as the kernel allows."""
    own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    if is_unified():
        # A v2 group with processes in it cannot hand controllers down, so the lab goes beside it.
        group = ROOT / own[-1][2].lstrip("/")
        return [group if group == ROOT else group.parent]
    return [
        ROOT / controllers / path.lstrip("/")
        for _, controllers, path in own
        if controllers and not controllers.startswith("name=")
    ]


def create(home: Home) -> list[Path]:
    groups = [parent / home.cgroup_name for parent in parents()]
    (home.state / "cgroups").write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir(exist_ok=True)
        # A new v1 cpuset has no processors and accepts no process.
        for name in ("cpuset.cpus", "cpuset.mems"):
            if not is_unified() and (group / name).exists():
                (group / name).write_text((group.parent / name).read_text())
        # Raise the CPU share. By default the whole cluster would get as much as one compiler.
        if (group / "cpu.shares").exists():
            (group / "cpu.shares").write_text("4096")
    return groups


def joining(groups: list[Path]) -> list[str]:
    """A prefix that makes a command start inside the groups."""
    moves = "".join(f"echo $$ > {shlex.quote(str(group))}/cgroup.procs; " for group in groups)
    return ["sh", "-ec", moves + 'exec "$@"', "sh"]


def recorded(home: Home) -> list[Path]:
    record = home.state / "cgroups"
    lines = record.read_text().splitlines() if record.exists() else []
    return [Path(line) for line in lines if Path(line).name == home.cgroup_name]


def thaw(home: Home, node: str = "*") -> None:
    """Releases what the fault `smi-unkillable` froze."""
    for group in recorded(home):
        for state in group.glob(f"unkillable-{node}/freezer.state"):
            state.write_text("THAWED")


def thaw_from_inside() -> None:
    """Like `thaw`, but from inside the node, where the lab's own group is the root."""
    for state in ROOT.glob("freezer/unkillable-*/freezer.state"):
        state.write_text("THAWED")


def destroy(home: Home) -> None:
    """Kills every process of this lab, and of no other, and removes its cgroups."""
    deadline = time.monotonic() + 60
    while groups := [group for group in recorded(home) if group.exists()]:
        if time.monotonic() > deadline:
            raise LabError(f"processes in {groups[0]} do not end; try `lab down` again")
        thaw(home)
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                with suppress(OSError):
                    kill_members(Path(folder))
                    os.rmdir(folder)
        time.sleep(0.05)


def members(group: Path) -> list[int]:
    # A process outside the reader's PID namespace is listed as 0, which kill() reads as "my group".
    return [pid for pid in map(int, (group / "cgroup.procs").read_text().split()) if pid > 0]


def kill_members(group: Path) -> None:
    for pid in members(group):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
