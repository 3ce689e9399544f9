"""Brings a chart to the controller, before anything in the cluster is touched."""

from __future__ import annotations

import base64
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ..credentials import without_credentials
from ..errors import ReadinessError
from ..web import request
from .access import absolute
from .step import Step, ToolError


@dataclass(frozen=True)
class Source:
    prefix: str  # of the variables that name it
    chart: str
    repository: str
    version: str
    login: tuple[str, str] | None = field(default=None, repr=False)

    @property
    def origin(self) -> str:
        """A chart with a path or a URL of its own takes nothing from the repository."""
        return without_credentials(self.chart if "/" in self.chart else f"{self.repository.rstrip('/')}/{self.chart}")


def same_version(one: str, other: str) -> bool:
    return one.removeprefix("v") == other.removeprefix("v")


def fetch(step: Step, source: Source) -> tuple[str, str]:
    """The chart's path in the scratch folder, where no character needs quoting, and its version."""
    try:
        path = str(_copy(step, source))
        version = str(yaml.safe_load(step.run("helm", "show", "chart", path))["version"])
    except ToolError as error:
        raise ReadinessError(
            f"Cannot get the chart {source.chart} {source.version}: {error}\n"
            f"Check {source.prefix}_chart, {source.prefix}_repository and {source.prefix}_version."
        ) from None
    if source.version and not same_version(version, source.version):
        raise ReadinessError(
            f"The chart {source.chart} is version {version}, but {source.prefix}_version is {source.version}."
        )
    return path, version


def _copy(step: Step, source: Source) -> Path:
    folder, chart = step.folder(), source.chart
    archive = folder / "chart.tgz"
    if chart.startswith(("/", ".", "~")):
        local = Path(absolute(chart))
        if not local.exists():
            raise ToolError(f"there is no {local}.")
        return shutil.copytree(local, folder / "chart") if local.is_dir() else shutil.copyfile(local, archive)
    if source.login:
        # Helm would take the password as an argument.
        if not chart.startswith(("https://", "http://")):
            raise ToolError(f"{source.prefix}_chart_password works only with the URL of a .tgz file.")
        basic = base64.b64encode(":".join(source.login).encode()).decode()
        step.secrets.append(basic)
        archive.write_bytes(request(chart, headers={"Authorization": f"Basic {basic}"}, error=ToolError))
        return archive
    flags = [f"--version={source.version}"] if source.version else []
    if "/" not in chart and source.repository.startswith("oci://"):
        chart = f"{source.repository.rstrip('/')}/{chart}"
    elif "/" not in chart and source.repository:
        flags.append(f"--repo={source.repository}")
    step.run("helm", "pull", f"--destination={folder}", *flags, "--", chart)
    return next(folder.iterdir()).rename(archive)
