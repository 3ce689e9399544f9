"""The folder on the login host, or on the first host, that holds the journals, the locks and the marks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from ...errors import HostError, ReadinessError
from ...model.job import Object
from ..transport import Errand, Host, Transport, errand, from_text, to_text

T = TypeVar("T")


class StateFolder:
    def __init__(self, transport: Transport, host: Host, given: str) -> None:
        self.transport, self.host, self._given = transport, host, given

    @cached_property
    def path(self) -> str:
        """The absolute path. Asking for it is the first contact with the host."""
        try:
            (home,) = self.ask([errand("home")])
        except HostError as error:
            raise ReadinessError(f"{error} It holds the runs' journals. Name another in certify_login_host.") from None
        return f"{home}{self._given[1:]}" if self._given.startswith("~") else self._given.rstrip("/")

    def ask(self, errands: Sequence[Errand]) -> list[Any]:
        return self.transport.ask(self.host, errands)

    def read(self, name: str) -> bytes | None:
        (text,) = self.ask([errand("read", path=f"{self.path}/{name}")])
        return None if text is None else from_text(text)

    def swap(self, name: str, before: bytes | None, after: bytes | None) -> bool:
        """Replace a file, or remove it, unless it has changed since it was `before`."""
        expected = None if before is None else hashlib.sha256(before).hexdigest()
        data, lock = None if after is None else to_text(after), f"{self.path}/.lock"
        return bool(self.ask([errand("swap", path=f"{self.path}/{name}", lock=lock, expected=expected, data=data)])[0])

    def read_json(self, name: str) -> Object:
        return self._parse(name, self.read(name))

    def edit_json(self, name: str, edit: Callable[[Object], object]) -> bool:
        """Edit a file's object, afresh if someone else wrote it meanwhile. Return whether that changed it."""
        while True:
            edit(after := self._parse(name, before := self.read(name)))
            if after == self._parse(name, before):
                return False
            if self.swap(name, before, json.dumps(after, indent=1).encode() if after else None):
                return True

    def _parse(self, name: str, data: bytes | None) -> Object:
        try:
            return dict(json.loads(data or b"{}"))
        except (ValueError, TypeError):
            raise ReadinessError(
                f"{self.path}/{name} on {self.host.name} is damaged. Restore it, or remove it."
            ) from None
