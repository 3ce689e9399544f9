#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: analysis
short_description: Judge nccl-tests logs that any launcher made
version_added: 0.2.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Reads every log under a folder, takes the nodes from each run's rank lines, and compares like runs.
  - It names faulty nodes, groups and paths, and writes the same reports as M(readiness.gpu.certification).
  - It needs no cluster, and never signs a certificate or releases a node.
  - The task succeeds whatever the result. In check mode it writes nothing.
options:
  logs:
    description: The folder, which is searched recursively. Logs may be compressed with gzip.
    type: path
  output_dir:
    description: The folder for the reports.
    type: path
    default: readiness-report
  name:
    description: The name in the reports. V(analysis) if unset.
    type: str
  expect:
    description: What was paid for, as for M(readiness.gpu.certification). With the NICs, speeds have a limit.
    type: dict
  tolerance:
    description: The share by which a job or a node may be slower than its peers. V(0.15) and V(0.05) if unset.
    type: raw
  catalog_dir:
    description: A folder of your own catalog files on the controller.
    type: path
  _call:
    description: Private. The action plugin fills it in.
    type: dict
"""

EXAMPLES = r"""
- name: Judge the logs of an all-pairs run
  readiness.gpu.analysis:
    logs: "{{ nccl_logs }}"
    output_dir: "{{ nccl_logs }}/report"
  register: analysed
"""

RETURN = r"""
result:
  description: V(PASSED), V(FAILED) or V(INCOMPLETE).
  returned: success
  type: str
reason:
  description: Why the result is not V(PASSED).
  returned: success
  type: str
failed_nodes:
  description: Up to 200 nodes that are at fault. C(suspect_nodes) and C(untested_nodes) are likewise.
  returned: success
  type: list
  elements: str
report_path:
  description: The path of C(report.json).
  returned: success
  type: str
"""
