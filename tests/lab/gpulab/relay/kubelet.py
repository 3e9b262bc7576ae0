"""The kubelet of every virtual node.

A virtual node's pod `NAME-n0007` is served by the real kubelet from the real pod `NAME-n0000`,
so its logs and exec streams are the real protocol, whatever the cluster's size.
"""

import re
import ssl
import time
from collections.abc import Callable

from .. import shared
from ..addresses import KUBELET_PORT, REAL_POD_SUFFIX, node_name
from ..faults import Trigger
from ..home import Home
from ..workloads import OPERANDS, TOOLKIT, VALIDATOR
from .streams import END_OF_HEAD, Peer, Request, pump, until_either_ends

POD_URL = re.compile(r"(?P<start>/\w+/[^/]+/[^/?]+)-n(?P<number>\d{4})(?P<rest>(?:[/?].*)?)")
PRIVILEGED_EXEC = re.compile(r"/exec/[^/]+/nvidia-(driver|container-toolkit|operator-validator)-")
# The containers that stand in for the driver-validation init container, which has ended in a real
# pod. They have the same privileges and mounts, and are still running.
SERVES_DRIVER_VALIDATION = {TOOLKIT: OPERANDS[TOOLKIT].containers[0], VALIDATOR: VALIDATOR}


class VirtualKubelet:
    def __init__(self, home: Home, tls: ssl.SSLContext) -> None:
        self._home = home
        self._tls = tls
        self._trigger = Trigger(home)

    async def serve(self, client: Peer) -> None:
        request = await Request.read(client)
        url = request.url
        node, request.url = route(url)
        shared.record(self._home, "kubelet-requests", f"{time.time():.3f} {node} {url[:200]}")

        def fires(kind: str) -> bool:
            return self._trigger.fires(node, kind, url)

        if fires("hang"):
            await client.ignore()
            return
        if fires("refuse"):
            client.writer.transport.abort()
            return

        kubelet = await Peer.connect(KUBELET_PORT, self._tls)
        limit = shared.whole_setting(self._home, "cut-bytes")
        if url.startswith("/containerLogs/") and self._trigger.is_set(node, "cut-line", url):
            request.version = "HTTP/1.0"  # has no chunks, so the body's lines lie bare
            reply = cut_at_line_end(kubelet, client, limit, lambda: fires("cut-line"))
        else:
            reply = cut_at_byte(kubelet, client, limit, lambda: fires("cut"))
        kubelet.writer.write(request.encode_as_last())
        await until_either_ends(kubelet, pump(client, kubelet), reply)


def route(url: str) -> tuple[str, str]:
    """The node that a URL is about, and the URL that the real kubelet can serve."""
    match = POD_URL.fullmatch(url)
    if not match:
        return "unknown", url
    node = node_name(int(match["number"]))
    real_url = match["start"] + REAL_POD_SUFFIX + match["rest"]
    if PRIVILEGED_EXEC.match(url):
        if stand_in := SERVES_DRIVER_VALIDATION.get(match["start"].rpartition("/")[2]):
            real_url = real_url.replace("/driver-validation?", f"/{stand_in}?", 1)
        real_url = real_url.replace("?", f"?command=as-node&command={node}&", 1)
    elif url.startswith("/exec/"):
        real_url = real_url.replace("?", f"?command=env&command=LAB_NODE%3D{node}&", 1)
    return node, real_url


async def cut_at_byte(source: Peer, sink: Peer, limit: int, fires: Callable[[], bool]) -> None:
    """Calls `fires` only once the stream exceeds the limit, so short streams keep the fault."""
    while data := await source.receive():
        if 0 <= limit < len(data) and fires():
            await sink.send(data[:limit])
            return
        await sink.send(data)
        limit -= len(data)


async def cut_at_line_end(source: Peer, sink: Peer, limit: int, fires: Callable[[], bool]) -> None:
    await sink.send(await source.reader.readuntil(END_OF_HEAD))
    while line := await source.reader.readline():
        if len(line) > limit and fires():
            return
        await sink.send(line)
        limit -= len(line)
        if limit < 0:
            await pump(source, sink)
