"""The built gather, which must be for this machine."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ReleaseError, output_of

Json = dict[str, Any]

# The newest symbol versions that RHEL 8 provides.
NEWEST_SYMBOLS = {"GLIBC": (2, 28), "GCC": (7, 0)}


@dataclass(frozen=True)
class Binary:
    path: Path
    version: str
    triple: str

    @staticmethod
    def at(path: Path) -> "Binary":
        path = path.resolve()
        version = output_of(path, "--version").split()[-1].decode()
        return Binary(path, version, output_of("rustc", "--print=host-tuple").decode().strip())

    @property
    def system(self) -> str:
        """The operating system, named as Go, krew and OCI name it."""
        return "darwin" if "darwin" in self.triple else "linux"

    @property
    def architecture(self) -> str:
        machine = self.triple.split("-")[0]
        return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)

    def default_plugins(self) -> list[Json]:
        listed = json.loads(output_of(self.path, "plugin", "list", "--format=json"))
        return [plugin for plugin in listed["plugins"] if plugin["file"] is None]

    def check_portable(self) -> None:
        if self.system != "linux":
            return
        needs = output_of("readelf", "--version-info", self.path).decode()
        for library, major, minor in re.findall(r"Name: (GLIBC|GCC)_(\d+)\.(\d+)", needs):
            if (int(major), int(minor)) > NEWEST_SYMBOLS[library]:
                raise ReleaseError(
                    f"{self.path} needs {library} {major}.{minor}, which RHEL 8 lacks;"
                    " `make dist` links one that does not"
                )
