"""The CRDs in a chart's crds/ folders, which Helm creates if they are missing and never updates."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import yaml

from ..model.job import Object
from ..schedulers.kubernetes.api.client import url
from .charts import run_helm
from .objects import labels_of, name_of, release_of
from .task import Task
from .values import merged

_IN_CRDS_FOLDER = re.compile(r"[^/]+/(charts/[^/]+/)*crds/")


def rendered(task: Task, chart: str, name: str, namespace: str, values: str) -> list[Object]:
    """Those that these values install. `helm show crds` would add the CRDs of subcharts that are turned off."""
    folder, groups = task.new_folder(), task.client.get("/apis")["groups"]
    served = ",".join(version["groupVersion"] for group in groups for version in group["versions"])
    flags = [f"--namespace={namespace}", f"--values={values}", "--include-crds", f"--output-dir={folder}"]
    flags += [f"--kube-version={task.client.get('/version')['gitVersion']}", f"--api-versions={served}"]
    run_helm(task, "template", *flags, "--", name, chart)
    files = [file for file in sorted(folder.rglob("*")) if _IN_CRDS_FOLDER.match(str(file.relative_to(folder)))]
    documents = [each for file in files if file.is_file() for each in _documents(file)]
    return [each for each in documents if each and each.get("kind") == "CustomResourceDefinition"]


def to_apply(
    task: Task, crds: Sequence[Object], release: str, others_groups: Collection[str], *, create: bool
) -> list[Object]:
    """Return the CRDs to create or patch. A first install needs this too, since an earlier release leaves its CRDs."""
    chosen = []
    for crd in crds:
        present = task.client.find(url("customresourcedefinitions", None, name_of(crd)))
        if not present:
            chosen += [crd] if create else []
        elif crd["spec"]["group"] in others_groups or _is_managed_elsewhere(present, release):
            task.say(f"The CRD {name_of(crd)} belongs to another installation, and is left as it is")
        elif merged(present["spec"], crd["spec"]) != present["spec"]:
            chosen.append(crd | {"metadata": {"name": name_of(crd)}, "status": {}})
    return chosen


def _is_managed_elsewhere(crd: Object, release: str) -> bool:
    return release_of(crd) not in (None, release) or "olm.managed" in labels_of(crd)


def _documents(file: Path) -> list[Object]:
    """As JSON would hold them: YAML's dates and its `=` stay text."""
    loader = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag in ("timestamp", "value"):
        yaml.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value, loader)
    return list(yaml.load_all(file.read_text(), loader))
