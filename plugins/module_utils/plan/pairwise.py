"""Which checks go on to measure each node in pairs, because one weak node can hide in a large job that passes."""

from __future__ import annotations

from collections.abc import Sequence

from ..checks.kinds import kind_of
from ..model.plan import Check

_FEWEST_TO_COMPARE = 3


def measures_each_node(checks: Sequence[Check], index: int) -> bool:
    """Once in a run is enough, unless the document asks for `diagnose`."""
    check = checks[index]
    if check.search and check.search.diagnose:
        return check.job_size > 1
    return _can_measure(check) and not any(_covers(earlier, check) for earlier in checks[:index])


def _can_measure(check: Check) -> bool:
    across_nodes = check.job_size > 1 and len(_nodes(check)) >= _FEWEST_TO_COMPARE
    return bool(check.search) and kind_of(check).screens_in_pairs and across_nodes


def _covers(earlier: Check, check: Check) -> bool:
    as_far = earlier.scale != "intra-rack" or check.scale == "intra-rack"
    return _can_measure(earlier) and as_far and _nodes(earlier) >= _nodes(check)


def _nodes(check: Check) -> set[str]:
    return {node for group in check.groups for node in group.nodes}
