"""The inventory's hosts, as they describe themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...documents.target import Target
from ...errors import HostError, some
from ...model.health import HealthRule
from ...model.job import Object
from ...model.nodes import Exclusion, Node
from ...model.plan import Plan
from ...plan.fleet import Discovery
from ..base import Access
from ..hosts.fleet import HostFleet
from ..hosts.machines import facts_program, read_machines
from ..hosts.marks_file import quarantine_record, read_marks
from ..hosts.state_folder import StateFolder
from ..transport import Host, errand

SILENT, REBOOTED = range(2)  # the positions of the health rules


class SshFleet(HostFleet):
    launcher = "ssh"
    health_rules = [HealthRule("stopped answering", "", 60), HealthRule("was rebooted", "", 0, only_under_load=True)]  # noqa: RUF012
    refused_options = ("enableCheckpoint",)  # the hosts share no folder

    def __init__(self, access: Access, folder: StateFolder, hosts: Mapping[str, Host]) -> None:
        super().__init__(access, folder)
        self.hosts, self._troubles = hosts, dict[str, str]()

    def look_at(self, names: Iterable[str]) -> None:
        """Bring `machines` up to date for these hosts."""
        hosts = [self.hosts[name] for name in names if name in self.hosts]
        asked = [errand("run", argv=["-I", "-S", "-"], text=facts_program(self.catalog), python=True)]
        for host, answer in zip(hosts, self.folder.transport.ask_each([(h, asked) for h in hosts]), strict=True):
            self.machines.pop(host.name, None)
            if isinstance(answer, HostError):
                self._troubles[host.name] = str(answer)
            elif machines := read_machines(answer[0]["out"]):
                self.machines[host.name] = machines["-"]
            else:
                self._troubles[host.name] = answer[0]["err"].strip().rpartition("\n")[2]

    def read_now(self) -> list[Node]:
        self.look_at(self.hosts)
        return self._nodes(self.hosts)

    def busy_nodes(self) -> set[str]:
        self._look_once(self.hosts)
        return {name for name, machine in self.machines.items() if machine.gpu_users}

    def address_of(self, node: str) -> str:
        machine = self.machines.get(node)
        if (stated := self.hosts[node].variable("readiness_address")) or not machine:
            return str(stated or node)
        own = [address for address in machine.interfaces if ":" not in address]
        return machine.reached_at if machine.reached_at in own else next(iter(own), machine.reached_at or "127.0.0.1")

    def finish(self, plan: Plan) -> Plan:
        plan = super().finish(plan)
        known = {name: machine for name, machine in self.machines.items() if name in plan.identities}
        interfaces = {name: each.interfaces.get(plan.specifics["addresses"][name], "") for name, each in known.items()}
        return replace(plan, specifics=plan.specifics | {"interfaces": interfaces})

    def _discover(self, target: Target) -> Discovery:
        self._look_once(names := [name for name in self.hosts if target.includes(name)])
        why_empty = f"No host is selected. The inventory's gpu_nodes are {some(self.hosts)}. Correct certify_nodes."
        return Discovery(self._nodes(names), set(self.hosts), why_empty=why_empty)

    def _unavailable(self, node: Node, others_ready: bool) -> Exclusion | None:
        """A wrong key or address looks the same as a dead host, so this blames none."""
        message = f"cannot be reached: {node.ready_detail.rstrip('.')}. Check it with `ansible {node.name} -m ping`."
        return None if node.ready else Exclusion(node.name, "untested", "Unreachable", message)

    def _look_once(self, names: Iterable[str]) -> None:
        self.look_at([name for name in names if name not in self.machines and name not in self._troubles])

    def _nodes(self, names: Iterable[str]) -> list[Node]:
        marks = read_marks(self.folder)
        return [self._node(self.hosts[name], quarantine_record(marks.get(name, {}))) for name in sorted(names)]

    def _node(self, host: Host, quarantine: str) -> Node:
        if machine := self.machines.get(host.name):
            node = machine.as_node(host.name, self.catalog)
        else:
            unknown: Object = {"product": None, "architecture": None, "gpus": 0, "gpus_installed": 0}
            node = Node(name=host.name, has_gpu=True, ready=False, ready_detail=self._troubles[host.name], **unknown)
        if stand_ins := host.variable("readiness_simulated_gpus"):
            node = replace(node, gpus=int(stand_ins), gpus_installed=int(stand_ins), simulated=True)
        label = self.settings.rack_label or "readiness_rack"
        if (rack := host.variable(label)) is not None:
            node = replace(node, rack=str(rack), in_clique=False, labels={label: str(rack)})
        return replace(node, quarantined=bool(quarantine), quarantine=quarantine)
