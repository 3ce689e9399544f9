#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: join_token
short_description: Create or revoke a token with which nodes join a cluster
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Makes a short-lived bootstrap token through the API, for C(kubeadm join) or for the join script of a vCluster
    with Private Nodes. Neither program is needed. One token serves many nodes.
  - Every call with O(state=present) makes a new token. B(Set C(no_log) on that task), since the result holds it.
  - With O(kubeconfig) or O(host), no C(K8S_AUTH_*) variable is read, so a host cluster's credentials cannot stand in
    for a tenant's. With neither, those variables apply, and then E(KUBECONFIG).
options:
  state:
    description: Whether to create a token or revoke one.
    type: str
    choices: [present, absent]
    default: present
  ttl:
    description: How long a new token lasts, at most V(24h).
    type: str
    default: 1h
  id:
    description: The token to revoke, by the six characters before its dot.
    type: str
  endpoint:
    description: Where nodes reach the API server, as C(HOST:PORT). By default, what the cluster tells kubeadm.
    type: str
  kubeconfig:
    description: Path to the kubeconfig of the cluster to join.
    type: str
  context:
    description: The kubeconfig's context.
    type: str
  host:
    description: URL of the API server.
    type: str
  api_key:
    description: Bearer token.
    type: str
  ca_cert:
    description: Path to the server's CA certificate.
    type: path
  validate_certs:
    description: Whether to verify the server's certificate.
    type: bool
requirements:
  - Python 3.11 or later, with the libraries in the collection's C(requirements.txt)
attributes:
  check_mode:
    description: Creates and revokes nothing, and returns no token.
    support: full
"""

EXAMPLES = r"""
- name: Create a token for hosts that reach the API through a load balancer
  readiness.gpu.join_token:
    ttl: 15m
    endpoint: api.example.com:6443
  register: joining
  no_log: true

- name: Revoke it once they have joined
  readiness.gpu.join_token:
    state: absent
    id: "{{ joining.id }}"
"""

RETURN = r"""
id:
  description: The token's public part.
  returned: unless a token would be created in check mode
  type: str
  sample: abcdef
token:
  description: The whole token. It is a secret.
  returned: when one was created
  type: str
script_url:
  description: Where a vCluster serves its join script, given C(?token=) and the token.
  returned: when a token was created
  type: str
endpoint:
  description: The API server, for kubeadm's C(apiServerEndpoint).
  returned: with O(state=present)
  type: str
ca_cert_hashes:
  description: For kubeadm's C(caCertHashes).
  returned: with O(state=present)
  type: list
  elements: str
expires:
  description: When the token expires, in UTC.
  returned: with O(state=present)
  type: str
  sample: "2026-09-02T10:33:51Z"
"""

import os

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ..module_utils.errors import ReadinessError

try:
    from ..module_utils.provisioning import access, tokens
except ImportError as error:
    MISSING_LIBRARY: str | None = error.name or str(error)
else:
    MISSING_LIBRARY = None

CONNECTION = {
    "kubeconfig": {"type": "str"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "path"},
    "validate_certs": {"type": "bool"},
}
OPTIONS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "ttl": {"type": "str", "default": "1h"},
    "id": {"type": "str"},
    "endpoint": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(CONNECTION | OPTIONS, required_if=[("state", "absent", ["id"])], supports_check_mode=True)
    if MISSING_LIBRARY:
        module.fail_json(msg=missing_required_lib(MISSING_LIBRARY))
    params, check_mode = module.params, module.check_mode
    if params["state"] == "present" and params["id"]:
        module.fail_json(msg="id names a token to revoke. A new token gets its own.")
    try:
        client = access.resolve({name: params[name] for name in CONNECTION}, os.environ).client()
        if params["state"] == "present":
            module.exit_json(**tokens.create(client, params["ttl"], params["endpoint"] or "", check_mode=check_mode))
        module.exit_json(**tokens.revoke(client, params["id"], check_mode=check_mode))
    except ReadinessError as error:
        module.fail_json(msg=access.reworded(str(error), "kubeconfig"))


if __name__ == "__main__":
    main()
