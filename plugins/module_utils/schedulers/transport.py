"""Reaches hosts without an agent. Each call sends catalog/hosts/errands.py to the host's Python, with a few errands."""

from __future__ import annotations

import base64
import json
import subprocess
import sys
import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..errors import HostError, UnreachableHostError
from ..parallel import in_parallel

Errand = tuple[str, dict[str, Any]]  # a function of errands.py, and its arguments
AT_ONCE = 32  # hosts
MID_RUN_PATIENCE = 300.0  # seconds
_MARK = "readiness-reply"


class Host(Protocol):
    @property
    def name(self) -> str: ...

    def variable(self, name: str) -> Any:
        """Return its inventory variable, or None."""

    def execute(self, command: str, data: bytes, *, as_root: bool) -> tuple[int, bytes, bytes]:
        """Run a shell command with this input. Raise UnreachableHostError if there is no connection."""


class HostInventory(Protocol):
    def group(self, name: str) -> list[str]: ...

    def host(self, name: str) -> Host | None: ...


@dataclass(frozen=True)
class LocalHost:
    """The controller itself."""

    name: str = "localhost"
    variables: Mapping[str, Any] = field(default_factory=lambda: {"ansible_python_interpreter": sys.executable})

    def variable(self, name: str) -> Any:
        return self.variables.get(name)

    def execute(self, command: str, data: bytes, *, as_root: bool) -> tuple[int, bytes, bytes]:
        done = subprocess.run(command, shell=True, input=data, capture_output=True, check=False)
        return done.returncode, done.stdout, done.stderr


@dataclass
class Transport:
    program: str  # errands.py
    patience: float = 0  # seconds for which `ask` tries a host that does not answer

    def ask(self, host: Host, errands: Sequence[Errand]) -> list[Any]:
        give_up_at = time.monotonic() + self.patience
        while True:
            try:
                return self.ask_once(host, errands)
            except UnreachableHostError:
                if time.monotonic() >= give_up_at:
                    raise
            time.sleep(2)

    def ask_each(self, asked: Sequence[tuple[Host, Sequence[Errand]]]) -> list[list[Any] | HostError]:
        """Ask several hosts at once, each once. A host's trouble takes the place of its answers."""

        def ask(each: tuple[Host, Sequence[Errand]]) -> list[Any] | HostError:
            try:
                return self.ask_once(*each)
            except HostError as error:
                return error

        return in_parallel(ask, asked, AT_ONCE)

    def ask_once(self, host: Host, errands: Sequence[Errand], *, as_root: bool = False) -> list[Any]:
        """The errands go by standard input, so that no secret shows among the host's processes."""
        request = base64.b64encode(zlib.compress(json.dumps(errands).encode(), 1)).decode()
        program = f"{self.program}\nmain({_MARK!r}, {request!r})\n"
        code, out, err = host.execute(f"{python_of(host)} -I -S -", program.encode(), as_root=as_root)
        _, marked, packed = out.rpartition(f"{_MARK} ".encode())
        if not marked or code:
            said = err.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {code}"
            raise HostError(f"{host.name} cannot run Python 3.8 or later as `{python_of(host)}`: {said.rstrip('.')}.")
        reply = json.loads(zlib.decompress(base64.b64decode(packed.partition(b"\n")[0])))
        if "errors" in reply:
            raise HostError(f"On {host.name}: {reply['errors'][0]}.")
        return list(reply["answers"])


def python_of(host: Host) -> str:
    stated = str(host.variable("ansible_python_interpreter") or "auto")
    return "python3" if stated.startswith("auto") else stated


def errand(name: str, **arguments: Any) -> Errand:
    return name, arguments


def writing(path: str, data: bytes | str, *, durable: bool = False) -> Errand:
    return errand("write", path=path, data=to_text(data.encode() if isinstance(data, str) else data), durable=durable)


def to_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_text(text: str | None) -> bytes:
    return base64.b64decode(text or "")
