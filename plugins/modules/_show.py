#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _show
short_description: Private. Prints text as it is
version_added: 0.2.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - The playbooks print with it. Its options may change in any release.
options:
  text: {description: What to print., type: str, required: true}
attributes:
  action:
    description: Is an action plugin alone.
    support: full
  check_mode:
    description: Prints the same.
    support: full
"""

EXAMPLES = r"""
# See the playbook readiness.gpu.compare.
"""
