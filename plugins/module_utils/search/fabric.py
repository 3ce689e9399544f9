"""Describes the fabric as it was measured, for the report."""

from __future__ import annotations

import statistics
from collections.abc import Collection

from ..errors import some
from .findings import Fabric
from .sporadic import least_failure_share
from .survey import Survey


def describe_fabric(survey: Survey, failed: Collection[str]) -> Fabric | None:
    """A failed node is in no group, since its own fault hides its place."""
    if survey.case.size == 1 or not survey.jobs:
        return None
    speeds, groups = survey.speeds, _groups(survey, failed)
    place = {node: index for index, group in enumerate(groups) for node in group}
    placed = [job for job in survey.jobs if job.speed and place.keys() >= set(job.nodes)]
    across = [job.speed or 0 for job in placed if len({place[node] for node in job.nodes}) > 1]
    fewest_jobs = min((len(survey.jobs_of[node]) for node in place), default=0)
    can_compare = len(survey.nodes) > survey.case.size
    return Fabric(
        groups=groups,
        unit=speeds.unit,
        full_speed=round(speeds.full, 2) or None,
        speed_between_groups=round(statistics.median(across), 2) if across else None,
        noise=round(float(speeds.noise), 4),
        least_slowdown=round(speeds.least_slowdown, 3) if speeds.least_slowdown and can_compare else None,
        least_failure_share=round(least_failure_share(fewest_jobs), 2) if fewest_jobs and can_compare else None,
        disagreements=_disagreements(survey, groups),
        nvlink=survey.nvlink,
    )


def _groups(survey: Survey, failed: Collection[str]) -> list[list[str]]:
    measured = survey.finer_groups or survey.groups
    parted = {group for pair in measured.between for group in pair}
    found = [measured.members[group] for group in measured.members if group in parted]
    # Groups that were never tried together are not known to differ.
    for own in measured.on_island.values():
        found.append(sorted(node for group in own if group not in parted for node in measured.members[group]))
    found += [[node] for node in {*measured.lone, *survey.groups.lone} if _is_set_apart(survey, node)]
    kept = ([node for node in group if node not in failed] for group in found)
    return sorted(filter(None, kept), key=lambda group: (-len(group), group))


def _is_set_apart(survey: Survey, node: str) -> bool:
    return node in survey.groups.of or bool(survey.groups.against[node])


def _disagreements(survey: Survey, groups: list[list[str]]) -> list[str]:
    parts: dict[str, list[list[str]]] = {}
    for group in (group for group in groups if len(group) > 1):
        for rack in survey.case.racks_of(group) - {""}:
            parts.setdefault(rack, []).append([node for node in group if survey.case.rack(node) == rack])
    return [
        f"The labels put {some(own[0])} in rack {rack} with {some(node for part in own[1:] for node in part)}, "
        "but they were measured in different groups. Check the labels against the cabling."
        for rack, own in sorted(parts.items())
        if len(own) > 1
    ]
