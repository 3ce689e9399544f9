#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _plan
short_description: Private. Check a provisioning role, and say what its tasks must do
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Reads the role's variables and its cluster, refuses what cannot work, and changes nothing.
  - Returns the settings, the role's findings, and the C(python) and C(environment) that keep tasks on that cluster.
options:
  role: {description: The role., type: str, required: true}
  early: {description: Decide only what is known before the cluster or the hosts are reached., type: bool}
  given: {description: What earlier tasks found., type: dict}
"""

EXAMPLES = r"""
# See the role readiness.gpu.trainer.
"""
