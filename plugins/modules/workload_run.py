#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: workload_run
short_description: Run your own workload on GPU nodes, and measure it
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Runs an NVCRE WorkloadRun on every group of nodes, with the platform's NICs and variables, and writes the reports.
  - It resumes, cancels and reports as M(readiness.gpu.certification) does, and has the same return values.
  - A workload that fails does not fail the task, so look at RV(result).
  - Give O(image) and O(command), or O(spec), or a whole document in O(file) or O(definition).
    Without a document, the run's name defaults to V(workload).
extends_documentation_fragment: [readiness.gpu.cluster, readiness.gpu.cluster.nodes, readiness.gpu.run]
options:
  spec:
    description: The C(spec) of a WorkloadRun. O(image), O(command) and O(num_nodes) take precedence over its fields.
    type: dict
  image:
    description: The image to run.
    type: str
  command:
    description: What each pod runs, as a list of words, or as one string for C(/bin/sh).
    type: raw
  num_nodes:
    description: How many nodes make one job. V(1) if unset, which runs it on every node by itself.
    type: int
"""

EXAMPLES = r"""
- name: Run a command on every GPU node
  readiness.gpu.workload_run:
    image: nvcr.io/nvidia/pytorch:26.01-py3
    command: echo hello
  register: hello
  failed_when: hello.result | default('') != 'PASSED'

- name: Measure an all-reduce in pairs
  readiness.gpu.workload_run:
    name: pairs
    spec:
      image: nvcr.io/nvidia/pytorch:26.01-py3
      numNodes: 2
      framework:
        mpi:
          mpirunPath: /usr/local/mpi/bin/mpirun
          binary: /usr/local/bin/all_reduce_perf_mpi
          args: [-b, "8", -e, 1G, -f, "2"]
      bandwidthMeasurement:
        logProfileRef: nccl-bandwidth
  register: pairs
  failed_when: pairs.metrics.busBandwidthGBps.min < 0.1
"""

RETURN = r"""
result:
  description: V(PASSED), V(FAILED) or V(INCOMPLETE).
  returned: when reports are written
  type: str
reason:
  description: Why the result is not V(PASSED).
  returned: when reports are written
  type: str
metrics:
  description: Each measured metric's C(min), C(mean) and C(max) over the jobs.
  returned: when reports are written
  type: dict
  sample: {goodputRatio: {min: 0.91, mean: 0.93, max: 0.95}}
report_path:
  description: Absolute path of C(report.json). The pods' logs are in C(evidence/) beside it.
  returned: when reports are written
  type: str
"""
