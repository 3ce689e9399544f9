#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: certificate_info
short_description: Check a GPU cluster's signed certificate
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Checks the signature, the expiry and the digests of the evidence. That needs no cluster.
  - A certificate that does not hold does not fail the task, so look at RV(valid).
extends_documentation_fragment:
  - readiness.gpu.cluster
  - readiness.gpu.scheduler
  - readiness.gpu.scheduler.jobs
options:
  certificate:
    description: Path to C(certificate.json) on the controller. It is required.
    type: path
  public_key:
    description: The signer's public key in PEM, or the path of one on the controller. It is required.
    type: str
  evidence_dir:
    description: The folder with C(evidence.tar.gz) or its contents, if it is not the certificate's.
    type: path
  allow_simulated:
    description: Whether to accept a certificate of simulated nodes.
    type: bool
    default: false
  live:
    description:
      - Also hold the cluster against the certificate.
      - To read the GPUs' UUIDs, it runs the inventory check on the idle nodes, and removes it. Check mode does not.
    type: bool
    default: false
  namespace:
    description: Where that check's pods go. V(gpu-readiness) if unset.
    type: str
"""

EXAMPLES = r"""
- name: Check a test cluster's certificate, offline
  readiness.gpu.certificate_info:
    certificate: delivery/certificate.json
    public_key: provider.pub
    allow_simulated: true
  register: certificate
  failed_when: not certificate.valid | default(false)
"""

RETURN = r"""
valid:
  description: Whether there is no problem.
  returned: success
  type: bool
problems:
  description: The first 20 reasons why it is not valid.
  returned: success
  type: list
  elements: str
drift:
  description: With O(live), the first 200 differences from the cluster, each as C(node) and C(message).
  returned: success
  type: list
  elements: dict
name: {description: The run's name., returned: if the signature holds, type: str}
run_id: {description: The run's id., returned: if the signature holds, type: str}
simulated: {description: Whether the nodes were simulated., returned: if the signature holds, type: bool}
expires_at: {description: When it expires., returned: if the signature holds, type: str}
node_count: {description: How many nodes it covers., returned: if the signature holds, type: int}
"""
