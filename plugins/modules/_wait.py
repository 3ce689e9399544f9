#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _wait
short_description: Private. Wait for a part of the cluster
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Prints what it waits for, and at the end names the nodes and pods that are stuck. Check mode does not wait.
options:
  for: {description: A wait in C(provisioning/questions.py)., type: str, required: true}
  with: {description: Its arguments., type: dict}
  seconds: {description: How long it may last., type: float, required: true}
"""

EXAMPLES = r"""
# See the role readiness.gpu.trainer.
"""
