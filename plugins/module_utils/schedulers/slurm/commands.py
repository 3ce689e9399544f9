"""Runs Slurm's commands on the login host."""

from __future__ import annotations

import math
import re
import shlex
import time
from collections.abc import Sequence

from ...errors import ReadinessError, SetupError
from ...model.job import Object
from ..hosts.state_folder import StateFolder
from ..transport import Errand, errand
from .listings import SlurmNode, read_records, read_slurm_nodes

_NO_ANSWER = re.compile(
    r"Unable to contact slurm controller|Socket timed out|no answer in time|Zero Bytes were transmitted"
)
_RECOVERY_SECONDS = 60


class ControllerDownError(ReadinessError):
    """slurmctld does not answer. The run can be resumed once it does."""


class SlurmCommands:
    def __init__(self, folder: StateFolder) -> None:
        self.folder = folder
        self._failed_at = -math.inf

    @property
    def recovering(self) -> bool:
        """After slurmctld's own outage, nodes look lost until they have been heard from again."""
        return time.monotonic() - self._failed_at < _RECOVERY_SECONDS

    def run(self, *commands: Sequence[str]) -> list[str]:
        """Return each command's output. They take one call of the login host."""
        return self.ask([errand("run", argv=list(argv)) for argv in commands])

    def ask(self, errands: Sequence[Errand]) -> list[str]:
        """The errands run commands, and may all be repeated."""
        give_up_at = time.monotonic() + self.folder.transport.patience
        while True:
            answers = self.folder.ask(errands) if errands else []
            failed = [(asked[1]["argv"], each) for asked, each in zip(errands, answers, strict=True) if each["code"]]
            if not failed:
                return [each["out"] for each in answers]
            error = self._explain(*failed[0])
            if not isinstance(error, ControllerDownError) or time.monotonic() >= give_up_at:
                raise error
            self._failed_at = time.monotonic()
            time.sleep(2)

    def nodes(self) -> dict[str, SlurmNode]:
        return read_slurm_nodes(self.run(["scontrol", "--all", "show", "nodes"])[0])

    def reservations(self) -> dict[str, dict[str, str]]:
        records = read_records(self.run(["scontrol", "show", "reservations"])[0], "ReservationName")
        return {each["ReservationName"]: each for each in records}

    def _explain(self, argv: Sequence[str], answer: Object) -> ReadinessError:
        said, host = " ".join((answer["err"] or answer["out"]).split())[:400].rstrip("."), self.folder.host.name
        if answer["code"] == 127:
            return ReadinessError(f"{host} has no {argv[0]} in PATH. Name a host that has Slurm in certify_login_host.")
        if _NO_ANSWER.search(said):
            return ControllerDownError(f"Slurm does not answer {argv[0]} on {host}: {said}.")
        return SetupError(f"Slurm refuses `{shlex.join(argv[:3])}` on {host}: {said}.")
