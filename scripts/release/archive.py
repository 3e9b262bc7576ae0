"""The release archive of one platform."""

import tempfile
from pathlib import Path

from . import NAME, ROOT, contents, output_of
from .binary import Binary
from .tree import File, Link, Tree, compressed, save, to_tar

# The file name under which each shell looks for its completions.
COMPLETIONS = {"bash": "gather", "zsh": "_gather", "fish": "gather.fish"}


def write(binary: Binary, folder: Path) -> None:
    binary.check_portable()
    tree: Tree = {
        # The binary is not stripped, because profiles get their function names from its symbols.
        "gather": File(binary.path.read_bytes(), 0o755),
        "kubectl-gpu_gather": Link("gather"),
        **contents.documents(binary),
        **manual(binary),
    }
    stem = f"{NAME}-{binary.version}-{binary.system}-{binary.architecture}"
    packed = to_tar({f"{stem}/{path}": item for path, item in tree.items()})
    save(folder / f"{stem}.tar.gz", compressed(packed))


def manual(binary: Binary) -> Tree:
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.*")]
    tree: Tree = {str(page.relative_to(ROOT)): File(page.read_bytes()) for page in pages}
    for shell, name in COMPLETIONS.items():
        tree[f"completions/{shell}/{name}"] = File(output_of(binary.path, "completions", shell))
    with tempfile.TemporaryDirectory() as folder:
        output_of(binary.path, "man-pages", folder)
        tree |= {f"man/man1/{it.name}": File(it.read_bytes()) for it in Path(folder).iterdir()}
    return tree
