"""The CRDs in a chart's crds/ folders, which Helm creates if they are missing and never updates."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import yaml

from ..model.job import Object
from ..schedulers.kubernetes.api.editing import update
from ..schedulers.kubernetes.api.refusals import ApiError
from .objects import crd_problems, labels_of, name_of, release_of, url
from .step import Step, ToolError
from .values import merged

_IN_CRDS_FOLDER = re.compile(r"[^/]+/(charts/[^/]+/)*crds/")
_ESTABLISHING_SECONDS = 60


def rendered(step: Step, chart: str, name: str, namespace: str, values: str) -> list[Object]:
    """Those that these values install. `helm show crds` would add the CRDs of subcharts that are turned off."""
    folder, groups = step.folder(), step.client.get("/apis")["groups"]
    served = ",".join(version["groupVersion"] for group in groups for version in group["versions"])
    flags = [f"--namespace={namespace}", f"--values={values}", "--include-crds", f"--output-dir={folder}"]
    flags += [f"--kube-version={step.client.get('/version')['gitVersion']}", f"--api-versions={served}"]
    step.run("helm", "template", *flags, "--", name, chart)
    files = [file for file in sorted(folder.rglob("*")) if _IN_CRDS_FOLDER.match(str(file.relative_to(folder)))]
    documents = [each for file in files if file.is_file() for each in _documents(file)]
    return [each for each in documents if each and each.get("kind") == "CustomResourceDefinition"]


def apply(step: Step, crds: Sequence[Object], release: str, others_groups: Collection[str], *, create: bool) -> None:
    """Also before a first install, since an earlier release of another version leaves its CRDs behind."""
    created = []
    for crd in crds:
        address = url("customresourcedefinitions", None, name_of(crd))
        present = step.client.find(address)
        try:
            if not present and create:
                created.append(name_of(step.client.request("POST", url("customresourcedefinitions"), None, crd)))
            elif present and (crd["spec"]["group"] in others_groups or _is_managed_elsewhere(present, release)):
                step.say(f"The CRD {name_of(crd)} belongs to another installation, and is left as it is")
            elif present:
                update(step.client, address, partial(_take_spec, crd))
        except ApiError as error:
            raise ToolError(f"the CRD {name_of(crd)} was refused: {error.said}") from None
    step.wait("the new CRDs", _ESTABLISHING_SECONDS, lambda: crd_problems(step.client, created))


def _is_managed_elsewhere(crd: Object, release: str) -> bool:
    return release_of(crd) not in (None, release) or "olm.managed" in labels_of(crd)


def _take_spec(wanted: Object, present: Object) -> None:
    present["spec"] = merged(present["spec"], wanted["spec"])


def _documents(file: Path) -> list[Object]:
    """As JSON would hold them: YAML's dates and its `=` stay text."""
    loader = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    for tag in ("timestamp", "value"):
        yaml.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value, loader)
    return list(yaml.load_all(file.read_text(), loader))
