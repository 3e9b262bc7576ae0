"""Files in memory, packed so that the same files always give the same bytes."""

import gzip
import io
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# Tools such as Python's import system and GNU tar complain of the year 1970.
TIME = int(os.environ.get("SOURCE_DATE_EPOCH") or 1767225600)


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    mode: int = 0o755


Tree = dict[str, File | Link | Folder]


def to_tar(tree: Tree) -> bytes:
    parents = {str(up) for path in tree for up in PurePosixPath(path).parents if up.name}
    whole: Tree = {**dict.fromkeys(parents, Folder()), **tree}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, item in sorted(whole.items(), key=lambda pair: pair[0].split("/")):
            entry, content = tarfile.TarInfo(path), b""
            entry.mtime = TIME
            if isinstance(item, Link):
                entry.type, entry.linkname, entry.mode = tarfile.SYMTYPE, item.target, 0o777
            elif isinstance(item, Folder):
                entry.type, entry.mode = tarfile.DIRTYPE, item.mode
            else:
                entry.size, entry.mode, content = len(item.content), item.mode, item.content
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def save(path: Path, content: bytes) -> None:
    """Writes a file atomically, so that it never appears half-written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}")
    unfinished.write_bytes(content)
    unfinished.replace(path)
    print(path)
