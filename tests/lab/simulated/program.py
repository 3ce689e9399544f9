"""What the imitated programs are given, and what they hand back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Host:
    """What a process can see from inside its container."""

    node: str
    name: str
    address: str = "10.244.0.2"
    env: dict[str, str] = field(default_factory=dict)
    gpus: int = 0
    sees_nics: bool = False
    locks_memory: bool = False
    has_shm: bool = False
    root: bool = True
    has_imex_channel: bool = False
    reads_kernel_log: bool = False
    on_host_network: bool = False
    mounts: dict[str, str | None] = field(default_factory=dict)  # the folder of a claim at each, if it is one

    def lasting(self, folder: str) -> str | None:
        """A name for `folder` that later pods can find it by, if it is on a claim."""
        path = PurePosixPath(folder)
        at = max((at for at in self.mounts if path.is_relative_to(at)), key=len, default="")
        place = self.mounts.get(at)
        return str(place / path.relative_to(at)) if place else None


@dataclass(frozen=True)
class Run:
    """A process's whole life: `head` at once, `rows` spread over `seconds`, then `tail` and the exit code.

    The pieces are written as they are, so each brings its own newline.
    """

    head: Sequence[str] = ()
    rows: Sequence[str] = ()
    tail: Sequence[str] = ()
    seconds: float = 0
    code: int | None = 0  # None: it never ends
    repeats: bool = False  # the rows, for ever
    failed_rank: int = 0
    verbatim: bool = False  # a recording, to which a launcher adds nothing
    unknown: bool = False  # it stopped at a command that the lab does not know
    message: str = ""  # what it left in /dev/termination-log


class Exit(Exception):
    """A program that stops before it has done any work."""

    def __init__(self, code: int, *lines: str, rank: int = 0) -> None:
        self.run = Run(head=[f"{line}\n" for line in lines], code=code, failed_rank=rank)


def not_simulated(what: str) -> Exit:
    """For real features that the lab lacks: ignoring them would let a test pass for the wrong reason."""
    return Exit(1, f"lab: {what} is not simulated")
