"""Reads a pod's log from where an earlier read stopped, and notices where the kubelet has rotated lines away."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ....model.state import Cursor
from ....units import format_time, parse_time
from .client import Client, url
from .transport import Stream

_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+]\d\d:\d\d) ?")
_LARGE = 1 << 14  # a block of that many bytes is not looked at line by line
_MOST_GAPS = 8


@dataclass(frozen=True)
class LogSource:
    namespace: str
    pod: str
    container: str
    previous: bool = False  # of the container's last life but one


def open_log(client: Client, source: LogSource, since: Cursor | None, *, follow: bool) -> Stream:
    query = {"container": source.container, "timestamps": "true", "follow": str(follow).lower()}
    if source.previous:
        query["previous"] = "true"
    if since and since.second:
        query["sinceTime"] = format_time(since.second)
    # No patience: a kubelet that does not answer is waited for by the run loop, which says so meanwhile.
    return client.stream(f"{url('pods', source.namespace, source.pod)}/log", query, timeout=60, patience=0)


class Reading:
    """One stream of a log, which may begin before the cursor."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor, self._time = cursor, (cursor.second, cursor.last)
        self._to_skip, self._rotated = cursor.lines, False
        self._joined = not cursor.lines  # the stream has been seen to hold the cursor's line

    def split(self, block: bytes) -> tuple[bytes, bytes]:
        """Whole lines, as those before the cursor and those past it. The cursor moves along."""
        old = 0
        while self._to_skip and old < len(block) and self._is_old(block, old):
            old = block.index(b"\n", old) + 1
        if not (len(block) - old > _LARGE and self._leap(block[old:])):
            for start in _line_starts(block, old):
                self._step(self._time_at(block, start))
        return block[:old], block[old:]

    def end(self) -> None:
        """For a stream that was not cut."""
        self._note_gap(self._cursor.second)

    def _time_at(self, block: bytes, start: int) -> tuple[int, float]:
        if stamp := _STAMP.match(block, start):
            self._time = _epoch(stamp[1] + stamp[3]), float(stamp[2] or 0)
        return self._time

    def _is_old(self, block: bytes, start: int) -> bool:
        cursor, time = self._cursor, self._time_at(block, start)
        if time[0] < cursor.second:
            return True
        # If the second no longer begins with the same line, the count is of another file, and the times must decide.
        self._rotated |= self._to_skip == cursor.lines and time != (cursor.second, cursor.first)
        if time[0] == cursor.second and not (self._rotated and time[1] > cursor.last):
            self._to_skip -= not self._rotated
            self._joined |= time[1] == cursor.last if self._rotated else not self._to_skip
            return True
        self._note_gap(time[0])
        self._to_skip = 0
        return False

    def _note_gap(self, until: int) -> None:
        gaps = self._cursor.gaps
        if not self._joined:
            gaps[:] = [gap for gap in gaps if gap[0] != self._cursor.second][: _MOST_GAPS - 1]
            gaps.append((self._cursor.second, until))
        self._joined = True

    def _step(self, time: tuple[int, float], lines: int = 1) -> None:
        cursor = self._cursor
        cursor.began = cursor.began or time[0]
        if time[0] > cursor.second:
            cursor.second, cursor.lines, cursor.first, cursor.last = time[0], 0, time[1], time[1]
        if time[0] == cursor.second:
            cursor.lines, cursor.last = cursor.lines + lines, max(cursor.last, time[1])

    def _leap(self, block: bytes) -> bool:
        """Only the last second's lines matter to the cursor."""
        last = block.rfind(b"\n", 0, -1) + 1
        if not (self._cursor.began and (stamp := _STAMP.match(block, last))):
            return False
        first = 0 if block.startswith(stamp[1]) else block.index(b"\n" + stamp[1]) + 1
        self._step(self._time_at(block, first))
        self._step(self._time_at(block, last), block.count(b"\n" + stamp[1], first))
        return True


def _line_starts(block: bytes, start: int) -> Iterator[int]:
    while start < len(block):
        yield start
        start = block.index(b"\n", start) + 1


@functools.lru_cache(maxsize=64)
def _epoch(stamp: bytes) -> int:
    return int(parse_time(stamp.decode()))
