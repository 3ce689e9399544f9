"""Gets a request through to the API server, despite outages, overload and expiring credentials."""

from __future__ import annotations

import contextlib
import json
import math
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import urllib3
from kubernetes.client.rest import RESTClientObject

from .connection import Connection
from .refusals import ApiError, UnreachableError, network_trouble, refusal_in

Query = Mapping[str, str | int]

FIRST_CONTACT = 2.0  # seconds of retrying: a wrong address should show at once
MID_RUN = 120.0  # and an API server's restart should not end a run
RECOVERY = 45.0  # after an outage, kubelets report late
_OUTAGE = 3.0  # without an answer
_STARTING = 20.0  # a new API server answers before it knows its accounts and roles
_CONNECTIONS = 64


class _Startup:
    """Tells, over the tries of one request, a server that has just started from one that does not know us."""

    def __init__(self) -> None:
        self.seen_ready = False  # since the last refusal
        self._until = math.inf

    def may_explain(self, refusal: ApiError, asked_at: float) -> bool:
        possible = refusal.is_about_the_caller and not self.seen_ready and asked_at < self._until
        self._until = min(self._until, time.monotonic() + _STARTING) if possible else math.inf
        self.seen_ready = False
        return possible


class Transport:
    def __init__(self, connection: Connection, patience: float = FIRST_CONTACT) -> None:
        self.target = connection.target
        self.patience = patience
        self._reload, self._reloading = connection.reload, threading.Lock()
        self._not_before = 0.0  # what a 429 asks holds for every thread
        self._down_since: float | None = None
        self._back_at = -math.inf
        self._use(connection.configuration)

    @property
    def recovering(self) -> bool:
        """Whether the cluster's view of its pods and nodes may still be behind."""
        since, now = self._down_since, time.monotonic()
        return now - self._back_at < RECOVERY or (since is not None and now - since > _OUTAGE)

    @property
    def server(self) -> str:
        return str(self._configuration.host)

    @property
    def authority(self) -> str | None:
        """The file of the certificates that the server's is held against."""
        return self._configuration.ssl_ca_cert or None

    @property
    def verifies(self) -> bool:
        return bool(self._configuration.verify_ssl)

    def _send(
        self, method: str, url: str, query: Query | None, body: Any, timeout: float | None, patience: float
    ) -> Any:
        """With a timeout, the body is left unread, as a stream."""
        began, pause, renewed, startup = time.monotonic(), 0.25, False, _Startup()
        address = f"{url}?{urlencode(query or {})}"
        while True:
            time.sleep(max(0.0, self._not_before - time.monotonic()))
            configuration, asked_at = self._configuration, time.monotonic()
            try:
                response = self._try(method, address, body, timeout or max(20, patience / 2), streamed=bool(timeout))
                self._note(asked_at, answered=response.status < 500 or not patience)  # else it is a kubelet's
                if response.status < 300:
                    return response
                refusal = refusal_in(response)
                if refusal.status == 401 and not renewed and (renewed := self._renew(configuration)):
                    continue
                if self.patience >= MID_RUN and startup.may_explain(refusal, asked_at):
                    startup.seen_ready = self._is_ready()
                    if startup.seen_ready:
                        continue  # it may have become so only after it refused
                elif refusal.status < 500 and refusal.status != 429:
                    raise refusal
                if (wait := response.headers.get("Retry-After", "")).isdigit() and (patience or timeout):
                    self._not_before = time.monotonic() + min(int(wait), MID_RUN)
                trouble = f"The API server at {self.target} cannot serve the request: {refusal.said}. Check its health."
            except (urllib3.exceptions.HTTPError, OSError) as error:
                if patience:
                    self._note(asked_at, answered=False)
                trouble = f"Cannot reach the API server at {self.target}: {network_trouble(error)}"
            if max(time.monotonic() + pause, self._not_before) > began + patience:
                raise UnreachableError(trouble)
            time.sleep(pause)
            pause = min(2 * pause, 5)

    def _try(self, method: str, url: str, body: Any, timeout: float, *, streamed: bool = False) -> Any:
        return self._pool.request(
            method,
            f"{self.server}{url}",
            body=None if body is None else json.dumps(body).encode(),
            headers=self._headers(method),
            timeout=urllib3.Timeout(connect=10, read=timeout),
            preload_content=not streamed,
            retries=False,
        )

    def _is_ready(self) -> bool:
        """Asked, not inferred: a quick restart fails no request, and only makes some wait."""
        status: int = self._try("GET", "/readyz", None, 10).status
        return status < 500 and status not in (401, 403, 429)

    def _note(self, asked_at: float, *, answered: bool) -> None:
        since, self._down_since = self._down_since, None if answered else self._down_since or asked_at
        if answered and since and time.monotonic() - since > _OUTAGE:
            self._back_at = time.monotonic()

    def _use(self, configuration: Any) -> None:
        configuration.connection_pool_maxsize = _CONNECTIONS
        self._pool, self._configuration = RESTClientObject(configuration).pool_manager, configuration

    def _renew(self, refused: Any) -> bool:
        """Reads the credentials again: a plugin's may state no expiry, and a file's may have been replaced."""
        with self._reloading:
            if self._reload and self._configuration is refused:
                self._use(self._reload().configuration)
        return bool(self._reload)

    def _headers(self, method: str) -> dict[str, str]:
        with self._reloading:  # asked for every time, which is when the library renews an expiring token
            credentials = {each["key"]: each["value"] for each in self._configuration.auth_settings().values()}
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        return {"Content-Type": kind, "User-Agent": "readiness.gpu"} | credentials


class Stream:
    """The body of a watch or a log."""

    _LONGEST_LINE = 1 << 22

    def __init__(self, response: Any) -> None:
        self._response = response
        self._interrupted = False

    def blocks(self) -> Iterator[bytes]:
        """Whole lines, as many as have come. A stream that breaks raises, so half a line is never taken for one."""
        rest = b""
        try:
            for chunk in self._response.stream(1 << 18):
                if self._interrupted:  # a TLS socket no longer decrypts once it is shut down
                    raise UnreachableError("The API server's stream was interrupted.")
                whole, newline, rest = (rest + chunk).rpartition(b"\n")
                if newline:
                    yield whole + newline
                if len(rest) > self._LONGEST_LINE:
                    yield rest + b"\n"
                    rest = b""
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise UnreachableError(f"The API server's stream broke: {network_trouble(error)}") from None
        finally:
            self._response.close()
        if rest:
            yield rest + b"\n"

    def lines(self) -> Iterator[bytes]:
        for block in self.blocks():
            yield from block.split(b"\n")[:-1]

    def interrupt(self) -> None:
        """Wakes a thread that is blocked in lines()."""
        self._interrupted = True
        with contextlib.suppress(ValueError, RuntimeError, OSError):  # it has ended already
            self._response.shutdown()
