"""What the fleets of Slurm and of plain hosts share. There are no labels, so the hosts themselves are asked."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from ...checks.base import Draft
from ...documents.job import Job
from ...documents.options import Options
from ...documents.target import Target
from ...documents.workflow import Workflow
from ...documents.workload_run import WorkloadRun
from ...errors import ReadinessError, counted
from ...model.health import HealthRule
from ...model.job import Workload
from ...model.nodes import Exclusion, Node
from ...model.plan import Plan
from ...model.ports import Port, read_ports
from ...plan.fleet import Discovery, Fleet, Screened, Situation, Tailoring
from ...plan.images import mirrored
from ...plan.sites import Inputs
from ...reasons import HARDWARE
from ..base import Access
from .machines import Machine
from .state_folder import StateFolder

_ONLY_FOR_PODS = (
    "imagePullSecrets workloadMetadata mlnxPerNode nicResourceName networkAttachments rdmaDeviceAccess resources "
    "storageSize storageClassName"
).split()
_CAPABILITIES = {"SYSLOG", "IPC_LOCK"}  # the kernel log is read for the job, and memory is locked as far as it may be
_FIRST_PORT = 29500


@dataclass(frozen=True)
class HostTailoring(Tailoring):
    scheduler: str = ""
    refused: Sequence[str] = ()  # options

    def complete(self, workload: Workload, draft: Draft) -> Workload:
        given = draft.given.given()
        for name in (name for name in self.refused if given.get(name, False) is not False):
            raise _refusal(f"The option {name}", self.scheduler)
        for name in sorted(set(workload.capabilities) - _CAPABILITIES):
            raise _refusal(f"The capability {name}", self.scheduler)
        if workload.folder and workload.folder.claim:
            raise _refusal(f"The claim {workload.folder.claim}", self.scheduler)
        return replace(workload, image=workload.image if self.uses_images else "", queued=self.scheduler == "slurm")


class HostFleet(Fleet):
    health_rules: ClassVar[list[HealthRule]]
    launcher: ClassVar[str]
    refused_options: ClassVar[Sequence[str]] = ()

    def __init__(self, access: Access, folder: StateFolder) -> None:
        self.settings, self.catalog, self.folder = access.settings, access.catalog, folder
        self.machines: dict[str, Machine] = {}  # as last seen

    @abstractmethod
    def read_now(self) -> list[Node]:
        """Return every node afresh, with no job run on any."""

    @abstractmethod
    def busy_nodes(self) -> set[str]: ...

    @abstractmethod
    def address_of(self, node: str) -> str:
        """Return where the other nodes reach it."""

    @abstractmethod
    def _discover(self, target: Target) -> Discovery: ...

    @abstractmethod
    def _unavailable(self, node: Node, others_ready: bool) -> Exclusion | None: ...

    def discover(self, target: Target, labels: Sequence[str] = ()) -> Discovery:
        for name in (name for name, value in target.dumped().items() if value and name != "nodeNames"):
            raise _refusal(f"spec.target.{name}", self.settings.scheduler)
        found = self._discover(target)
        rates = {port.gbps for node in found.targeted for port in self._ports(node) if port.active}
        found.nics = [f"RDMA at {gbps:g} Gb/s" for gbps in sorted(rates)]
        return found

    def exclude_unfit(self, screened: Screened, target: Target) -> None:
        some_ready = any(node.ready for node in screened.eligible)
        screened.exclude(self._unavailable(node, some_ready) for node in screened.eligible)
        some_whole = any(0 < node.gpus == node.gpus_installed for node in screened.eligible)
        screened.exclude(_short_of_gpus(node, some_whole) for node in screened.eligible)

    def explain_missing_fabric(self, nodes: Sequence[Node], fabric: str, options: Sequence[Options]) -> str | None:
        seen = [node for node in nodes if node.name in self.machines]
        if fabric == "tcpxo" or not seen or any(port.active for node in seen for port in self._ports(node)):
            return None
        return f"The fabric should be {fabric}, but no node has an active RDMA port. Check the NICs and their driver."

    def tailor(self, situation: Situation) -> Tailoring:
        if situation.gang:
            raise _refusal("spec.gangScheduler", self.settings.scheduler)
        uses_images = self.settings.uses_images
        return HostTailoring(
            fabric=situation.fabric,
            uses_images=uses_images,
            defaults=self.catalog.hosts.defaults.given(),
            scheduler=self.settings.scheduler,
            refused=[*_ONLY_FOR_PODS, *self.refused_options, *([] if uses_images else ["image"])],
        )

    def plan_workload(self, inputs: Inputs, document: WorkloadRun | Workflow | Job, source: str) -> Plan:
        raise ReadinessError(
            f"{source}: a {document.kind} describes pods, which certify_scheduler={self.settings.scheduler} does not "
            "have. Put its command in a catalog entry of your own."
        )

    def finish(self, plan: Plan) -> Plan:
        machines = {name: machine for name, machine in self.machines.items() if name in plan.identities}
        taken, mirror = {port for each in machines.values() for port in each.listening}, self.settings.image_mirror
        specifics = {
            "addresses": {name: self.address_of(name) for name in plan.identities},
            "rdma_ports": {name: machine.ports for name, machine in machines.items()},
            "port": next(port for port in itertools.count(_FIRST_PORT) if port not in taken),
        }
        checks = [
            replace(check, workload=replace(check.workload, image=mirrored(check.workload.image, mirror)))
            for check in plan.checks
        ]
        return replace(
            plan,
            scheduler=self.settings.scheduler,
            launcher=self.launcher,
            specifics=specifics,
            checks=checks,
            images=sorted({image for check in plan.runnable for image in check.workload.images}),
            health=self.health_rules,
        )

    def _ports(self, node: Node) -> list[Port]:
        return read_ports(self.machines[node.name].ports) if node.name in self.machines else []


def _refusal(what: str, scheduler: str) -> ReadinessError:
    return ReadinessError(f"{what} cannot be honoured with certify_scheduler={scheduler}. Remove it.")


def _short_of_gpus(node: Node, others_whole: bool) -> Exclusion | None:
    """A fault that every node shares points at their software, so it blames none of them."""
    said = f" ({node.ready_detail})" if node.ready_detail else ""
    if not node.gpus:  # a missing driver looks the same as GPUs that have all failed
        return Exclusion(node.name, "untested", "NoAllocatableGPU", f"shows no GPU{said}. Check {node.smi} there.")
    if node.gpus >= node.gpus_installed:
        return None
    message = f"shows {node.gpus} of its {counted(node.gpus_installed, 'GPU')}{said}. Check {node.smi} there."
    return Exclusion(node.name, "failed" if others_whole else "suspect", HARDWARE, message, "reboot")
