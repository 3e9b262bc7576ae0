"""The command line of scripts/package."""

import argparse
import sys
from pathlib import Path

from . import ReleaseError, archive, image, index
from .binary import Binary


def main() -> None:
    parser = argparse.ArgumentParser(prog="package")
    parser.add_argument("folder", type=Path, help="where the release's files are")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, summary in [("archive", "a release archive"), ("image", "an OCI archive")]:
        packing = verbs.add_parser(name, help=f"pack a built gather as {summary}")
        packing.add_argument("gather", type=Path)
    listing = verbs.add_parser("index", help="write the krew manifest and the checksums")
    listing.add_argument("--url", default="", help="where the files will be published")
    arguments = parser.parse_args()
    try:
        if arguments.verb == "index":
            index.write(arguments.folder, arguments.url)
        else:
            write = archive.write if arguments.verb == "archive" else image.write
            write(Binary.at(arguments.gather), arguments.folder)
    except (ReleaseError, OSError) as error:
        sys.exit(f"package: {error}")
