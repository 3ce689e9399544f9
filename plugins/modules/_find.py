#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _find
short_description: Private. Work out what the next task must do
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Reads the cluster, and changes nothing.
options:
  what: {description: A question in C(provisioning/questions.py)., type: str, required: true}
  with: {description: Its arguments., type: dict, required: true}
"""

EXAMPLES = r"""
# See the role readiness.gpu.gpu_operator.
"""
