"""Holds a cluster's nodes against what the GPU Operator supports, before it is installed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..errors import ReadinessError, some
from ..model.job import Object
from .gpu_support import WAIVER, Gap, Requirements, driver_system
from .objects import has_gpu, is_quarantined, name_of, status_of, without_control_plane
from .task import Task, listed
from .values import at


def compare(
    task: Task,
    needs: Requirements,
    kubernetes: str,
    nodes: Sequence[Object],
    expected: Sequence[str],
    *,
    one_driver_image: bool,
) -> None:
    """Refuses what cannot work, and warns of what is untested."""
    if not needs.support:
        task.say(f"What GPU Operator {needs.version} supports is not known here, so the nodes are not compared with it")
        return
    nodes = [node for node in nodes if not is_quarantined(node)]
    named = [node for node in nodes if name_of(node) in expected]
    known = named or without_control_plane([node for node in nodes if has_gpu(node)])
    gaps = {name_of(node): needs.gaps(kubernetes, *_software(node)) for node in known or without_control_plane(nodes)}
    # Nothing shows which nodes have GPUs until the operator labels them, so those that are fit may be the ones.
    certain = bool(known) or all(any(gap.blocks for gap in own) for own in gaps.values())
    affected: dict[Gap, list[str]] = defaultdict(list)
    for name, own in gaps.items():
        for gap in own:
            affected[gap].append(name)
    found = [Gap(f"{some(names)}: {gap.text}", gap.blocks and certain) for gap, names in affected.items()]
    found += [] if gaps else needs.gaps(kubernetes)
    systems = sorted({driver_system(_software(node)[0]) for node in known} - {""})
    if one_driver_image and len(systems) > 1:
        text = f"The GPU nodes run {' and '.join(systems)}, but a ClusterPolicy has one driver image. Use one system"
        found.append(Gap(f"{text}, or set driver.nvidiaDriverCRD.enabled in gpu_operator_values.", not needs.waived))
    report(task, found)


def report(task: Task, gaps: Sequence[Gap]) -> None:
    task.warnings += [gap.text for gap in gaps if not gap.blocks]
    if blocking := [gap.text for gap in gaps if gap.blocks]:
        raise ReadinessError(f"The GPU Operator would not work here:\n{listed(blocking)}\n{WAIVER}")


def _software(node: Object) -> tuple[str, str]:
    info = at(status_of(node), "nodeInfo", {})
    return info.get("osImage", ""), info.get("containerRuntimeVersion", "")
