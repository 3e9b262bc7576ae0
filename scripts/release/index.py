"""The files that describe all of a release: its krew manifest and its checksums."""

import re
from pathlib import Path

from . import NAME, ROOT, ReleaseError, sha256
from .tree import save

ARCHIVE = re.compile(rf"({NAME}-(.+)-(linux|darwin)-(\w+))\.tar\.gz")
CHECKSUMS = "SHA256SUMS"
PLATFORM = """\
    - selector:
        matchLabels: {{os: {system}, arch: {architecture}}}
      uri: "{uri}"
      sha256: "{digest}"
      files:
        - {{from: {stem}/gather, to: .}}
        - {{from: {stem}/LICENSE, to: .}}
        - {{from: {stem}/THIRD-PARTY-LICENSES.txt, to: .}}
      bin: gather
"""


def write(folder: Path, url: str) -> None:
    """`url` is where the folder's files will be. With none, krew must be given the archive."""
    save(folder / f"{NAME}.yaml", krew_manifest(folder, url).encode())
    files = (it for it in sorted(folder.iterdir()) if it.is_file())
    listed = (it for it in files if not it.name.startswith((CHECKSUMS, ".")))
    lines = [f"{sha256(path.read_bytes())}  {path.name}\n" for path in listed]
    save(folder / CHECKSUMS, "".join(lines).encode())
    # An existing signature belongs to the previous checksums, so remove it.
    (folder / f"{CHECKSUMS}.minisig").unlink(missing_ok=True)


def krew_manifest(folder: Path, url: str) -> str:
    archives = [found for it in sorted(folder.glob("*")) if (found := ARCHIVE.fullmatch(it.name))]
    versions = {archive[2] for archive in archives}
    if len(versions) != 1:
        raise ReleaseError(f"{folder} must hold the archives of one version, not {len(versions)}")
    manifest = (ROOT / "deploy/krew.yaml").read_text().replace("@VERSION@", versions.pop())
    return manifest + "".join(
        PLATFORM.format(
            stem=archive[1],
            system=archive[3],
            architecture=archive[4],
            uri=f"{url.rstrip('/')}/{archive[0]}" if url else archive[0],
            digest=sha256((folder / archive[0]).read_bytes()),
        )
        for archive in archives
    )
