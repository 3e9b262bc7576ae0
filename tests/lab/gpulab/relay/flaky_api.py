"""The API server as the user `flaky` sees it: the real one, behind a proxy that has faults."""

import json
import re
import ssl
import time
from email.utils import formatdate
from http import HTTPStatus

from .. import shared
from ..addresses import API_PORT
from ..faults import API, STATUS_FAULTS, UPGRADE_FAULTS, Trigger
from ..home import Home
from .streams import END_OF_HEAD, Peer, Request, pump, until_either_ends

SMALL_PAGE = 5
REASONS = {
    410: "Expired",
    429: "TooManyRequests",
    500: "InternalError",
    502: "InternalError",
    503: "ServiceUnavailable",
    504: "Timeout",
}


class FlakyApi:
    def __init__(self, home: Home, tls: ssl.SSLContext) -> None:
        self._home = home
        self._tls = tls
        self._trigger = Trigger(home)

    async def serve(self, client: Peer) -> None:
        request = await Request.read(client)
        fault = self._fault_for(request)
        line = f"{time.time():.3f} {fault or 'passed'} {request.method} {request.url[:200]}"
        shared.record(self._home, "api-requests", line)
        if "/exec?" in request.url:
            pod = request.url.partition("/exec?")[0].rpartition("/")[2]
            shared.record(self._home, "exec-lengths", f"{pod} {len(request.url)}")
        if fault is None:
            await self._forward(client, request)
        elif fault == "hang":
            await client.ignore()
        elif fault == "upgrade-stripped":
            request.headers = [line for line in request.headers if "upgrade" not in line.lower()]
            await self._forward(client, request)
        elif fault in ("upgrade-403", "upgrade-502"):
            await client.send(error_page(HTTPStatus(int(fault.removeprefix("upgrade-")))))
        elif fault in ("drop", "upgrade-dropped"):
            client.writer.transport.abort()
        else:
            status = HTTPStatus.GONE if fault == "expire" else HTTPStatus(int(fault))
            await client.send(self._refusal(status))

    def _fault_for(self, request: Request) -> str | None:
        url, kinds = request.url, [*STATUS_FAULTS, "hang", "drop"]
        if request.is_upgrade():
            kinds.extend(UPGRADE_FAULTS)
        if re.search(r"[?&]continue=[^&]", url):
            kinds.append("expire")
        return next((kind for kind in kinds if self._trigger.fires(API, kind, url)), None)

    async def _forward(self, client: Peer, request: Request) -> None:
        # A small lab's lists fit one page, and so would have no token to expire.
        if any(self._trigger.is_set(API, kind, request.url) for kind in ("expire", "small-pages")):
            request.url = re.sub(
                r"(?<=[?&]limit=)\d+", lambda n: str(min(int(n[0]), SMALL_PAGE)), request.url
            )
        api = await Peer.connect(API_PORT, self._tls)
        api.writer.write(request.encode_as_last())
        is_behind = self._trigger.is_set(API, "hour-behind", request.url)
        reply = pump_an_hour_behind if is_behind else pump
        await until_either_ends(api, pump(client, api), reply(api, client))

    def _refusal(self, status: HTTPStatus) -> bytes:
        body: dict[str, object] = {
            "apiVersion": "v1",
            "kind": "Status",
            "metadata": {},
            "status": "Failure",
            "code": status.value,
            "reason": REASONS[status.value],
            "message": f"lab fault: {status.value} {status.phrase}",
        }
        text = json.dumps(body)
        head = [
            f"HTTP/1.1 {status.value} {status.phrase}",
            "Content-Type: application/json",
            f"Content-Length: {len(text)}",
            "Connection: close",
        ]
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            head.append(f"Retry-After: {shared.whole_setting(self._home, 'retry-after')}")
        return "\r\n".join([*head, "", text]).encode()


def error_page(status: HTTPStatus) -> bytes:
    """What a proxy that knows nothing of Kubernetes answers."""
    title = f"{status.value} {status.phrase}"
    page = f"<html><h1>{title}</h1></html>"
    head = [f"HTTP/1.1 {title}", f"Content-Length: {len(page)}", "Connection: close"]
    return "\r\n".join([*head, "", page]).encode()


async def pump_an_hour_behind(api: Peer, client: Peer) -> None:
    head = await api.reader.readuntil(END_OF_HEAD)
    date = formatdate(time.time() - 3600, usegmt=True).encode()
    await client.send(re.sub(rb"(?<=\r\nDate: )[^\r]+", date, head))
    await pump(api, client)
