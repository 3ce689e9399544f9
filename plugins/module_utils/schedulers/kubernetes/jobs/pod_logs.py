"""Reads a pod's log for the engine, and notices where the kubelet may have rotated its start away."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ....errors import ReadinessError
from ....model.state import LogState
from ....units import parse_time
from ...base import LogStream
from ..api.client import Client
from ..api.logs import LogSource, Reading, open_log
from ..api.refusals import ApiError, UnreachableError
from ..api.views import Pod

ROTATION_SECONDS = 10  # how often the kubelet looks at the size of logs


class PodLog(LogStream):
    def __init__(
        self, client: Client, source: LogSource, node: str, log: LogState, *, from_start: bool, follow: bool
    ) -> None:
        self._node, self._log, self._follow = node, log, follow
        with self._advising():
            self._stream = open_log(client, source, None if from_start else log.cursor, follow=follow)
        self._reading = Reading(log.cursor)
        log.late |= not log.cursor.began and time.time() - log.watched > ROTATION_SECONDS

    def blocks(self) -> Iterator[bytes]:
        try:
            with self._advising():
                yield from self._stream.blocks()
            if not self._follow:
                self._reading.end()
        finally:
            self._log.watched = time.time()

    def split(self, block: bytes) -> tuple[bytes, bytes]:
        return self._reading.split(block)

    def interrupt(self) -> None:
        self._stream.interrupt()

    @contextlib.contextmanager
    def _advising(self) -> Iterator[None]:
        try:
            yield
        except (ApiError, UnreachableError) as error:
            raise ReadinessError(f"{error} Check that `kubectl logs` works for pods on {self._node}.") from None


def lost_start(log: LogState, pod: Pod) -> tuple[int, int] | None:
    """A log that was not read from the start, and begins late or is empty, may have been rotated meanwhile."""
    if not (log.late and pod.started):
        return None
    started = round(parse_time(pod.started))
    until = log.cursor.began or round(parse_time(pod.finished) if pod.finished else time.time())
    return (started, until) if until - started > ROTATION_SECONDS else None
