#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: history
short_description: Import earlier reports, and write the history of a GPU fleet
version_added: 0.2.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Writes C(history.json) and C(history.html), with the fleet's trend, each node's timeline, and the parts that are
    most likely to fail next.
  - It needs no cluster. In check mode it imports and writes nothing.
options:
  history_dir:
    description: The folder of the history on the controller. It is required.
    type: path
  reports:
    description:
      - Files C(report.json) to add first, or folders that are searched for them.
      - A run that the history already holds is skipped. If one file cannot be read, none is added.
    type: list
    elements: path
  simulated:
    description: Whether to show the history of simulated runs. If unset, that is shown only if there is no other.
    type: bool
  output_dir:
    description: The folder for the two files.
    type: path
    default: readiness-report
"""

EXAMPLES = r"""
- name: Import the reports of earlier runs, and write the page
  readiness.gpu.history:
    history_dir: gpu-history
    reports: [delivery/report.json]
  register: fleet
"""

RETURN = r"""
imported: {description: How many runs were new., returned: success, type: int}
runs: {description: How many runs the history holds., returned: success, type: int}
simulated: {description: Whether those runs were simulated., returned: success, type: bool}
at_risk:
  description: The 50 parts most likely to fail next, each with C(node), C(slot), C(part), C(score) and C(reasons).
  returned: success
  type: list
  elements: dict
history_path: {description: The path of C(history.json)., returned: success, type: str}
page_path: {description: The path of C(history.html)., returned: success, type: str}
"""
