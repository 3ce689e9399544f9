#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: measurement_info
short_description: Measure the bandwidth or goodput of an existing workload
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Reads the logs of the pods that match a selector, whatever started them, and changes nothing.
    It does the work of NVCRE's BandwidthMeasurement and GoodputMeasurement.
  - Pods that held the same rank one after another, and a container's last life but one, count as earlier attempts.
    Bandwidth is that of the latest.
  - It sees only what the kubelets still have, so not deleted pods, nor the older parts of a rotated log.
  - It fails while the logs show nothing to measure.
extends_documentation_fragment: [readiness.gpu.cluster]
options:
  namespace:
    description: The pods' namespace.
    type: str
    required: true
  selector:
    description: A label selector for the pods of one workload, such as C(jobset.sigs.k8s.io/jobset-name=NAME).
    type: str
    required: true
  log_profile:
    description:
      - A profile of the catalog by name, or a LogProfile as a mapping or YAML text.
      - Without one, the output of nccl-tests, Megatron-LM and NeMo is recognised.
    type: raw
  container:
    description: Whose log to read. Defaults to the profile's C(containerName), else C(node), else the pod's first.
    type: str
"""

EXAMPLES = r"""
- name: Wait for a TrainJob to end, and measure it
  readiness.gpu.measurement_info:
    namespace: "{{ training_namespace }}"
    selector: "{{ training_selector }}"
  register: measured
  until: measured.finished | default(false)
  retries: 60
  delay: 30
"""

RETURN = r"""
finished:
  description: Whether all the pods have ended. If not, the figures are provisional.
  returned: success
  type: bool
pods:
  description: The pods whose logs were read.
  returned: success
  type: list
  elements: str
bandwidth:
  description: By rising message size, C(size_bytes), the mean C(algbw) and C(busbw) in GB/s, and C(samples).
  returned: success
  type: list
  elements: dict
wrong:
  description: How many wrong values nccl-tests counted.
  returned: success
  type: int
transport:
  description: The networks that NCCL says it used.
  returned: success
  type: list
  elements: str
goodput:
  description: What the filter P(readiness.gpu.goodput#filter) returns. Null with fewer than two training steps.
  returned: success
  type: dict
steps:
  description: The C(current) and C(highest) step, and that of the latest C(checkpoint). Null without training steps.
  returned: success
  type: dict
nan_loss:
  description: Whether the loss became NaN.
  returned: success
  type: bool
"""
