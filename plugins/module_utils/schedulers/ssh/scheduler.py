"""Plain hosts as a scheduler: the inventory's gpu_nodes, reached with Ansible's own connection settings."""

from __future__ import annotations

from functools import cached_property

from ...errors import ReadinessError, counted
from ...model.job import RunIdentity
from ..base import Access, Jobs, Marks
from ..hosts.marks import FileMarks
from ..hosts.scheduler import HostScheduler, login_host
from ..run import RunContext
from .fleet import SshFleet
from .jobs import SshJobs, removing_run

_GROUP = "gpu_nodes"


class Ssh(HostScheduler):
    def __init__(self, access: Access) -> None:
        inventory = access.inventory
        hosts = [inventory.host(name) for name in inventory.group(_GROUP)] if inventory else []
        self.hosts = {host.name: host for host in hosts if host}
        if not self.hosts:
            raise ReadinessError(f"certify_scheduler=ssh certifies the inventory's group {_GROUP}, which has no host.")
        super().__init__(access, login_host(access) or next(iter(self.hosts.values())))
        access.say(f"Cluster: {counted(len(self.hosts), 'host')} over SSH, with the journal on {self.folder.host.name}")

    @cached_property
    def fleet(self) -> SshFleet:
        return SshFleet(self.access, self.folder, self.hosts)

    @cached_property
    def marks(self) -> Marks:
        return FileMarks(self.folder, self.fleet)

    def jobs(self, context: RunContext) -> Jobs:
        return SshJobs(context, self.fleet)

    def purge(self, run: RunIdentity) -> None:
        self.transport.ask_each([(host, removing_run(run)) for host in self.hosts.values()])


SCHEDULER = Ssh
