"""What the judges noted about jobs, told once for all the nodes that it holds for."""

from __future__ import annotations

from collections import defaultdict

from ..errors import some
from ..verdicts.outcome import Outcome


def job_notes(outcome: Outcome) -> list[str]:
    nodes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for result in outcome.results:
        for note in result.judgement.notes:
            nodes[outcome.plan.checks[result.key.check].entry, note].update(result.nodes(outcome.plan))
    return [f"{entry} on {some(sorted(names))}: {note}" for (entry, note), names in sorted(nodes.items())]
