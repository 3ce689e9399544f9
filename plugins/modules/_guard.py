#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _guard
short_description: Private. Refuses a limit or a variable that a playbook would pass over
version_added: 0.2.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - The playbooks begin with it. Its options may change in any release.
options:
  selects: {description: Whether the playbook takes a limit that includes localhost., type: bool, default: false}
  variables: {description: The prefixes whose variables are checked., type: list, elements: str, default: []}
  reports: {description: Whether it replaces the result in C(certify_output_dir)., type: bool, default: false}
attributes:
  action:
    description: Is an action plugin alone.
    support: full
  check_mode:
    description: Refuses the same, and replaces no result.
    support: full
"""

EXAMPLES = r"""
# See the playbook readiness.gpu.certify.
"""
