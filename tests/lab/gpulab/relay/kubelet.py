"""The kubelet of every virtual node.

A virtual node's pod `NAME-n0007` is served by the real kubelet from the real pod `NAME-n0000`,
so its logs and exec streams are the real protocol, whatever the cluster's size.
"""

import re
import ssl
import time
from collections.abc import Callable

from .. import operands, shared
from ..addresses import KUBELET_PORT, REAL_POD_SUFFIX, node_name
from ..faults import KUBELET_FAULTS, Trigger
from ..home import Home
from .streams import END_OF_HEAD, Peer, Request, pump, pump_answer, until_either_ends

POD_URL = re.compile(
    r"(?P<start>/\w+/[^/]+/)(?P<app>[^/?]+)-n(?P<number>\d{4})"
    r"(?:/(?P<container>[^/?]+))?(?P<rest>(?:[/?].*)?)"
)
# These can act as a node. A test's own pod can too, if its name starts like one of them.
PRIVILEGED = re.compile("nvidia-(driver-|container-toolkit-|device-plugin-daemonset$)")


class VirtualKubelet:
    def __init__(self, home: Home, tls: ssl.SSLContext) -> None:
        self._home = home
        self._tls = tls
        self._trigger = Trigger(home)

    async def serve(self, client: Peer) -> None:
        request = await Request.read(client)
        if not self._may_keep_alive(request):
            await self._serve_last(client, request)
            return
        kubelet = await Peer.connect(KUBELET_PORT, self._tls)
        try:
            # Once a fault is set, hanging up makes the API server ask again on a new connection.
            # It would repeat a request that a fault had ended on this one, and so hide the fault.
            while self._may_keep_alive(request):
                self._redirect(request)
                await kubelet.send(request.encode())
                await pump_answer(kubelet, client)
                request = await Request.read(client)
        finally:
            kubelet.writer.close()

    def _may_keep_alive(self, request: Request) -> bool:
        is_log = request.url.startswith("/containerLogs/") and "follow=" not in request.url
        return is_log and not self._trigger.is_any_set(KUBELET_FAULTS)

    def _redirect(self, request: Request) -> str:
        """Records the request, points it at the real pod, and returns its node."""
        url = request.url
        node, request.url = route(url)
        shared.record(self._home, "kubelet-requests", f"{time.time():.3f} {node} {url[:200]}")
        return node

    async def _serve_last(self, client: Peer, request: Request) -> None:
        url = request.url
        node = self._redirect(request)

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
    app, container, rest = match["app"], match["container"], match["rest"]
    is_exec = url.startswith("/exec/")
    if container and has_stand_in(app, container, is_exec=is_exec):
        app, container = operands.stand_in(app, container)
    if is_exec:
        first = ["as-node", node] if PRIVILEGED.match(app) else ["env", f"LAB_NODE%3D{node}"]
        rest = rest.replace("?", f"?command={first[0]}&command={first[1]}&", 1)
    path = match["start"] + app + REAL_POD_SUFFIX + (f"/{container}" if container else "")
    return node, path + rest


def has_stand_in(app: str, container: str, *, is_exec: bool) -> bool:
    """The real node lacks the other shapes' operands, and its init containers have ended."""
    first = operands.DEFAULT[app].init_containers if app in operands.DEFAULT else []
    return app in operands.OTHERS or (is_exec and any(it.name == container for it in first))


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
