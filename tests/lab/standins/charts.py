"""Small charts under the real names. They take the real defaults and CRDs from ../shared, and refuse unknown keys."""

import json
import shutil
import subprocess
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from lab import tools
from lab.api import Json

SHARED = Path(__file__).resolve().parents[4] / "shared"
TEMPLATES = Path(__file__).parent / "files/charts"
_NFD = ("node-feature-discovery.master.tolerations", "node-feature-discovery.gc.tolerations")


@dataclass(frozen=True)
class Chart:
    versions: tuple[str, ...]
    upstream: str = ""  # under chart-values/ and crds/
    crds: tuple[str, ...] = ()  # where they are not under the same name
    subchart_keys: tuple[str, ...] = ()  # those that upstream's values.yaml does not list
    crds_folder: str = "crds"  # under templates, they belong to the release and go with it
    unlisted_texts: tuple[str, ...] = ()  # keys that only its templates read
    subcharts: tuple[tuple[str, str, str], ...] = ()  # each one's name, its switch, and a folder under crds/


CHARTS = {
    "gpu-operator": Chart(
        ("v26.7.0", "v26.7.1"), "gpu-operator/v26.7.0", ("gpu-operator/v26.7.0", "dra-driver/v0.4.1"), _NFD
    ),
    "fake-gpu-operator": Chart(("0.2.0",)),
    "dra-driver-nvidia-gpu": Chart(("0.4.1",), "dra-driver/v0.4.1"),
    "network-operator": Chart(("26.4.1",), "network-operator/v26.4.1", subchart_keys=_NFD),
    "kubeflow-trainer": Chart(
        ("2.2.0", "2.2.1"),
        "kubeflow-trainer/v2.2.1",
        ("trainer/v2.2.1",),
        ("jobset.controller.tolerations",),
        subcharts=(("jobset", "jobset.install", "jobset/v0.11.0"),),
    ),
    "prometheus-operator-crds": Chart(("31.0.1",)),
    "nvca-operator": Chart(
        ("1.15.4",),
        "nvca-operator/v1.21.4",
        crds_folder="templates",
        unlisted_texts=("selfManaged.sharedStorage.imageRepository",),
    ),
    "vcluster": Chart(("0.36.1",), "vcluster/v0.36.1"),
    "vcluster-platform": Chart(("4.11.0",)),
}


def defaults(upstream: str) -> Json:
    text = (SHARED / "chart-values" / upstream / "values.yaml").read_text()
    values: Json = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return values


def _closed(values: object) -> Json:
    """An empty mapping is one for the user to fill."""
    if isinstance(values, dict) and values:
        properties = {key: _closed(value) for key, value in values.items()}
        return {"type": "object", "properties": properties, "additionalProperties": False}
    kind = {bool: "boolean", list: "array", dict: "object"}.get(type(values))
    return {"type": kind} if kind else {}


def schema(name: str, upstream: str = "") -> Json:
    """Most of the real charts accept a misspelt key in silence. This does not."""
    chart = CHARTS[name]
    upstream = upstream or chart.upstream
    if name == "vcluster":  # its own is closed already, and knows keys that have no default
        own: Json = json.loads((SHARED / "chart-values" / upstream / "values.schema.json").read_text())
        return own
    values = defaults(upstream)
    for path in (*chart.subchart_keys, *chart.unlisted_texts):
        *parents, leaf = path.split(".")
        holder = values
        for key in parents:
            holder = holder.setdefault(key, {})
        holder[leaf] = [] if path in chart.subchart_keys else ""
    for subchart, _, _ in chart.subcharts:
        values[subchart]["global"] = {}  # Helm adds this
    return _closed(values)


def _copy_crds(upstream: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for crd in (SHARED / "crds" / upstream).glob("*.yaml"):
        shutil.copyfile(crd, folder / crd.name)


def _describe(folder: Path, version: str, **more: object) -> None:
    (folder / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": folder.name, "version": version} | more))


def build(repository: Path, image: Callable[[str], str], facts: dict[str, str]) -> None:
    repository.mkdir()
    for name, chart in CHARTS.items():
        folder = repository / name
        (folder / "templates").mkdir(parents=True)
        for template in ("_lab.tpl", f"{name}.yaml"):
            text = (TEMPLATES / template).read_text()
            for placeholder, fact in (facts | {"@IMAGE@": image(name)}).items():
                text = text.replace(placeholder, fact)
            (folder / "templates" / template).write_text(text)
        if chart.upstream:
            shutil.copyfile(SHARED / "chart-values" / chart.upstream / "values.yaml", folder / "values.yaml")
            (folder / "values.schema.json").write_text(json.dumps(schema(name)))
            for crds in chart.crds or [chart.upstream]:
                _copy_crds(crds, folder / chart.crds_folder)
        if (own := TEMPLATES / f"{name}.crds.yaml").exists():
            (folder / "crds").mkdir()
            shutil.copyfile(own, folder / "crds" / own.name)
        for subchart, _, crds in chart.subcharts:
            _copy_crds(crds, folder / "charts" / subchart / "crds")
            _describe(folder / "charts" / subchart, "0.0.0")
        dependencies = [{"name": each, "version": "0.0.0", "condition": switch} for each, switch, _ in chart.subcharts]
        for version in chart.versions:
            _describe(folder, version, dependencies=dependencies)
            with tarfile.open(repository / f"{name}-{version}.tgz", "w:gz", compresslevel=1) as archive:
                archive.add(folder, name)
    subprocess.run([tools.BIN / "helm", "repo", "index", repository], check=True)
