"""Where a node stands now: released, in quarantine, or neither."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from ..units import parse_time
from .nodes import Identity, Node
from .state import Failure

State = Literal["released", "expiring", "expired", "doubted", "quarantined", "uncertified"]


def is_after(until: str, now: float) -> bool:
    try:
        return parse_time(until) > now
    except ValueError:
        return False


@dataclass(frozen=True)
class Standing:
    identity: Identity
    has_gpu: bool = True
    ready: bool = True
    cordoned: bool = False
    quarantined: bool = False
    quarantine: str = ""  # its record
    gpus: int = 0
    gated: bool = False  # tenants are kept off it until its first release
    labelled: bool = False  # as certified, whether or not that still holds
    released: bool = False
    until: str = ""
    certified_since: float = 0  # when the run began that it was released on
    sealed: str = ""  # what a certificate says of it, signed
    covered: bool = True  # False: a certificate is to be signed, and nothing that its key signed speaks for the node
    failure: Failure | None = None  # its latest
    # For people to read.
    suite: str | None = None
    quarantine_reason: str | None = None
    marked_by: str | None = None

    @classmethod
    def of(cls, node: Node) -> Standing:
        """Return it without any mark of release."""
        state = node.has_gpu, bool(node.ready), node.cordoned, node.quarantined, node.quarantine
        return cls(node.identity, *state, gpus=node.gpus_installed)

    def after(self, failure: Failure | None) -> Standing:
        """A mark that is older than a failure counts as absent."""
        outdated = bool(failure and failure.at > self.certified_since)
        return replace(self, failure=failure, released=self.released and not outdated)

    def state(self, now: float, notice: float) -> State:
        """A release is expiring once it has `notice` seconds left, or less."""
        if self.quarantined:
            return "quarantined"
        if self.released:
            return "released" if is_after(self.until, now + notice) else "expiring"
        if not self.labelled:
            return "uncertified"
        return "doubted" if is_after(self.until, now) else "expired"
