"""Containers' logs, and the kubelet endpoint from which the API server reads them."""

import asyncio
import contextlib
import datetime
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from lab.simulated.runtime import Signal


class Log:
    def __init__(self) -> None:
        self.lines: list[tuple[int, bytes]] = []  # with nanoseconds since the epoch
        self.closed = False
        self.changed = Signal()
        self.blanked: list[str] = []  # what a filter in the container replaces

    def write(self, lines: Iterable[str]) -> None:
        for secret in self.blanked:
            lines = [line.replace(secret, "********") for line in lines]
        self.lines += [(time.time_ns(), line.encode(errors="surrogateescape")) for line in lines]
        self.changed.fire()

    def close(self) -> None:
        self.closed = True
        self.changed.fire()


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


# Namespace, pod, container, and whether the previous run is meant.
Finder = Callable[[str, str, str, bool], Log]


def _stamp(nanoseconds: int) -> bytes:
    seconds, rest = divmod(nanoseconds, 10**9)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{rest:09}Z ".encode()


def _since(query: dict[str, str]) -> float:
    if "sinceTime" in query:
        return int(datetime.datetime.fromisoformat(query["sinceTime"]).timestamp()) * 10**9
    return time.time_ns() - int(query["sinceSeconds"]) * 10**9 if "sinceSeconds" in query else 0


async def read(log: Log, query: dict[str, str]) -> AsyncIterator[bytes]:
    position = max(0, len(log.lines) - int(query["tailLines"])) if "tailLines" in query else 0
    since, room, stamped = _since(query), int(query.get("limitBytes", 2**62)), query.get("timestamps") == "true"
    while True:
        last = log.closed or query.get("follow") != "true"
        lines, position = log.lines[position:], len(log.lines)
        data = b"".join(_stamp(at) + line if stamped else line for at, line in lines if at >= since)[:room]
        room -= len(data)
        if data:
            yield data
        if last or not room:
            return
        while position == len(log.lines) and not log.closed:
            await log.changed.wait()


async def _answer(find: Finder, target: str, writer: asyncio.StreamWriter) -> None:
    url = urlsplit(target)
    query, path = dict(parse_qsl(url.query)), url.path.split("/")

    def begin(status: int) -> None:
        headers = "Content-Type: text/plain\r\nTransfer-Encoding: chunked\r\nConnection: close"
        writer.write(f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{headers}\r\n\r\n".encode())

    def send(data: bytes) -> None:
        writer.write(b"%x\r\n%s\r\n" % (len(data), data))

    try:
        if len(path) != 5 or path[1] != "containerLogs":
            raise Refusal(404, "the simulated kubelet serves only logs")
        log = find(path[2], path[3], path[4], query.get("previous") == "true")
    except Refusal as refusal:
        begin(refusal.status)
        send(refusal.message.encode())
    else:
        begin(200)
        async for data in read(log, query):
            send(data)
            await writer.drain()
    send(b"")
    await writer.drain()


async def serve(keys: Path, find: Finder) -> asyncio.Server:
    """Listen on a free loopback port, for holders of a certificate of this lab."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "ca.crt")
    tls.load_cert_chain(keys / "server.crt", keys / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED

    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            target = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ")[1]
            # A follower of a silent container would otherwise be kept long after it has hung up.
            answer, hung_up = asyncio.create_task(_answer(find, target, writer)), asyncio.create_task(reader.read())
            done, pending = await asyncio.wait([answer, hung_up], return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                task.cancel()
            await asyncio.gather(*done)

    return await asyncio.start_server(connected, "127.0.0.1", 0, ssl=tls, backlog=4096)
