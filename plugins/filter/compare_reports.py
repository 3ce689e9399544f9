"""The compare_reports filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ReadinessError
from ..plugin_utils.plain import plain

DOCUMENTATION = r"""
name: compare_reports
short_description: Say what changed between two reports
version_added: 0.1.0
author: The readiness.gpu maintainers
description:
  - Compares the results, each node's verdict and hardware, and the median of each metric over jobs of one shape.
positional: later
options:
  _input:
    description: The earlier C(report.json), as text or as a mapping.
    type: raw
    required: true
  later:
    description: The later one.
    type: raw
    required: true
  tolerance:
    description: The share by which a speed may fall.
    type: float
    default: 0.15
"""

EXAMPLES = r"""
- name: Check that a run is no worse than the one that was delivered
  ansible.builtin.assert:
    that: not (delivered | readiness.gpu.compare_reports(latest)).regressed
  vars:
    delivered: "{{ lookup('file', 'delivery/report.json') }}"
    latest: "{{ lookup('file', 'delivery/report.json') }}"
"""

RETURN = r"""
_value:
  description: The differences.
  type: dict
  contains:
    regressed: {description: "Whether the result, a verdict or a speed became worse, or is not comparable.", type: bool}
    not_comparable: {description: A sentence on each node and each speed that only the earlier run has., type: list}
    before: {description: The earlier result., type: str}
    after: {description: The later result., type: str}
    simulated: {description: Whether either run was simulated., type: bool}
    verdicts:
      description: For each node whose verdict changed, C(name), C(before) and C(after). Null means not in that run.
      type: list
    drift: {description: "Changes of machine, GPU, driver or kernel, as C(node) and C(message).", type: list}
    measurements:
      description: >-
        For each check, metric and shape of job, C(entry), C(metric), C(unit), C(nodes_per_job), the medians C(before)
        and C(after), their C(change) as a share, and C(regressed).
      type: list
    text: {description: The same for people., type: str}
"""


def compare_reports(earlier: object, later: object, tolerance: Any = 0.15) -> dict[str, Any]:
    try:
        share = float(tolerance)
    except (TypeError, ValueError):
        share = -1
    if not 0 <= share <= 1:
        raise AnsibleFilterError(f"compare_reports: tolerance should be a share from 0 to 1, not '{tolerance}'.")
    try:
        from ..module_utils.reports.comparison import compare

        return compare(plain(earlier), plain(later), share)
    except ImportError as error:
        raise AnsibleFilterError(f"compare_reports needs the libraries of requirements.txt: {error}.") from None
    except ReadinessError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"compare_reports": compare_reports}
