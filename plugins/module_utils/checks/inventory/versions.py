"""What shows only when the single-node jobs of one check are held against each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...documents.standards import Action, Limits
from ...limits.peers import floor_among
from ...model.assessment import DEVIATIONS, Assessment, Details, Inventory, Symptom, gpu_name
from ...model.measurement import Comparison, Measurement
from ..bandwidth import kind as bandwidth
from ..matmul import kind as matmul
from . import gpu_state, ports

Jobs = Sequence[tuple[str, Assessment]]  # each with its node
_SLOW: dict[str, tuple[str, str, Action]] = bandwidth.SLOW | {matmul.SUSTAINED: matmul.SLOW}


def compared(jobs: Jobs, limits: Limits) -> list[Assessment]:
    """Like is held against like: GPUs of one model."""
    floors, digests = _floors(jobs, limits), _usual_digests(jobs)
    differences: dict[str, list[Symptom]] = defaultdict(list)
    for model in {found.model for _, found in jobs if found.inventory and found.model}:
        nodes = {node: found.inventory for node, found in jobs if found.inventory and found.model == model}
        for symptom in (*ports.compare(nodes), *_versions(nodes)):
            differences[symptom.node].append(symptom)
    held = [_bits(node, _speeds(node, found, floors), digests) for node, found in jobs]
    return [found.showing(differences[node]) for (node, _), found in zip(jobs, held, strict=True)]


def _floors(jobs: Jobs, limits: Limits) -> dict[tuple[str, str], float]:
    gaps = dict.fromkeys((bandwidth.TO_DEVICE, bandwidth.TO_HOST), limits.host_gap)
    speeds: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _, found in jobs:
        for each in found.measurements if not found.on_cpu else ():  # CPUs share their cores with other work
            if each.metric in _SLOW:
                speeds[found.model, each.metric].append(each.value)
    return {
        key: float(f"{floor_among(values, max(limits.peer_gap, gaps.get(key[1], 0)), DEVIATIONS):.4g}")
        for key, values in speeds.items()
        if len(values) > 1
    }


def _speeds(node: str, found: Assessment, floors: Mapping[tuple[str, str], float]) -> Assessment:
    measurements: list[Measurement] = []
    symptoms = []
    for each in found.measurements:
        floor = floors.get((found.model, each.metric))
        comparisons = [Comparison("peers", floor, each.value >= floor)] if floor else []
        measurements.append(replace(each, comparisons=comparisons + each.comparisons))
        if floor and each.value < floor and each.passed is not False and each.gpu is not None:
            does, advice, action = _SLOW[each.metric]
            says = f"{does} {each.value:g} {each.unit}, where its peers reach {floor:g} or more. {advice}"
            details = Details(found.uuids.get(each.gpu, ""), advice=advice, measurement=measurements[-1])
            symptoms.append(Symptom(node, f"{found.gpu(each.gpu)} {says}", action, each.gpu, details=details))
    return replace(found, measurements=measurements).showing(symptoms)


def _usual_digests(jobs: Jobs) -> dict[str, str | None]:
    """None for a model whose GPUs have no majority."""
    digests: dict[str, list[str]] = defaultdict(list)
    for _, found in jobs:
        digests[found.model] += found.digests.values()
    return {model: _majority(own) for model, own in digests.items()}


def _bits(node: str, found: Assessment, usual: Mapping[str, str | None]) -> Assessment:
    if found.digests and usual[found.model] is None:
        failure = (
            "GPUs of one model gave different bits for the same product, and too few agree to say which are right."
        )
        return replace(found, failure=found.failure or failure, corrupt=True)
    says = "corrupts silently: its product differs from that of the other GPUs."
    odd = [gpu for gpu, digest in found.digests.items() if digest != usual[found.model]]
    return found.showing(
        Symptom(node, f"{found.gpu(gpu)} {says}", "replace", gpu, details=Details(found.uuids.get(gpu, "")))
        for gpu in odd
    )


def _majority(values: Iterable[str]) -> str | None:
    counts = Counter(values)
    return next((value for value, count in counts.items() if 2 * count > counts.total()), None)


def _versions(nodes: Mapping[str, Inventory]) -> Iterator[Symptom]:
    """Another version is a warning. Fewer lanes or NVLinks than most have are a fault."""
    facts = [(node, *fact) for node, own in nodes.items() for fact in _facts(own)]
    values: dict[str, Counter[str | int]] = defaultdict(Counter)
    for _, kind, _, _, value in facts:
        values[kind][value] += 1
    for node, kind, gpu, owner, value in facts:
        (usual, count), total = values[kind].most_common(1)[0], values[kind].total()
        what = kind.partition(" of ")[0]
        if isinstance(value, int) and isinstance(usual, int):
            if value < usual and 2 * count > total:
                uuid = next(each.uuid for each in nodes[node].gpus if each.index == gpu)
                details = Details(uuid, advice=gpu_state.FIRST_CHECKS["pcie" if "PCIe" in what else "nvlink"])
                message = f"{owner} has {value} {what}, where its peers have {usual}."
                yield Symptom(node, message, "reboot", gpu, details=details)
        elif value != usual:
            yield Symptom(node, f"{owner} has {what} {value}, where {count} of {total} have {usual}.", gpu=gpu)


def _facts(own: Inventory) -> Iterator[tuple[str, int | None, str, str | int]]:
    """Each has its kind, its GPU, its owner's name and its value."""
    if own.driver:
        yield "driver", None, "It", own.driver
    for gpu in own.gpus:
        # A machine's slots may differ by design, so each is held against the same slot of the others.
        known = {"VBIOS": gpu.vbios or None, f"PCIe lanes of {gpu.index}": gpu.lanes, "NVLinks up": gpu.nvlinks}
        name = gpu_name(gpu.index, gpu.uuid)
        yield from ((kind, gpu.index, name, value) for kind, value in known.items() if value is not None)
    for port in (port for port in own.ports if port.firmware):
        yield f"firmware of {port.model}", None, f"NIC {port.name}", port.firmware
