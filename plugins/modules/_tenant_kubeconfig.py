#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _tenant_kubeconfig
short_description: Private. Keep a working kubeconfig for a tenant
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Writes the file only if it leads to the tenant, and lets the Platform forward the tenant's tokens.
options:
  printed: {description: What C(vcluster platform connect) printed., type: str}
"""

EXAMPLES = r"""
# See the role readiness.gpu.vcluster.
"""
