"""Keeps a local view of a collection up to date, with one list and a watch."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from ....model.job import Object
from .client import Client
from .refusals import ApiError, UnreachableError
from .transport import Query, Stream

T = TypeVar("T")
_WATCH_SECONDS = 120


class Watch(Generic[T]):
    def __init__(
        self, client: Client, url: str, query: Query, read: Callable[[Object], T], changed: threading.Event
    ) -> None:
        self._client, self._url, self._query, self._read, self._changed = client, url, query, read, changed
        self._items: dict[str, T] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._stream: Stream | None = None
        self._failure: Exception | None = None
        self._version = self._list()
        threading.Thread(target=self._follow, daemon=True).start()

    def items(self) -> list[T]:
        if self._failure:
            raise self._failure
        with self._lock:
            return list(self._items.values())

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            self._stream.interrupt()

    def _list(self) -> str:
        items: dict[str, T] = {}
        version = ""
        for page in self._client.pages(self._url, self._query):
            items |= {raw["metadata"]["uid"]: self._read(raw) for raw in page["items"] or []}
            version = version or page["metadata"]["resourceVersion"]
        with self._lock:
            self._items = items
        self._changed.set()
        return version

    def _follow(self) -> None:
        try:
            while not self._closed.is_set():
                if not self._watch_once():
                    self._version = self._list()
                self._closed.wait(0.2)
        except Exception as error:  # a view that went stale in silence would turn into false timeouts
            self._failure = error
            self._changed.set()

    def _watch_once(self) -> bool:
        """Follows until the server or the network ends the watch. False: the view must be listed again."""
        options: Query = {"watch": 1, "allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_SECONDS}
        query = {**self._query, **options, "resourceVersion": self._version}
        try:
            self._stream = self._client.stream(self._url, query, timeout=_WATCH_SECONDS + 15)
        except ApiError as error:
            if error.status == 410:
                return False
            raise
        if self._closed.is_set():
            self._stream.interrupt()
        try:
            return all(self._apply(json.loads(line)) for line in self._stream.lines())
        except (UnreachableError, json.JSONDecodeError):
            return True

    def _apply(self, event: Object) -> bool:
        if event["type"] == "ERROR":
            return False
        metadata = event["object"]["metadata"]
        self._version = metadata["resourceVersion"]
        if event["type"] != "BOOKMARK":
            with self._lock:
                if event["type"] == "DELETED":
                    self._items.pop(metadata["uid"], None)
                else:
                    self._items[metadata["uid"]] = self._read(event["object"])
            self._changed.set()
        return True
