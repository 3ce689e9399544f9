"""The nodes that a run leaves in doubt, beyond those that it failed."""

from __future__ import annotations

from .outcome import Outcome


def doubted_nodes(outcome: Outcome) -> set[str]:
    """A borrowed partner is under suspicion only for the company that it kept."""
    nodes, partners = outcome.conclusion.nodes, outcome.plan.scope.partners if outcome.plan.scope else []
    suspect = {node.name for node in nodes if node.verdict == "suspect"} | unrepeated(outcome).keys()
    return {node.name for node in nodes if node.verdict == "failed"} | suspect.difference(partners)


def unrepeated(outcome: Outcome) -> dict[str, str]:
    """The search cleared these nodes for want of evidence, but one of them may be flaky. Each has its check's name."""
    return {
        name: check.entry
        for check in (outcome.plan.asked if outcome.conclusion.result != "PASSED" else ())
        for blame in (check.findings.unrepeated if check.findings else ())
        for name in blame.nodes
        if not blame.chance
    }
