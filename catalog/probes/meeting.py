"""Lets one process on each node of a job wait for the others and swap values. Needs the standard library alone.

It takes the address and the port that torchrun would take.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import socket
import time
from typing import Any, TextIO

RANK, NODES = int(os.environ.get("PET_NODE_RANK", "0")), int(os.environ.get("PET_NNODES", "1"))
_JOINING_SECONDS = 600
_GREETING_SECONDS = 5
_GREETING = "readiness.gpu "


class Meeting:
    def __init__(self) -> None:
        self._others: list[TextIO] = []  # the first node has a line to each other one, in the order of their ranks
        self.address = ""  # of this node, on the network by which they met
        if NODES > 1:
            port, deadline = int(os.environ["PET_MASTER_PORT"]), time.monotonic() + _JOINING_SECONDS
            self._others = self._join(port, deadline) if RANK else self._await_others(port, deadline)

    def share(self, value: object = None) -> list[Any]:
        """Return every node's value, by rank, once all have given theirs."""
        if RANK:
            _send(self._others[0], value)
            return list(_receive(self._others[0]))
        values = [value, *map(_receive, self._others)]
        for other in self._others:
            _send(other, values)
        return values

    def _await_others(self, port: int, deadline: float) -> list[TextIO]:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        both, joined = socket.has_dualstack_ipv6(), {}
        family = socket.AF_INET6 if both else socket.AF_INET
        awaited = {f"{_GREETING}{rank}\n".encode(): rank for rank in range(1, NODES)}
        with socket.create_server(("", port), family=family, backlog=NODES, dualstack_ipv6=both) as server:
            while awaited:
                server.settimeout(max(0.001, deadline - time.monotonic()))
                link = server.accept()[0]
                link.settimeout(_GREETING_SECONDS)
                with link, contextlib.suppress(OSError, KeyError):  # a port scanner is no node
                    with link.makefile("rb", buffering=0) as greeting:
                        rank = awaited.pop(greeting.readline(64))
                    joined[rank] = self._open(link)
        return [joined[rank] for rank in sorted(joined)]

    def _join(self, port: int, deadline: float) -> list[TextIO]:
        while True:
            try:
                with socket.create_connection((os.environ["PET_MASTER_ADDR"], port), _GREETING_SECONDS) as link:
                    link.sendall(f"{_GREETING}{RANK}\n".encode())
                    return [self._open(link)]
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _open(self, link: socket.socket) -> TextIO:
        """The file keeps the connection open after the socket is closed."""
        link.settimeout(None)
        self.address = link.getsockname()[0].replace("::ffff:", "")
        return link.makefile("rw")


def _send(other: TextIO, value: object) -> None:
    other.write(json.dumps(value) + "\n")
    other.flush()


def _receive(other: TextIO) -> Any:
    if not (line := other.readline()):
        raise ConnectionError("another node of the job has gone")
    return json.loads(line)
