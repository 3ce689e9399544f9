"""Why a node that passed may still not be released."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..fleet import drift
from ..judging.measurement import Measurement
from ..judging.probes import rails
from ..reporting.outcome import Outcome
from ..search.findings import FabricFault
from .marks import Standing

Doubt = tuple[str, str]  # a node, and a sentence on it


def of_the_run(outcome: Outcome) -> dict[str, str]:
    """Another run of the same checks would leave these as they are."""
    passed = [node for node in outcome.conclusion.nodes if node.verdict == "passed"]
    uninspected = "It has no inventory. Add preflight/inventory to the checks, as handoff itself does."
    found = dict(_unlimited(outcome)) | {node.name: uninspected for node in passed if not node.signals.inventory}
    return {node.name: found[node.name] for node in passed if node.name in found}


def of_nodes(outcome: Outcome, nodes: Mapping[str, Standing]) -> dict[str, str]:
    plan, found = outcome.plan, dict(_unrepeated(outcome))
    faults = outcome.fabric_faults
    passed = [node.name for node in outcome.conclusion.nodes if node.verdict == "passed"]
    for name in passed:
        if fault := next((fault for fault in faults if _touches(fault, name, plan.racks.get(name))), None):
            found[name] = f"A fault of the fabric touches it. {fault.message}"
        elif changes := _changes(plan.identities.get(name, {}), nodes.get(name)):
            found[name] = f"It has changed since the run: it {', and '.join(changes)}. Certify it again."
    return {name: found[name] for name in passed if name in found}


def _changes(before: dict[str, str], now: Standing | None) -> list[str]:
    """Only a reboot lets a GPU be swapped, which the Node object would not show."""
    found = drift.of_node(before, now.identity if now else None)
    if found or not now:
        return found
    return ["was rebooted"] if drift.rebooted(before, now.identity) else [] if now.ready else ["is not Ready"]


def _touches(fault: FabricFault, node: str, rack: str | None) -> bool:
    return node in fault.nodes if fault.kind in ("group", "path") else fault.rack in (None, rack)


def _unrepeated(outcome: Outcome) -> Iterator[Doubt]:
    """The search cleared these nodes for want of evidence, but one of them may be flaky."""
    for check in outcome.plan.asked if outcome.conclusion.result != "PASSED" else ():
        for blame in check.findings.unrepeated if check.findings else ():
            why = f"It was in a job of {check.entry} whose failure did not recur. Certify it again."
            yield from ((name, why) for name in blame.nodes if not blame.chance)


def _unlimited(outcome: Outcome) -> Iterator[Doubt]:
    """A rail takes no threshold, so a limit on another job across the network stands for it."""
    plan = outcome.plan
    networked: set[str] = set()
    loose: list[tuple[list[str], str, str]] = []
    for result in outcome.results:
        check, names = plan.checks[result.key.check], result.nodes(plan)
        speeds = [each for each in result.judgement.measurements if each.unit == "GB/s"]
        if not speeds or result.judgement.status != "passed" or (check.stage and not check.stage.own_shape):
            continue
        if any(map(_held, speeds)):
            networked.update(names if len(names) > 1 else ())
        else:
            loose.append((names, check.entry, speeds[0].metric))
    for names, entry, metric in loose:
        why = f"The bandwidth of {entry} had no limit. Set a threshold, certify_expect or certify_baseline."
        yield from ((name, why) for name in names if metric != rails.METRIC or name not in networked)


def _held(measurement: Measurement) -> bool:
    """Peers are no limit: all may be slow."""
    return bool(measurement.limit) or any(each.origin == "baseline" for each in measurement.comparisons)
