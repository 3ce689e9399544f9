#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _host_info
short_description: Private. Describe a host that is to join or leave a cluster
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Needs root, and Python 3.9 or later.
options:
  name: {description: The node's name. By default the hostname., type: str}
  commands: {description: Programs to look for., type: list, elements: str, default: []}
  modules: {description: Kernel modules to look for., type: list, elements: str, default: []}
  own: {description: The host's variables to return with the rest., type: dict, default: {}}
"""

EXAMPLES = r"""
# See the role readiness.gpu.node_join.
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import ReadinessError
from ..module_utils.host.machine import Machine, inspect


def main() -> None:
    options = {
        "name": {"type": "str"},
        "commands": {"type": "list", "elements": "str", "default": []},
        "modules": {"type": "list", "elements": "str", "default": []},
        "own": {"type": "dict", "default": {}},
    }
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    params = module.params
    try:
        found = inspect(Machine(module.run_command), params["name"], params["commands"], params["modules"])
    except (ReadinessError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(host=params["own"] | found)


if __name__ == "__main__":
    main()
