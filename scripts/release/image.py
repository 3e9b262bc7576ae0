"""The container image, as an OCI archive."""

import json
from pathlib import Path

from . import NAME, ReleaseError, base, contents, sha256
from .binary import Binary, Json
from .tree import File, Folder, Tree, compressed, save, to_tar

MEDIA = "application/vnd.oci.image"


def write(binary: Binary, folder: Path) -> None:
    if binary.system != "linux":
        raise ReleaseError("the image needs a gather that was built on Linux")
    ours: Tree = {
        "usr/bin/gather": File(binary.path.read_bytes(), 0o755),
        "etc/gpu-gather/plugins": Folder(),
        **{f"usr/share/doc/{NAME}/{path}": it for path, it in contents.documents(binary).items()},
    }
    layers = [to_tar(base.tree()), to_tar(ours)]
    name = f"{NAME}-{binary.version}-image-{binary.architecture}.tar"
    save(folder / name, to_tar(layout(binary, layers)))


def layout(binary: Binary, layers: list[bytes]) -> Tree:
    tree: Tree = {}

    def blob(kind: str, content: bytes) -> Json:
        digest = sha256(content)
        tree[f"blobs/sha256/{digest}"] = File(content)
        return {"mediaType": f"{MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    platform = {"os": "linux", "architecture": binary.architecture}
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}" for layer in layers]}
    config = platform | {"config": settings(binary), "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.manifest.v1+json",
        "config": blob("config.v1+json", encoded(config)),
        "layers": [blob("layer.v1.tar+gzip", compressed(layer)) for layer in layers],
    }
    reference = f"localhost/{NAME}:{binary.version}"
    names = {"org.opencontainers.image.ref.name": reference, "io.containerd.image.name": reference}
    image = blob("manifest.v1+json", encoded(manifest))
    image |= {"platform": platform, "annotations": names}
    tree["index.json"] = File(encoded({"schemaVersion": 2, "manifests": [image]}))
    tree["oci-layout"] = File(encoded({"imageLayoutVersion": "1.0.0"}))
    return tree


def settings(binary: Binary) -> Json:
    labels = {"title": NAME, "version": binary.version, "licenses": "Apache-2.0"}
    return {
        # The user is numeric, so that the kubelet can tell that it is not root.
        "User": f"{base.USER}:{base.USER}",
        "Env": ["PATH=/usr/bin", "HOME=/tmp"],
        "Entrypoint": ["/usr/bin/gather"],
        "Labels": {f"org.opencontainers.image.{key}": value for key, value in labels.items()},
    }


def encoded(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()
