"""Slurm as a scheduler, from the controller or through a login host."""

from __future__ import annotations

import re
import time
from functools import cached_property

from ...documents.request import Request
from ...errors import ReadinessError, SetupError
from ...model.job import RunIdentity
from ...model.plan import Plan
from ..base import Access, Jobs, Marks
from ..hosts.scheduler import HostScheduler, login_host
from ..run import RunContext
from ..transport import LocalHost
from .commands import SlurmCommands
from .fleet import SlurmFleet
from .jobs import SlurmJobs, cancel_jobs, list_jobs, remove_run
from .quarantine import SlurmMarks

_PURGE_SECONDS = 60


class Slurm(HostScheduler):
    def __init__(self, access: Access) -> None:
        super().__init__(access, login_host(access) or LocalHost())
        self._slurm = SlurmCommands(self.folder)
        access.say(f"Cluster: Slurm, through {self.folder.host.name}")

    @cached_property
    def fleet(self) -> SlurmFleet:
        return SlurmFleet(self.access, self._slurm)

    @cached_property
    def marks(self) -> Marks:
        return SlurmMarks(self._slurm, self.fleet)

    def jobs(self, context: RunContext) -> Jobs:
        return SlurmJobs(context, self.fleet, self._slurm)

    def admit(self, plan: Plan, request: Request) -> Plan:
        """Ask Slurm now whether it takes the account, the QOS and the reservation."""
        flags = [
            f"--partition={plan.specifics['partition']}",
            *self.fleet.request_flags(self.access.settings.reservation),
        ]
        try:
            self._slurm.run(["sbatch", "--test-only", *flags, "--time=1", "--wrap=true"])
        except SetupError as error:
            if re.search("account|qos|denied", str(error).partition(": ")[2], re.IGNORECASE):
                raise ReadinessError(f"{error} Check certify_account, certify_qos and certify_reservation.") from None
        return plan

    def purge(self, run: RunIdentity) -> None:
        cancel_jobs(self._slurm, list_jobs(self._slurm, run).values())
        give_up_at = time.monotonic() + _PURGE_SECONDS
        while not all(job.over for job in list_jobs(self._slurm, run).values()) and time.monotonic() < give_up_at:
            time.sleep(1)
        remove_run(self._slurm, run)


SCHEDULER = Slurm
