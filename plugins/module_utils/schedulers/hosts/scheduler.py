"""What Slurm and plain hosts share as schedulers: a transport, and a state folder on one host."""

from __future__ import annotations

import shlex
from functools import cached_property

from ...documents.request import Request
from ...errors import ReadinessError
from ...journal.store import Store
from ...model.job import MANAGED
from ...model.plan import Plan
from ..base import Access, Preview, Scheduler
from ..transport import MID_RUN_PATIENCE, Host, LocalHost, Transport
from .state_folder import StateFolder
from .store import FolderStore


class HostScheduler(Scheduler):
    def __init__(self, access: Access, state_host: Host) -> None:
        self.access, self.transport = access, Transport(access.catalog.host_scripts["errands.py"])
        self.folder = StateFolder(self.transport, state_host, access.settings.state_dir)

    @cached_property
    def store(self) -> Store:
        return FolderStore(self.folder, self.access.say)

    def wait_out_outages(self) -> None:
        self.transport.patience = MID_RUN_PATIENCE

    def preview(self, plan: Plan, request: Request) -> Preview:
        jobs = (
            {"check": check.entry, "labels": MANAGED, "nodes": group.nodes, "command": request.secrets.blanked(command)}
            for check in plan.checks
            for group in check.groups
            for command in [shlex.join(check.workload.words(group.size))]
        )
        return Preview([f"The journal would be in {self.folder.path} on {self.folder.host.name}."], jobs)


def login_host(access: Access) -> Host | None:
    """Return the host that certify_login_host names, if it names one."""
    if not (name := access.settings.login_host):
        return None
    if host := access.inventory and access.inventory.host(name):
        return host
    if name == "localhost":
        return LocalHost()
    raise ReadinessError(f"certify_login_host: the inventory has no host '{name}'. Add it, or correct the name.")
