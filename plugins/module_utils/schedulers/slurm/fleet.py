"""A partition's GPU nodes: their state from scontrol, and their GPUs from a short job on those that are idle."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ...documents.node_names import expand_names
from ...documents.target import Target
from ...errors import ReadinessError, SetupError, some, suggest
from ...model.health import HealthRule
from ...model.nodes import Exclusion, Node
from ...model.plan import Plan
from ...plan.fleet import Discovery
from ...reasons import HARDWARE
from ...units import format_duration
from ..base import Access
from ..hosts.fleet import HostFleet
from ..hosts.machines import facts_program, read_machines
from ..hosts.marks_file import quarantine_record, read_marks
from ..transport import errand
from .commands import SlurmCommands
from .launching import onto_slurm_nodes, srun_variables
from .listings import SlurmNode, read_racks, read_records, read_seconds

SILENT, DRAINED, DOWN = range(3)  # the positions of the health rules
_DISCOVERY_SECONDS = 20  # that the short job may wait for its nodes


class SlurmFleet(HostFleet):
    launcher = "srun"
    health_rules = [  # noqa: RUF012
        HealthRule("stopped responding", "", 60),
        # Health checks drain a node that fails under load. On an idle node, a drain is as likely to be maintenance.
        HealthRule("was drained", "", 5, only_under_load=True),
        HealthRule("went down", "", 5, only_under_load=True),
    ]

    def __init__(self, access: Access, slurm: SlurmCommands) -> None:
        super().__init__(access, slurm.folder)
        self._slurm, self._hands_over = slurm, bool(access.params.get("_handoff"))
        self._asked: set[str] = set()
        self._example_by_gres: dict[str, str] = {}  # a node whose GPUs were seen
        self._notes: list[str] = []

    @cached_property
    def partition(self) -> dict[str, str]:
        """Without certify_partition, the one that holds all the nodes that are meant."""
        listed = read_records(self._slurm.run(["scontrol", "--all", "show", "partitions"])[0], "PartitionName")
        known = {each["PartitionName"]: each for each in listed}
        if name := self.settings.partition or self._reservation.get("PartitionName"):
            if name not in known:
                raise ReadinessError(f"certify_partition: Slurm has no partition '{name}'. {suggest(name, known)}")
            return known[name]
        wanted = self.settings.nodes or expand_names(self._reservation.get("Nodes", ""))
        meant = [node for node in _with_gpus(self._listed.values()) if not wanted or node.name in wanted]
        holding = [each for name, each in known.items() if all(name in node.partitions for node in meant)]
        if chosen := [each for each in holding if each.get("Default") == "YES" or len(holding) == 1]:
            return chosen[0]
        raise ReadinessError(f"Choose one of Slurm's partitions with certify_partition: {some(known, 8)}.")

    def request_flags(self, reservation: str | None) -> list[str]:
        """Return the flags by which sbatch and srun name the account, the QOS and the reservation."""
        given = {"account": self.settings.account, "qos": self.settings.qos, "reservation": reservation}
        return [f"--{name}={value}" for name, value in given.items() if value]

    def read_now(self) -> list[Node]:
        return self._nodes(self._members(self._slurm.nodes()))

    def busy_nodes(self) -> set[str]:
        return {node.name for node in self._slurm.nodes().values() if node.busy}

    def address_of(self, node: str) -> str:
        return self._listed[node].address

    def finish(self, plan: Plan) -> Plan:
        plan, limit = super().finish(plan), read_seconds(self.partition.get("MaxTime", ""))
        for check in plan.checks:
            srun_variables(check)  # which refuses flags that only mpirun has
        name, notes = self.partition["PartitionName"], list(self._notes)
        if long := [check.entry for check in plan.runnable if check.timeout > limit]:
            notes.append(
                f"Partition {name} ends a job after {format_duration(limit)}, before the timeout of {some(long)}."
            )
        own = {
            "partition": name,
            "max_seconds": None if limit == math.inf else limit,
            "gres": {node: self._listed[node].gpus for node in plan.identities},
        }
        return replace(plan, specifics=plan.specifics | own, notes=plan.notes + notes)

    def _discover(self, target: Target) -> Discovery:
        members, partition = self._members(self._listed), self.partition["PartitionName"]
        where = f"partition {partition}" + (
            f" and reservation {self.settings.reservation}" if self._reservation else ""
        )
        if outside := sorted((self._listed.keys() & target.node_names) - {node.name for node in members}):
            raise ReadinessError(f"{some(outside)}: not among the GPU nodes of {where}. Correct certify_nodes.")
        targeted = [node for node in members if target.includes(node.name)]
        self._ask_idle_nodes(targeted)
        why_empty = f"No GPU node of {where} is selected. Correct certify_nodes or certify_partition."
        nodes = [self._with_gpus_seen(node) for node in self._nodes(targeted)]
        return Discovery(nodes, {node.name for node in members}, why_empty=why_empty)

    def _unavailable(self, node: Node, others_ready: bool) -> Exclusion | None:
        listed = self._listed[node.name]
        why = f" ({listed.reason})" if listed.reason else ""
        if listed.drained_by_us and not self._hands_over:
            return Exclusion(node.name, "untested", "Quarantined", "is in quarantine. Run handoff to certify it again.")
        if node.cordoned and not listed.drained_by_us:
            return Exclusion(node.name, "untested", "Cordoned", f"is drained or down in Slurm{why}. Resume it first.")
        if not node.ready and others_ready:
            return Exclusion(
                node.name, "failed", HARDWARE, f"does not respond{why}. Check its slurmd, power and network."
            )
        if not node.ready:
            return Exclusion(
                node.name, "untested", "NotReady", "does not respond, like every other. Check slurmd and munge."
            )
        if listed.states & {"RESERVED", "MAINTENANCE", "MAINT"} and not (self._reservation or node.quarantined):
            return Exclusion(node.name, "untested", "Reserved", "is in a reservation. Name it in certify_reservation.")
        return None

    @cached_property
    def _listed(self) -> dict[str, SlurmNode]:
        return self._slurm.nodes()

    @cached_property
    def _racks(self) -> dict[str, str]:
        with contextlib.suppress(SetupError):  # there is no topology plugin
            return read_racks(self._slurm.run(["scontrol", "show", "topology"])[0])
        return {}

    @cached_property
    def _reservation(self) -> dict[str, str]:
        if not (name := self.settings.reservation):
            return {}
        if name not in (known := self._slurm.reservations()):
            raise ReadinessError(
                f"certify_reservation: Slurm has no reservation '{name}'. It has: {some(known) or 'none'}."
            )
        return known[name]

    def _members(self, listed: Mapping[str, SlurmNode]) -> list[SlurmNode]:
        reserved = set(expand_names(self._reservation["Nodes"])) if self._reservation else listed.keys()
        own = [node for name, node in sorted(listed.items()) if self.partition["PartitionName"] in node.partitions]
        return [node for node in _with_gpus(own) if node.name in reserved and "FUTURE" not in node.states]

    def _nodes(self, listed: Sequence[SlurmNode]) -> list[Node]:
        """Their identities are by Slurm alone, since a busy or drained node cannot be asked."""
        marks = read_marks(self.folder)
        return [self._node(node, quarantine_record(marks.get(node.name, {}))) for node in listed]

    def _node(self, node: SlurmNode, quarantine: str) -> Node:
        identity = {"kernelVersion": node.kernel, "gpuProduct": node.gpu_type, "gpuCount": str(node.gpus or "")}
        identity |= {"bootTime": node.boot_time} if node.boot_time.isdecimal() else {}
        by_hand = "DOWN" in node.states and not node.silent
        return Node(
            name=node.name,
            has_gpu=True,
            product=None,
            architecture=None,
            gpus=node.gpus,
            gpus_installed=node.gpus,
            ready=not node.silent,
            rack=self._racks.get(node.name),
            cordoned=node.drained or by_hand,
            quarantined=bool(quarantine) or node.drained_by_us,
            quarantine=quarantine,
            identity={name: value for name, value in identity.items() if value},
        )

    def _with_gpus_seen(self, node: Node) -> Node:
        """A node that could not be asked is taken to be like another with the same GRES."""
        gres = self._listed[node.name].gres
        alike = self._example_by_gres.get(gres)
        if not (machine := self.machines.get(node.name) or (alike and self.machines[alike])):
            return node
        seen = machine.as_node(node.name, self.catalog)
        node = replace(node, product=seen.product, architecture=seen.architecture, simulated=seen.simulated)
        node = replace(node, vendor=seen.vendor)
        if node.name not in self.machines:
            return node if node.gpus else replace(node, gpus=seen.gpus, gpus_installed=seen.gpus)
        return replace(
            node,
            gpus=min(seen.gpus, node.gpus or seen.gpus),
            gpus_installed=node.gpus or seen.gpus_installed,
            ready_detail=seen.ready_detail,
            driver=seen.driver,
            partitioning=seen.partitioning,
            rack=seen.rack or node.rack,
            in_clique=seen.in_clique,
        )

    def _ask_idle_nodes(self, nodes: Sequence[SlurmNode]) -> None:
        """One srun serves all nodes with the same number of GPUs."""
        unusable = {"DRAIN", "FAIL", "NOT_RESPONDING"} | (
            set() if self._reservation else {"RESERVED", "MAINTENANCE", "MAINT"}
        )
        by_count: dict[int, list[str]] = defaultdict(list)
        for node in nodes:
            if "IDLE" in node.states and not (node.states & unusable or node.asleep or node.name in self._asked):
                by_count[node.gpus].append(node.name)
        for gpus, names in by_count.items():
            self._asked.update(names)
            argv = [
                *("srun", "--job-name=readiness-discovery", f"--immediate={_DISCOVERY_SECONDS}", "--time=3"),
                *(
                    "--mpi=none",
                    "--no-kill",
                    "--kill-on-bad-exit=0",
                    "--chdir=/",
                    f"--partition={self.partition['PartitionName']}",
                ),
                *self.request_flags(self.settings.reservation),
                *onto_slurm_nodes(names, gpus),
                *("--ntasks-per-node=1", "python3", "-I", "-S", "-"),
            ]
            (answer,) = self.folder.ask([errand("run", argv=argv, text=facts_program(self.catalog), seconds=240)])
            self.machines |= read_machines(answer["out"])
            if unseen := [name for name in names if name not in self.machines]:
                said = " ".join(answer["err"].split())[-200:].rstrip(".")
                self._notes.append(f"{some(unseen)} could not be asked for their GPUs before the run ({said}).")
        self._example_by_gres = {self._listed[n].gres: n for n, each in self.machines.items() if not each.gpu_trouble}


def _with_gpus(nodes: Iterable[SlurmNode]) -> list[SlurmNode]:
    """Where Slurm does not manage GPUs at all, every node is taken to have some."""
    listed = list(nodes)
    return [node for node in listed if node.gpus] or listed
