"""Works out how a check's pods reach the fast NICs, from the options and from what the nodes offer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from ....documents.hardware import Claim, Fabrics, GkeNetworks, NicResource, Platform
from ....documents.options import Options
from ....errors import ReadinessError, counted, some
from ....model.job import NicAccess
from ....model.nodes import Exclusion
from ....plan.screening import most_common
from ....reasons import HARDWARE
from . import gke
from .devices import Wanted, class_holding
from .nodes import KubeNode
from .survey import Survey

_MOST_NICS = 32  # a larger allocatable is a share count
_OWN_WAY = "Say how pods reach the NICs with networkAttachments or rdmaDeviceAccess, or set mlnxPerNode: 0 for TCP."
_UNLISTED = NicResource(pattern="*", fabrics=["ib", "roce"])  # what only the options name


@dataclass(frozen=True)
class Site:
    """What there is to choose from."""

    nodes: Sequence[KubeNode]
    fabrics: Fabrics
    platform: Platform
    fabric: str | None  # as stated
    survey: Survey


@dataclass(frozen=True)
class Choice:
    kind: str  # one of fabrics.yml; or absent, declined or unused
    access: NicAccess = field(default_factory=NicAccess)
    fabric: str | None = None
    claim: Wanted | None = None
    interfaces: dict[str, str] = field(default_factory=dict)  # GKE's networks, by their interface in the pod
    unrequested: dict[str, int] = field(default_factory=dict)  # what a node must offer besides access.resources
    notes: list[str] = field(default_factory=list)


def offered(nodes: Sequence[KubeNode], fabrics: Fabrics) -> dict[str, NicResource]:
    """The NIC resources that any of the nodes advertises."""
    seen = {(name, node.platform, node.architecture or "") for node in nodes for name in node.devices}
    kinds = {}
    for name, platform, architecture in sorted(seen):
        fitting = (kind for kind in fabrics.resources if kind.occurs_on(platform, architecture))
        kind = next((kind for kind in fitting if fnmatchcase(name, kind.pattern)), None)
        if kind and gke.is_nic(name):
            kinds[name] = kind
    return kinds


def advertises(nodes: Sequence[KubeNode], fabrics: Fabrics, fabric: str, survey: Survey | None = None) -> bool:
    """With a survey that could not see the ResourceSlices, NICs that would be listed there count too."""
    kinds = offered(nodes, fabrics) | (_assumed(nodes, fabrics, survey) if survey else {})
    return bool(_carrying(fabric, kinds))


def states_own_access(options: Options) -> bool:
    return bool(options.nic_resource_name or options.network_attachments or options.rdma_device_access == "hostPath")


def lacking(
    nodes: Sequence[KubeNode], access: NicAccess, *, promised: bool, unrequested: Mapping[str, int] | None = None
) -> Iterator[Exclusion]:
    """Nodes where the pods could not start. That is the node's failure only if a fabric was promised."""
    needed = {**access.resources, **(unrequested or {})}
    for node in nodes:
        for resource, amount in needed.items():
            if (has := node.devices.get(resource, 0)) < amount:
                message = f"offers {has} of {resource}, and the checks need {amount}. Check its NICs and their plugin."
                if promised:
                    yield Exclusion(node.name, "failed", HARDWARE, message)
                else:
                    yield Exclusion(node.name, "untested", "MissingNIC", message)
                break


def choose(options: Options, site: Site, *, needed: bool) -> Choice:
    """`needed` says whether the check sends anything through the NICs."""
    host_path = options.rdma_device_access == "hostPath"
    if host_path and options.network_attachments:
        raise ReadinessError("networkAttachments and rdmaDeviceAccess: hostPath exclude each other. Remove one.")
    choice = _resource(options, site, needed=needed)
    if choice is None and (host_path or options.network_attachments):
        choice = _own_way(site, host_path=host_path)
    if choice is None:
        choice = Choice("unused" if not needed else "declined" if options.mlnx_per_node == 0 else "absent")
    resources = Counter(choice.access.resources) + Counter(each.resource_name for each in options.network_attachments)
    for resource, amount in [*resources.items(), *choice.unrequested.items()]:
        _require_somewhere(resource, amount, site.nodes)
    networks = [*choice.access.networks, *(each.network for each in options.network_attachments)]
    rdma = host_path or choice.access.rdma
    return replace(choice, access=NicAccess(dict(resources), networks, host_path, rdma, choice.access.count))


