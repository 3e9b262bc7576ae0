"""Packs a built gather: archives, an image, and the files that describe them."""

import hashlib
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
NAME = "gpu-gather"


class ReleaseError(Exception):
    """An error that is shown to the user as its message alone."""


def output_of(*command: str | Path, folder: Path = ROOT) -> bytes:
    try:
        return subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise ReleaseError(f"{command[0]} is missing") from None
    except subprocess.CalledProcessError:
        words = " ".join(map(str, command))
        raise ReleaseError(f"`{words}` failed; see its message above") from None


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
