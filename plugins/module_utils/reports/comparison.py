"""What changed between two reports: the result, the verdicts, the hardware and the figures."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator

from ..documents.baseline import SPEEDS, shape
from ..errors import ReadinessError, counted
from ..logs.given import log_text
from ..model import drift
from .boxes import banner, bullets, card
from .category import Json
from .reading import VERDICTS, entry_names
from .results_file import FORMAT_VERSION

_MORE_IS_BETTER = (*SPEEDS, "hostToDeviceGBps", "deviceToHostGBps", "goodputRatio", "avgTFLOPsPerGPU")


def compare(earlier: object, later: object, tolerance: float) -> Json:
    before, after = _read(earlier, "The earlier report"), _read(later, "The later report")
    try:
        found = _differences(before, after, tolerance)
        return found | {"text": _text(before, after, found)}
    except (KeyError, TypeError, ValueError) as error:
        raise ReadinessError(f"One of the reports is damaged, or has been edited ({error!r}).") from None


def _read(given: object, what: str) -> Json:
    try:
        report = given if isinstance(given, dict) else json.loads(log_text(given, "compare_reports"))
    except (ValueError, RecursionError) as error:
        raise ReadinessError(f"{what} is not JSON: {error}. Give a report.json.") from None
    if not isinstance(report, dict) or not {"formatVersion", "nodes", "categories"} <= report.keys():
        raise ReadinessError(f"{what} is not a report.json of readiness.gpu.")
    if report["formatVersion"] != FORMAT_VERSION:
        raise ReadinessError(f"{what} has format {report['formatVersion']}. Upgrade the collection.")
    return report


def _differences(before: Json, after: Json, tolerance: float) -> Json:
    old, new = ({node["name"]: node for node in report["nodes"]} for report in (before, after))
    verdicts = [
        {"name": name, "before": was, "after": now}
        for name in sorted({*old, *new})
        if (was := old.get(name, {}).get("verdict")) != (now := new.get(name, {}).get("verdict"))
    ]
    figures = list(_figures(_medians(before), _medians(after), tolerance))
    worse = any(
        each["before"] and each["after"] and VERDICTS.index(each["after"]) < VERDICTS.index(each["before"])
        for each in verdicts
    )
    lacking = [f"{each['name']} is not in the later run." for each in verdicts if not each["after"]]
    lacking += [
        f"The later run has no {each['metric']} of {each['entry']} on {counted(each['nodes_per_job'], 'node')}."
        for each in _unmatched(_medians(before), _medians(after), tolerance)
    ]
    failed = before["result"] == "PASSED" != after["result"]
    return {
        "before": before["result"],
        "after": after["result"],
        "simulated": before["simulated"] or after["simulated"],
        "regressed": failed or worse or bool(lacking) or any(each["regressed"] for each in figures),
        "not_comparable": lacking,
        "verdicts": verdicts,
        "drift": [{"node": n, "message": each} for n in sorted(old.keys() & new) for each in _drift(old[n], new[n])],
        "measurements": figures,
    }


def _drift(old: Json, new: Json) -> Iterator[str]:
    if "identity" in new:
        yield from drift.of_node(old.get("identity", {}), new["identity"])
    if old["gpus"] and new["gpus"]:
        yield from drift.of_gpus(old["gpus"], new["gpus"])
    if old["driver"] and new["driver"] not in (None, old["driver"]):
        yield f"runs driver {new['driver']}, and ran {old['driver']}"


def _unmatched(before: dict[tuple[str, str], Json], after: dict[tuple[str, str], Json], gap: float) -> Iterator[Json]:
    """The earlier speeds that nothing answers for. A job on as many nodes or more does, if it is as fast."""
    for (entry, shaped), old in before.items():
        answered = (entry, shaped) in after or any(
            (key[0], new["metric"]) == (entry, old["metric"])
            and len(new["nodes"]) >= len(old["nodes"])
            and not _is_worse(old, old["value"], new["value"], gap)
            for key, new in after.items()
        )
        if _better(old) and not answered:
            yield {"entry": entry, "metric": old["metric"], "nodes_per_job": len(old["nodes"])}


def _better(measurement: Json) -> str | None:
    return measurement.get("better") or ("higher" if measurement["metric"] in _MORE_IS_BETTER else None)


def _is_worse(measurement: Json, was: float, now: float, gap: float) -> bool:
    if _better(measurement) == "lower":
        return now * (1 - gap) > was
    return bool(_better(measurement)) and now < was * (1 - gap)


def _medians(report: Json) -> dict[tuple[str, str], Json]:
    """Only jobs of one shape can be compared."""
    alike: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for entry, category in zip(entry_names(report), report["categories"], strict=True):
        for each in category["measurements"]:
            alike[entry, shape(each["metric"], len(each["nodes"]), each.get("sizeBytes"))].append(each)
    return {key: own[0] | {"value": statistics.median(each["value"] for each in own)} for key, own in alike.items()}


def _figures(before: dict[tuple[str, str], Json], after: dict[tuple[str, str], Json], gap: float) -> Iterator[Json]:
    for key, sample in (before | after).items():
        was, now = before.get(key, {}).get("value"), after.get(key, {}).get("value")
        change = round(now / was - 1, 4) if was and now is not None else None
        yield {
            "entry": key[0],
            "metric": sample["metric"],
            "unit": sample["unit"],
            "nodes_per_job": len(sample["nodes"]),
            "before": was,
            "after": now,
            "change": change,
            "regressed": bool(was and now is not None and _is_worse(sample, was, now, gap)),
        }


def _text(before: Json, after: Json, found: Json) -> str:
    def figure(each: Json) -> str:
        values = " to ".join("none" if value is None else f"{value:.5g}" for value in (each["before"], each["after"]))
        change = "" if each["change"] is None else f" ({each['change']:+.1%}{', WORSE' * each['regressed']})"
        what = f"{each['entry']} on {counted(each['nodes_per_job'], 'node')}, {each['metric']}"
        return f"{what}: {values} {each['unit']}".strip() + change

    figures = sorted(found["measurements"], key=lambda each: not each["regressed"])
    sections = {
        "Runs": [
            f"{each['name']} ({each['runId']}), {each['startedAt']}: {each['result']}" for each in (before, after)
        ],
        "Verdicts": [f"{v['name']}: {v['before'] or 'absent'} to {v['after'] or 'absent'}" for v in found["verdicts"]],
        "Not comparable": found["not_comparable"],
        "Hardware": [f"{each['node']} {each['message']}" for each in found["drift"]],
        "Medians": list(map(figure, figures)),
    }
    cards = [line for title, items in sections.items() if items for line in card(title, bullets(items, 40))]
    verdict = "The later run is worse." if found["regressed"] else "The later run is no worse."
    verdict = "The later run is worse, or not comparable." if found["not_comparable"] else verdict
    return "\n".join([*banner("Comparison", simulated=found["simulated"]), *cards, verdict])
