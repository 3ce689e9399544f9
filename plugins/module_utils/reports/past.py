"""report.json's history: what earlier runs added to this one's verdicts."""

from __future__ import annotations

from ..limits.learned import fleet_shifts
from ..units import format_time
from ..verdicts.offenders import repeat_offenders
from ..verdicts.outcome import Outcome
from .category import Json


def describe_past(outcome: Outcome) -> Json:
    """Empty for a run that has no history."""
    plan, results = outcome.plan, outcome.results
    if not plan.past:
        return {}
    passed = {node.name for node in outcome.conclusion.nodes if node.verdict == "passed"}
    shifts = fleet_shifts(plan, results)
    return {
        "fleetDrops": [
            {"entry": each.shape.entry, "metric": each.shape.metric, "drop": round(each.drop, 4), "nodes": each.nodes}
            | {"change": " and ".join(each.differences) or None, "message": each.message}
            for each in shifts
            if each.drop
        ],
        "notCompared": [{"message": each.message} for each in shifts if each.level is None],
        "repeatOffenders": [
            {
                "node": name,
                "failures": [
                    {"runId": f.run_id, "node": f.node, "endedAt": format_time(f.ended)} for f in each.offences
                ],
                "loadSeconds": round(each.load),
                "neededSeconds": round(each.needed),
                "cleared": each.proven and name in passed and outcome.ended is not None,
                "message": each.message,
            }
            for name, each in repeat_offenders(plan, results).items()
        ],
    }


def notes_on(past: Json) -> list[str]:
    """An offender that is not cleared has the reason in its verdict."""
    cleared = [each for each in past.get("repeatOffenders", []) if each["cleared"]]
    return [each["message"] for each in (*past.get("fleetDrops", []), *past.get("notCompared", []), *cleared)]
