"""The image's few programs, from the packages of this machine's own Debian or Ubuntu."""

import getpass
import io
import posixpath
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from . import ReleaseError, output_of
from .tree import File, Folder, Link, Tree

# What `oc adm must-gather` and the chart's script run, and the one library that only gather needs.
PACKAGES = ["bash", "coreutils", "mawk", "sed", "tar", "rsync", "libgcc-s1"]
# Matches the dependencies needed at run time. The others only serve to install a package.
NEEDED_TO_RUN = re.compile(r"lib|zlib|gcc-.*-base")
MERGED_INTO_USR = ["bin", "sbin", "lib", "lib64"]
UNWANTED = re.compile(r"usr/share/(?!doc/[^/]+(/copyright)?$)|usr/lib/(.*/gconv|systemd)/|etc/")
USER = 65532


def tree() -> Tree:
    if not shutil.which("apt-get"):
        raise ReleaseError("the image is made of Debian's packages; build it on Debian or Ubuntu")
    files: Tree = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, package in download(Path(folder)).items():
            files |= unpacked(package)
            # Vulnerability scanners look here in an image that has no dpkg.
            files[f"var/lib/dpkg/status.d/{name}"] = File(output_of("dpkg-deb", "--field", package))
    accounts = f"root:x:0:0::/root:/bin/false\ngather:x:{USER}:{USER}::/tmp:/bin/bash\n"
    return {
        **files,
        **{f"usr/{name}": Folder() for name in MERGED_INTO_USR},
        **{name: Link(f"usr/{name}") for name in MERGED_INTO_USR},
        "usr/bin/sh": Link("bash"),
        "usr/bin/awk": Link("mawk"),
        "etc/os-release": File(Path("/etc/os-release").read_bytes()),
        "etc/passwd": File(accounts.encode()),
        "etc/group": File(f"root:x:0:\ngather:x:{USER}:\n".encode()),
        "tmp": Folder(0o1777),
        "must-gather": Folder(0o1777),
    }


def download(folder: Path) -> dict[str, Path]:
    """Downloads with fresh, private package lists: it needs no root and gets security updates."""
    (folder / "lists/partial").mkdir(parents=True)
    settings = [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}/cache"]
    settings.append(f"APT::Sandbox::User={getpass.getuser()}")
    apt = ["apt-get", "-qq", *(f"--option={setting}" for setting in settings)]
    output_of(*apt, "update")
    packages: dict[str, Path] = {}
    wanted = set(PACKAGES)
    while wanted:
        output_of(*apt, "download", *wanted, folder=folder)
        packages = {path.name.split("_")[0]: path for path in sorted(folder.glob("*.deb"))}
        if lacking := wanted - packages.keys():
            raise ReleaseError(f"apt has no package named {min(lacking)}")
        wanted = {need for name in wanted for need in needs(packages[name])} - packages.keys()
    return packages


def needs(package: Path) -> list[str]:
    fields = "--showformat=${Pre-Depends},${Depends}"
    listed = output_of("dpkg-deb", "--show", fields, package).decode()
    first_choices = re.findall(r"(?:^|,) *([a-z0-9][a-z0-9+.-]+)", listed)
    return [name for name in first_choices if NEEDED_TO_RUN.match(name)]


def unpacked(package: Path) -> Tree:
    files: Tree = {}
    content = io.BytesIO(output_of("dpkg-deb", "--fsys-tarfile", package))
    with tarfile.open(fileobj=content) as tar:
        for entry in tar:
            path = posixpath.normpath(entry.name)
            path = f"usr/{path}" if path.split("/")[0] in MERGED_INTO_USR else path
            if entry.isdir() or UNWANTED.match(path):
                continue
            if entry.issym():
                files[path] = Link(entry.linkname)
            elif file := tar.extractfile(entry):
                files[path] = File(file.read(), entry.mode & 0o755)
    return files
