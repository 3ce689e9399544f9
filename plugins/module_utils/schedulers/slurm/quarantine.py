"""Drains failed nodes, and resumes only those that it drained.

A drained node runs no job. To certify one again, a reservation keeps others off it while it is resumed, and stays if
the playbook dies.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Mapping, Sequence

from ...documents.handoff_policy import Policy
from ...documents.node_names import expand_names
from ...errors import ReadinessError, SetupError
from ...model.job import RunIdentity
from ...verdicts.outcome import Outcome
from ..hosts.fleet import HostFleet
from ..hosts.marks import FileMarks
from ..hosts.marks_file import quarantine_record, read_marks
from .commands import SlurmCommands
from .listings import OUR_REASON

_LONGEST_REASON = 300


class SlurmMarks(FileMarks):
    def __init__(self, slurm: SlurmCommands, fleet: HostFleet) -> None:
        super().__init__(slurm.folder, fleet)
        self._slurm = slurm

    def require_rights(self, policy: Policy) -> None:
        """Deleting a reservation that does not exist changes nothing, and takes the same rights as a drain."""
        super().require_rights(policy)
        try:
            self._slurm.run(["scontrol", "delete", f"ReservationName=readiness-probe-{secrets.token_hex(4)}"])
        except SetupError as error:
            if re.search("permission denied|Invalid user", str(error), re.IGNORECASE):
                raise ReadinessError(
                    f"A handoff drains and resumes nodes, which the user on {self._slurm.folder.host.name} may not. "
                    "Log in there as one of Slurm's administrators."
                ) from None

    def quarantine(self, reasons: Mapping[str, str], outcome: Outcome) -> bool:
        marked = super().quarantine(reasons, outcome)
        return _drain(self._slurm, reasons) or marked

    def release(self, names: Sequence[str], until: float, sealed: Mapping[str, str], outcome: Outcome) -> None:
        super().release(names, until, sealed, outcome)
        _resume(self._slurm, names)


def reservation_of(run: RunIdentity) -> str:
    return f"readiness-{run.id}"


def reserve_and_resume(slurm: SlurmCommands, run: RunIdentity, nodes: Sequence[str]) -> None:
    """FLEX lets the reservation's jobs take other nodes too."""
    if reservation_of(run) not in slurm.reservations():
        (user,) = slurm.run(["id", "-un"])
        fields = {"ReservationName": reservation_of(run), "Nodes": ",".join(nodes), "Users": user.strip()}
        fields |= {"StartTime": "now", "Duration": "infinite", "Flags": "FLEX,IGNORE_JOBS,OVERLAP"}
        slurm.run(["scontrol", "create", *(f"{name}={value}" for name, value in fields.items())])
    _resume(slurm, nodes)


def drain_and_unreserve(slurm: SlurmCommands, run: RunIdentity) -> None:
    if reservation := slurm.reservations().get(reservation_of(run)):
        marks, nodes = read_marks(slurm.folder), expand_names(reservation["Nodes"])
        _drain(slurm, {n: marks[n]["quarantine"]["reason"] for n in nodes if quarantine_record(marks.get(n, {}))})
        slurm.run(["scontrol", "delete", f"ReservationName={reservation_of(run)}"])


def _drain(slurm: SlurmCommands, reasons: Mapping[str, str]) -> bool:
    """Someone else's drain keeps its reason, and so stays theirs to lift."""
    nodes = slurm.nodes() if reasons else {}
    wanted = {name: _reason(why) for name, why in reasons.items() if name in nodes}
    due = [
        n for n, why in wanted.items() if not nodes[n].drained or (nodes[n].drained_by_us and nodes[n].reason != why)
    ]
    return bool(
        slurm.run(*(["scontrol", "update", f"NodeName={n}", "State=DRAIN", f"Reason={wanted[n]}"] for n in due))
    )


def _resume(slurm: SlurmCommands, names: Sequence[str]) -> None:
    nodes = slurm.nodes()
    if ours := [name for name in names if name in nodes and nodes[name].drained_by_us]:
        slurm.run(["scontrol", "update", f"NodeName={','.join(ours)}", "State=RESUME"])


def _reason(why: str) -> str:
    """scontrol takes quotes away, and prints a reason on one line."""
    plain = " ".join(why.replace('"', "'").encode("ascii", "replace").decode().split())
    return f"{OUR_REASON} {plain}"[:_LONGEST_REASON].rstrip()