def _carrying(fabric: str | None, kinds: Mapping[str, NicResource]) -> dict[str, NicResource]:
    return {name: kind for name, kind in kinds.items() if fabric in (None, "rdma", *kind.fabrics)}


def _assumed(nodes: Sequence[KubeNode], fabrics: Fabrics, survey: Survey) -> dict[str, NicResource]:
    if survey.devices is not None or not nodes:
        return {}
    platform, architecture = nodes[0].platform, _architecture(nodes)
    return {
        kind.pattern: kind
        for kind in fabrics.resources
        if kind.claim and architecture in kind.claim.assumed and kind.occurs_on(platform, architecture)
    }


def _architecture(nodes: Sequence[KubeNode]) -> str:
    return next((node.architecture for node in nodes if node.architecture), "unknown")


def _candidates(site: Site) -> dict[str, NicResource]:
    found = _carrying(site.fabric, offered(site.nodes, site.fabrics))
    found = found or _carrying(site.fabric, _assumed(site.nodes, site.fabrics, site.survey))
    for pattern in site.platform.nics:
        if preferred := {name: kind for name, kind in found.items() if fnmatchcase(name, pattern)}:
            return preferred
    # DRANET lists every NIC of a node, also those that a device plugin hands out.
    return {name: kind for name, kind in found.items() if not (kind.claim and kind.claim.selector)} or found


def _resource(options: Options, site: Site, *, needed: bool) -> Choice | None:
    """The resource that the options name, or else the one that the nodes offer."""
    asked = options.mlnx_per_node
    if asked == 0:
        return None
    if name := options.nic_resource_name:
        return _take(name, offered(site.nodes, site.fabrics).get(name, _UNLISTED), asked, site)
    found = _candidates(site)
    if not asked and (not needed or _displaced(options, found, site.platform)):
        return None
    if not found:
        if asked and site.nodes:
            raise ReadinessError(
                "mlnxPerNode is set, but no node offers a NIC resource. Set nicResourceName, or remove it."
            )
        return None
    name, kind = next(iter(found.items()))
    if kind.gke and all(other is kind for other in found.values()):
        return _take_networks(list(found), kind, kind.gke, asked, site)
    if len(found) > 1:
        raise ReadinessError(
            f"The nodes offer several NIC resources: {some(found)}. "
            "Name the one for NCCL in nicResourceName, or use networkAttachments or rdmaDeviceAccess: hostPath."
        )
    return _take(name, kind, asked, site)


def _displaced(options: Options, found: Mapping[str, NicResource], platform: Platform) -> bool:
    """Attachments come on top of a cloud's own NICs, and stand in for those that Multus would have attached."""
    if not options.network_attachments:
        return options.rdma_device_access == "hostPath"
    attached = {each.resource_name for each in options.network_attachments}
    return not platform.fabric or bool(platform.multus_network or attached & found.keys())


def _fabric(kind: NicResource, site: Site) -> str | None:
    """Whether an RDMA NIC speaks InfiniBand or RoCE is known only on some platforms."""
    known = (site.fabric, site.platform.fabric, kind.fabrics[0] if len(kind.fabrics) == 1 else None)
    return next((fabric for fabric in known if fabric in kind.fabrics), None)


def _own_way(site: Site, *, host_path: bool) -> Choice:
    """Nothing is requested, but the NICs behind /dev/infiniband may still need their own plugin."""
    plain = [kind for kind in _candidates(site).values() if not kind.gke]
    expected = site.platform.fabric if site.fabric in (None, "rdma") else site.fabric
    by_fabric = [kind for kind in site.fabrics.resources if kind.fabrics == [expected] and not (kind.gke or kind.claim)]
    kind = next(iter(plain or by_fabric), _UNLISTED) if host_path else _UNLISTED
    return Choice(kind.kind, fabric=_fabric(kind, site))


def _take(name: str, kind: NicResource, asked: int | None, site: Site) -> Choice:
    if kind.gke:
        raise ReadinessError(f"nicResourceName is {name}, one of GKE's networks, which go together. Remove it.")
    whole = _all_nics(name, kind, site.nodes)
    count = asked or whole
    notes = [f"mlnxPerNode is {count}, so the rest of a node's {whole} NICs go untested."] * (count < whole)
    # Other resources may count shares, virtual functions or the NICs for storage.
    access = NicAccess(rdma=True, count=count if kind.claim or kind.kind == "efa" else 0)
    choice = Choice(kind.kind, access, _fabric(kind, site), notes=notes)
    if not kind.claim:
        networks = _multus_networks(name, kind, site) * count
        return replace(choice, access=replace(access, resources={name: count}, networks=networks))
    wanted = Wanted(_device_class(name, kind.claim, site.survey), count, kind.claim.selector)
    if site.survey.devices is None:
        notes = [*notes, f"The ResourceSlices were not read, so {count} of {name} per node are assumed."]
        return replace(choice, claim=wanted, notes=notes)
    return replace(choice, claim=wanted, unrequested={name: count})


