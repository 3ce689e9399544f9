# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

"""The hosts of a play that works on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
name: _hosts
short_description: Private. The hosts of a playbook's first play
version_added: 0.2.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Gives V(localhost). Under C(--limit) it gives every host, so that the play runs and can refuse the limit.
  - Without an inventory no play could run, so it refuses the limit itself.
options:
  reports:
    description: Whether that refusal replaces the result in C(certify_output_dir).
    type: bool
    default: false
"""

EXAMPLES = r"""
# See the playbook readiness.gpu.certify.
"""

RETURN = r"""
_raw:
  description: A pattern of hosts.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.limit import is_limited, replace_result


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Any = None, **options: Any) -> list[str]:
        if not is_limited(variables):
            return ["localhost"]
        if variables["groups"]["all"]:
            return ["all:localhost"]
        message = "--limit selects no host, since the inventory is empty. Remove it."
        if options.get("reports"):
            replace_result(variables, self._templar, message)
        raise AnsibleError(message)
