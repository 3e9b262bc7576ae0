"""Moving bytes between two connections, and the little HTTP that the relays need."""

import asyncio
import re
import ssl
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import NamedTuple

END_OF_HEAD = b"\r\n\r\n"
LAST_CHUNK = b"\r\n0\r\n\r\n"


class Peer(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @staticmethod
    async def connect(port: int, tls: ssl.SSLContext | None = None) -> "Peer":
        return Peer(*await asyncio.open_connection("127.0.0.1", port, ssl=tls, limit=1 << 21))

    async def receive(self) -> bytes:
        return await self.reader.read(1 << 18)

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def ignore(self) -> None:
        """Sends nothing until the other side closes the connection."""
        while await self.receive():
            pass


@dataclass
class Request:
    """The head of an HTTP request. Its body stays in the connection."""

    method: str
    url: str
    version: str
    headers: list[str]

    @staticmethod
    async def read(client: Peer) -> "Request":
        head = await client.reader.readuntil(END_OF_HEAD)
        first, *headers = head.removesuffix(END_OF_HEAD).decode("latin-1").split("\r\n")
        method, url, version = first.split(" ")
        return Request(method, url, version, headers)

    def is_upgrade(self) -> bool:
        return any(header.lower().startswith("upgrade:") for header in self.headers)

    def encode(self, *more_headers: str) -> bytes:
        lines = [f"{self.method} {self.url} {self.version}", *self.headers, *more_headers]
        return "\r\n".join(lines).encode("latin-1") + END_OF_HEAD

    def encode_as_last(self) -> bytes:
        """Asks the server to close afterwards: a relay looks only at a connection's first head."""
        return self.encode() if self.is_upgrade() else self.encode("Connection: close")


class Link:
    """A network link of limited bandwidth that all connections share."""

    TURN_BYTES = 16 << 10

    def __init__(self, bits_per_second: int) -> None:
        self._bytes_per_second = bits_per_second / 8
        self._free_at = 0.0

    async def carry(self, count: int) -> None:
        now = asyncio.get_running_loop().time()
        self._free_at = max(now, self._free_at) + count / self._bytes_per_second
        await asyncio.sleep(self._free_at - now)


async def pump(source: Peer, sink: Peer) -> None:
    while data := await source.receive():
        await sink.send(data)


async def pump_answer(source: Peer, sink: Peer) -> None:
    """Passes on one HTTP answer, and leaves the connection open."""
    head = await source.reader.readuntil(END_OF_HEAD)
    if length := re.search(rb"(?i)\ncontent-length: (\d+)", head):
        await sink.send(head + await source.reader.readexactly(int(length[1])))
        return
    await sink.send(head)
    # The kubelet sends each line as a chunk, which are too many to parse one by one.
    end = b"\r\n"
    while not end.endswith(LAST_CHUNK):
        if not (data := await source.receive()):
            raise ConnectionResetError
        await sink.send(data)
        end = (end + data)[-len(LAST_CHUNK) :]


async def delayed_pump(source: Peer, sink: Peer, seconds: float, link: Link | None = None) -> None:
    """Delays each byte. Only a link limits how many are under way."""
    queue: asyncio.Queue[tuple[float, bytes] | None] = asyncio.Queue(256)
    clock = asyncio.get_running_loop().time

    async def receive() -> None:
        while data := await (source.reader.read(link.TURN_BYTES) if link else source.receive()):
            if link:
                await link.carry(len(data))
            await queue.put((clock() + seconds, data))
        await queue.put(None)

    async def deliver() -> None:
        while item := await queue.get():
            due, data = item
            await asyncio.sleep(max(0, due - clock()))
            await sink.send(data)

    await asyncio.gather(receive(), deliver())


async def until_either_ends(server: Peer, *pumps: Awaitable[None]) -> None:
    """Runs the pumps until one ends or fails, and then hangs up on the server."""
    tasks = [asyncio.ensure_future(direction) for direction in pumps]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    server.writer.close()