def _device_class(usual: str, claim: Claim, survey: Survey) -> str:
    """Whoever installs DRANET by hand also names its class."""
    if not claim.selector or survey.device_classes is None or usual in survey.device_classes:
        return usual
    if found := class_holding(claim.driver, survey.device_classes):
        return found
    raise ReadinessError(
        f"The nodes offer NICs through the DRA driver {claim.driver}, but no DeviceClass is known to hold them. Create "
        f"one named {usual} that selects that driver, or set mlnxPerNode: 0 to test over TCP."
    )


def _all_nics(name: str, kind: NicResource, nodes: Sequence[KubeNode]) -> int:
    counts = sorted((node.devices[name] for node in nodes if name in node.devices), reverse=True)
    if not counts:
        return kind.claim.assumed.get(_architecture(nodes), 1) if kind.claim else 1
    usual = most_common(counts)
    if kind.claim:
        return min(usual, max(node.gpus for node in nodes)) if kind.claim.one_per_gpu else usual
    return 1 if kind.shared or (usual > _MOST_NICS and kind.kind == _UNLISTED.kind) else usual


def _multus_networks(resource: str, kind: NicResource, site: Site) -> list[str]:
    """The network to attach for each NIC, on a platform whose NICs work only through one."""
    if not site.platform.multus_network or kind.shared or not site.nodes:
        return []
    if site.survey.networks is None:
        return [site.platform.multus_network]
    found = site.survey.networks.get(resource, [])
    if not found:
        raise ReadinessError(
            f"{resource} needs a Multus network here, but no NetworkAttachmentDefinition names it in the annotation "
            f"k8s.v1.cni.cncf.io/resourceName. {_OWN_WAY}"
        )
    if len({network.config for network in found}) > 1:
        raise ReadinessError(
            f"Different Multus networks use {resource}: {some(network.name for network in found)}. "
            "List the right one in networkAttachments, once for each NIC."
        )
    return [found[0].name]


def _take_networks(names: list[str], kind: NicResource, layout: GkeNetworks, asked: int | None, site: Site) -> Choice:
    """A network that a few nodes lack is still taken, so that those nodes are named."""
    usual = [name for name in names if 2 * sum(name in node.devices for node in site.nodes) >= len(site.nodes)] or names
    listed = some(name.removeprefix(gke.NETWORK_PREFIX) for name in usual)
    if layout.exactly not in (None, len(usual)):
        raise ReadinessError(
            f"The nodes have {counted(len(usual), 'extra GKE network')} ({listed}), and {kind.kind} needs exactly "
            f"{layout.exactly}. GPUDirect-TCPX, with four, is not supported. Set mlnxPerNode: 0 to test over TCP."
        )
    if asked not in (None, len(usual)):
        raise ReadinessError(
            f"mlnxPerNode is {asked}, but the nodes' {len(usual)} GKE networks ({listed}) go together. Remove it."
        )
    ordered = (node.gke_networks for node in site.nodes if set(usual).issubset(node.gke_networks))
    usual = [name for name in next(ordered, usual) if name in usual]
    one_each = dict.fromkeys(usual, 1)
    return Choice(
        kind.kind,
        NicAccess(one_each if layout.requested else {}, rdma=True, count=len(usual)),
        _fabric(kind, site),
        interfaces={
            f"{layout.interface}{number}": name.removeprefix(gke.NETWORK_PREFIX)
            for number, name in enumerate(usual, layout.first)
        },
        unrequested={} if layout.requested else one_each,
    )


def _require_somewhere(resource: str, amount: int, nodes: Sequence[KubeNode]) -> None:
    most = max((node.devices.get(resource, 0) for node in nodes), default=amount)
    if most < amount:
        others = some(sorted({name for node in nodes for name in node.devices})) or "no device besides GPUs"
        raise ReadinessError(
            f"The pods would be unschedulable: they ask for {amount} of {resource}, and no node offers more than "
            f"{most} (the nodes offer {others}). Correct nicResourceName, mlnxPerNode or networkAttachments."
        )
