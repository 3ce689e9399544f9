"""Which of a document's nodes one round of a handoff certifies. The journal keeps it, as part of the plan."""

from __future__ import annotations

from dataclasses import dataclass, field

from .nodes import Exclusion


@dataclass(frozen=True)
class Scope:
    targeted: list[str]
    needed: int  # for a whole release: as many as were targeted or expected when the handoff began
    round: int = 1
    partners: list[str] = field(default_factory=list)  # released nodes that it borrows
    released: list[str] = field(default_factory=list)  # earlier; they are left alone
    dropped: dict[str, str] = field(default_factory=dict)  # by an earlier round, and why
    untestable: list[Exclusion] = field(default_factory=list)  # these still show in the report
    dropped_by: dict[str, tuple[str, float]] = field(default_factory=dict)  # the id and the end of that round's run
    yields: bool = False  # it is a recheck, and `released` are all the nodes that it leaves alone
    checked: dict[str, float] = field(default_factory=dict)  # when each node last had its turn in a recheck

    @property
    def nodes(self) -> list[str]:
        """Those that it is to judge."""
        others = {*self.released, *self.dropped}
        return [name for name in self.targeted if name not in others]

    @property
    def narrowed(self) -> bool:
        return bool(self.released or self.dropped or self.partners)
