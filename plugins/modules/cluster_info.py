#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Describe a cluster's GPU nodes, stack and certification runs
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Reads the platform, GPUs, NIC resources and racks from the Node objects, says which nodes could not be tested and
    why, and lists the stack's components, the catalog and the runs in the cluster. Changes nothing.
  - Says which nodes a handoff has released or put in quarantine, and which releases are expiring or have expired.
extends_documentation_fragment:
  - readiness.gpu.cluster
  - readiness.gpu.cluster.nodes
  - readiness.gpu.scheduler
options:
  show:
    description: Also print it all as text.
    type: bool
    default: false
  expiring_within:
    description: A release counts as expiring once it has this long left.
    type: str
    default: 7d
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Look at the cluster
  readiness.gpu.cluster_info:
  register: cluster

- name: Stop unless every GPU node can be tested
  ansible.builtin.assert:
    that: cluster.nodes | rejectattr('testable') | length == 0
"""

RETURN = r"""
platform:
  description: The GPU nodes' platform; V(mixed) if they differ, V(unknown) if there are none.
  returned: always
  type: str
  sample: aws
gpu:
  description: The architecture that most nodes have, or V(unknown).
  returned: always
  type: str
  sample: h100
gpus_per_node:
  description: GPUs on each node that can be tested; null if none can.
  returned: always
  type: int
simulated:
  description: Whether any node is simulated or has stand-in GPUs.
  returned: always
  type: bool
nodes:
  description: The GPU nodes, by name.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: The Node's name., type: str}
    platform: {description: Its platform., type: str}
    gpu: {description: Its GPU architecture or null., type: str}
    product: {description: Its GPU model or null., type: str}
    gpus: {description: Its allocatable C(nvidia.com/gpu)., type: int}
    partitioning: {description: "V(MIG), V(time-slicing), V(MPS sharing) or null.", type: str}
    ready: {description: Whether it is Ready., type: bool}
    cordoned: {description: Whether it is cordoned., type: bool}
    rack: {description: Its rack or null., type: str}
    testable: {description: Whether a run on all GPU nodes would test it., type: bool}
    finding: {description: Why it would not or null., type: str}
    standing:
      description:
        - V(released), V(expiring), V(expired), V(doubted), V(quarantined) or V(uncertified).
        - A V(doubted) node still has the label, but has been tainted as uncertified, or has been in doubt in a later
          run. That run shows only if its journal can be read.
      type: str
    certified_until: {description: When its release ends or null., type: str}
    certified_suite: {description: The suite that it was released on or null., type: str}
    quarantine_reason: {description: Why it is in quarantine or null., type: str}
    marked_by: {description: "The run that released it or put it in quarantine, or null.", type: str}
released_nodes:
  description: The nodes whose release holds, including those whose release is expiring.
  returned: always
  type: list
  elements: str
expiring_nodes:
  description: The nodes whose release ends within O(expiring_within).
  returned: always
  type: list
  elements: str
expired_nodes:
  description: The nodes that still have the label, though their release has ended.
  returned: always
  type: list
  elements: str
quarantined_nodes:
  description: The nodes in quarantine.
  returned: always
  type: list
  elements: str
racks:
  description: Each rack's nodes.
  returned: always
  type: dict
nic_resources:
  description: The NIC resources that any GPU node advertises.
  returned: always
  type: list
  elements: str
notes:
  description: What could not be told from the nodes.
  returned: always
  type: list
  elements: str
catalog:
  description: Each catalog entry's description.
  returned: always
  type: dict
suites:
  description: Each suite's description.
  returned: always
  type: dict
kubernetes_version:
  description: The API server's version; null with O(nodes_file).
  returned: always
  type: str
components:
  description:
    - The parts that the provisioning roles install, each judged by the test that its role waits for.
    - Null with O(nodes_file), or without the right to list Secrets, where Helm keeps its records.
  returned: always
  type: list
  elements: dict
  contains:
    name: {description: "The role's name, or V(vcluster_platform).", type: str}
    release: {description: Its Helm release as C(NAMESPACE/NAME) or null., type: str}
    version: {description: Its chart's version or null., type: str}
    state: {description: "V(ready), V(not_ready), V(pending), V(failed), V(absent) or V(unknown).", type: str}
    detail: {description: "What is wrong, or NVCA's own version, or null.", type: str}
runs:
  description:
    - The runs whose journals are in the cluster, each with C(name), C(namespace), C(run_id), C(result), C(jobs),
      C(jobs_done), C(started) and C(updated).
    - Null with O(nodes_file), or without the right to list ConfigMaps in all namespaces.
  returned: always
  type: list
  elements: dict
"""
