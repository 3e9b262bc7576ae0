"""The folder that tests, relays and stand-ins all see: settings, records and canned output."""

import gzip
import random
import shutil
from pathlib import Path

from . import LabError, canaries, gpu_outputs, node_files, operands
from .home import Home

SETTINGS = {"report-seconds": "0", "smi-seconds": "0", "cut-bytes": "20000", "retry-after": "1"}
FRACTIONAL_SETTINGS = ("report-seconds", "smi-seconds")
RECORDS = (
    "reports-run",
    "harmed",
    "fabric-swept",
    "gpu-work",
    "faults-fired",
    "kubelet-requests",
    "exec-lengths",
    "api-requests",
)
REPORT_ROWS_PER_KIB = 40


def create(home: Home, *, log_kib: int, report_kib: int, report_seconds: float) -> None:
    (home.shared / "modules/nvidia").mkdir(parents=True)
    (home.shared / "modules/nvidia/refcnt").write_text("3\n")
    (home.shared / "views").mkdir()
    node_files.write(home.state / "node-files")
    gpu_outputs.write(home.shared)
    write_logs(home.shared / "logs", log_kib)
    write_report(home.shared / "report.gz", report_kib)
    initial = home.state / "initial-settings"
    initial.mkdir()
    for name, value in (SETTINGS | {"report-seconds": f"{report_seconds:g}"}).items():
        (initial / name).write_text(value)
    reset(home)


def reset(home: Home) -> None:
    shutil.copytree(home.state / "initial-settings", home.shared, dirs_exist_ok=True)
    for name in RECORDS:
        (home.shared / name).write_text("")
    for name in ("faults", "gpu-work.running"):
        shutil.rmtree(home.shared / name, ignore_errors=True)
        (home.shared / name).mkdir(exist_ok=True)


def change_setting(home: Home, name: str, value: str) -> None:
    digits = value.replace(".", "", 1) if name in FRACTIONAL_SETTINGS else value
    if not digits.isdecimal():
        raise LabError(f"{name} cannot be {value!r}; give a number such as {SETTINGS[name]}")
    (home.shared / name).write_text(value)


def whole_setting(home: Home, name: str) -> int:
    return int((home.shared / name).read_text())


def record(home: Home, name: str, line: str) -> None:
    with (home.shared / name).open("a") as file:
        file.write(line + "\n")


def write_logs(folder: Path, kib: int) -> None:
    folder.mkdir()
    rng = random.Random(1)
    running = [*operands.DEFAULT.values(), operands.BARE_PLUGIN]
    names = [container.name for operand in running for container in operand.containers]
    (folder / "bystander").write_text("CANARY-bystander\n")
    for name in ["gpu-operator", *names]:
        with (folder / name).open("wb") as log:
            count = 0
            while log.tell() < kib * 1024:
                clock = f"10:{count // 60 % 60:02}:{count % 60:02}.{rng.randrange(10**6):06}"
                check = f"health check {count} of GPU-{rng.getrandbits(32):08x}"
                where = f"I1225 {clock} 1 main.go:{rng.randrange(900)}]"
                log.write(f"{where} {name}: {check} took {rng.randrange(90)}ms\n".encode())
                count += 1
            log.write("température 41°C 温度\n".encode())
            log.write(b"raw bytes \xff\xfe in a line\n")
            log.writelines(f"{line}\n".encode() for line in canaries.log_lines())
            log.write(f"{name}: last line\n".encode())


def write_report(path: Path, kib: int) -> None:
    """The later members of every bug report. Random rows keep it near its size when compressed."""
    rng = random.Random(2)
    rows = [
        f"{row % 65536:04x}: {rng.randbytes(16).hex(' ')}"
        for row in range(kib * REPORT_ROWS_PER_KIB)
    ]
    ending = [*canaries.log_lines(), "End of NVIDIA bug report log file."]
    members = ("".join(f"{line}\n" for line in lines).encode() for lines in (rows, ending))
    path.write_bytes(b"".join(gzip.compress(member, 6) for member in members))
