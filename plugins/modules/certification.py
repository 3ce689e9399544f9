#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: certification
short_description: Certify a GPU cluster under load
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Runs the checks of an NVCRE Certification, WorkloadRun, Workflow or Job as pods, judges their logs,
    and writes the reports.
  - The run's journal lives in the cluster. An unfinished run of the same name and spec is resumed;
    a finished one is run afresh.
  - A cluster that falls short does not fail the task, so look at RV(result).
    The task fails when the run could not be started or carried on.
  - Give at most one of O(file), O(definition), O(categories) and O(suite). With none, the V(smoke) suite runs.
extends_documentation_fragment:
  - readiness.gpu.cluster
  - readiness.gpu.cluster.nodes
  - readiness.gpu.run
  - readiness.gpu.scheduler
  - readiness.gpu.scheduler.jobs
options:
  categories:
    description: Catalog entries, as C(domain/variant), to run with their defaults.
    type: list
    elements: str
  suite:
    description: A suite of the catalog.
    type: str
  expect:
    description:
      - What was paid for. A shortfall fails the run.
      - Takes C(nodes) (a count or names), C(gpus_per_node), and C(fabric)
        (V(ib), V(roce), V(rdma) for any fast fabric, V(efa), V(tcpxo) or V(tcp)).
      - C(nics) on each node, their C(nic_gbps) and the C(oversubscription) between racks set the expected bandwidth.
      - C(network_bandwidth), C(node_bandwidth), C(host_bandwidth) and C(gpu_tflops) say what healthy hardware reaches.
    type: dict
  nodes:
    description: The only nodes to certify, as names or ranges such as V(gpu-[01-04]), listed or separated by commas.
    type: raw
  node_selector:
    description: Labels that the nodes to certify must have, as a mapping or as C(key=value) pairs.
    type: raw
  image:
    description: An image that takes the place of NVIDIA's PyTorch image in the catalog's checks.
    type: str
  image_pull_secrets:
    description: Names of pull secrets in the run's namespace. One given as C(NAMESPACE/NAME) is copied for the run.
    type: raw
  source_repo:
    description: A git mirror of Megatron-LM, for the checks that clone it.
    type: str
  priority_class:
    description: The PriorityClass of every pod.
    type: str
  runtime_class:
    description: The RuntimeClass of every pod.
    type: str
  tolerations:
    description: Tolerations, or taints as C(key=value:effect). Pods then tolerate these in place of every taint.
    type: raw
  labels:
    description: Labels for every job and pod, as a mapping or as C(key=value) pairs.
    type: raw
  annotations:
    description: Annotations for every job and pod, as a mapping or as C(key=value) pairs.
    type: raw
  queue:
    description: The queue that jobs wait in, as C(kueue/NAME), C(volcano/NAME) or C(kai/NAME).
    type: str
  driver_check:
    description: Whether a node whose driver is too old for the image's CUDA is left untested. V(true) if unset.
    type: bool
  signing_key:
    description:
      - An Ed25519 or ECDSA private key in PEM, or the path of one on the controller.
      - A pass then also writes C(certificate.json).
    type: str
  valid_for:
    description: How long after the run's end the certificate holds. V(30d) if unset.
    type: str
  _handoff:
    description: Private. The roles C(readiness.gpu.handoff) and C(readiness.gpu.recheck) fill it in.
    type: dict
"""

EXAMPLES = r"""
- name: Run an all-reduce over all GPU nodes, and hold it to 0.5 GB/s
  readiness.gpu.certification:
    definition:
      apiVersion: nvcre.nvidia.com/v1alpha1
      kind: Certification
      metadata:
        name: gate
      spec:
        target: {}
        maxBytes: 1G
        numCycles: 1
        thresholds:
          busBandwidthGBps: value >= 0.5
        categories:
          - domain: communication
            variant: nccl-all-reduce
  register: gate
  failed_when: gate.result | default('') != 'PASSED'

- name: Remove that run's journal from the cluster
  readiness.gpu.certification:
    name: gate
    state: absent
"""

RETURN = r"""
result:
  description: V(PASSED), V(FAILED), V(INCOMPLETE), or from O(state=reported) also V(RUNNING).
  returned: when reports are written
  type: str
reason:
  description: Why the result is not V(PASSED), with the fix where there is one.
  returned: when reports are written
  type: str
failed_nodes:
  description: The first 200 nodes with the verdict C(failed). The report has all.
  returned: when reports are written
  type: list
  elements: str
suspect_nodes:
  description: The first 200 nodes with the verdict C(suspect).
  returned: when reports are written
  type: list
  elements: str
untested_nodes:
  description: The first 200 nodes with the verdict C(untested).
  returned: when reports are written
  type: list
  elements: str
metrics:
  description: For each measured metric, such as C(goodputRatio), its C(min), C(mean) and C(max) over the jobs.
  returned: when reports are written
  type: dict
report_path:
  description: Absolute path of C(report.json).
  returned: when reports are written
  type: str
certificate_path:
  description: Absolute path of C(certificate.json).
  returned: on a pass, with O(signing_key)
  type: str
simulated:
  description: Whether any targeted node is simulated or has stand-in GPUs.
  returned: with a plan or a report
  type: bool
name:
  description: The run's name.
  returned: unless there was no run to cancel
  type: str
namespace:
  description: The run's namespace.
  returned: unless there was no run to cancel
  type: str
run_id:
  description: Tells this run from earlier ones of the same name.
  returned: when there is a run
  type: str
jobs:
  description: How many jobs the run would start.
  returned: with a plan
  type: int
images:
  description: The images that the run would pull, under their own names and not a mirror's.
  returned: with a plan
  type: list
  elements: str
images_path:
  description: Absolute path of C(images.txt), which lists them.
  returned: when O(state=planned), outside check mode
  type: str
manifests_path:
  description: Absolute path of C(manifests.yaml).
  returned: when O(state=planned), outside check mode
  type: str
"""
