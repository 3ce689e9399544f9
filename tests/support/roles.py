"""A provisioning role's settings, without Ansible or a cluster."""

import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.roles import ROLES

from . import ROOT


def role_file(role, name):
    return yaml.safe_load((ROOT / "roles" / role / name).read_text())


def settings(role, **given):
    """The role's own defaults, with plain values in place of templates."""
    defaults = {name.removeprefix(f"{role}_"): value for name, value in role_file(role, "defaults/main.yml").items()}
    plain = {
        name: (False if name == "uncertified" else "derived") if "{{" in str(value) else value
        for name, value in defaults.items()
    }
    return ROLES[role].Settings.read(role, plain | given)


class Objects:
    """Answers reads from a mapping of paths to lists of objects."""

    def __init__(self, **by_resource):
        self.by_resource = by_resource

    def items(self, url, query=None):
        return iter(self.by_resource.get(url.rpartition("/")[2], []))


def node(name, *, ready=True, labels=None, taints=(), machine="m", **allocatable):
    status = {
        "conditions": [{"type": "Ready", "status": str(ready), "reason": "" if ready else "KubeletNotReady"}],
        "allocatable": allocatable,
        "nodeInfo": {"machineID": machine},
    }
    spec = {"taints": [{"key": key} for key in taints]}
    return {"metadata": {"name": name, "labels": labels or {}}, "spec": spec, "status": status}
