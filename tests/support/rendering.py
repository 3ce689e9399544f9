"""Shortcuts into the first job that a document gives."""

import os

from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey

from .builders import manifests, nodes

FIRST = JobKey(0, 0, 0)


class Rendered:
    def __init__(self, definition, objects=None, **params):
        self.manifests = manifests(definition, objects or nodes(4), **params)
        self.plan = self.manifests.plan
        self.check = self.plan.checks[0]
        self.groups = [group.nodes for group in self.check.groups]
        self.job = self.manifests.job(FIRST)
        self.metadata, self.pod = (self.job["spec"]["template"][part] for part in ("metadata", "spec"))
        self.container = self.pod["containers"][0]
        self.command = " ".join(self.container.get("command", [])) + " "
        self.env = {each["name"]: each.get("value", each.get("valueFrom")) for each in self.container["env"]}
        self.limits = self.container["resources"]["limits"]
        self.companions = self.manifests.companions(FIRST)
        volumes = {volume["name"]: volume for volume in self.pod["volumes"]}
        self.mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in self.container["volumeMounts"]}


def assert_is_kept(file, text):
    """Holds text against a file in the repository. READINESS_UPDATE=1 rewrites the file, for a review of the diff."""
    if os.environ.get("READINESS_UPDATE"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    assert file.read_text() == text, "If the change is meant, run this test with READINESS_UPDATE=1."
