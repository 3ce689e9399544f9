#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _join
short_description: Private. Join a host to a cluster, or reset it
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Runs kubeadm or vCluster's script. It is one task, so that a failed join is undone and the token leaves the disk
    even if the connection is lost.
options:
  state: {description: Whether to join or reset., type: str, required: true, choices: [present, absent]}
  token: {description: The bootstrap token., type: str}
  given: {description: How to join., type: dict, required: true}
"""

EXAMPLES = r"""
# See the role readiness.gpu.node_join.
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import ReadinessError
from ..module_utils.host import joining
from ..module_utils.host.machine import Machine


def main() -> None:
    options = {
        "state": {"type": "str", "required": True, "choices": ["present", "absent"]},
        "token": {"type": "str", "no_log": True},
        "given": {"type": "dict", "required": True},
    }
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    params = module.params["given"] | {"token": module.params["token"]}
    if params["token"]:
        module.no_log_values.add(params["token"].partition(".")[2])
    act = joining.join if module.params["state"] == "present" else joining.reset
    try:
        for warning in [] if module.check_mode else act(Machine(module.run_command), params):
            module.warn(warning)
    except (ReadinessError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
