"""Brings a chart to the controller, before anything in the cluster is touched."""

from __future__ import annotations

import shutil
import subprocess
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

import yaml
from ansible.module_utils.urls import open_url

from ..credentials import without_credentials
from ..errors import ReadinessError
from .access import absolute
from .task import Task


class ChartError(ReadinessError):
    """A chart cannot be fetched or rendered."""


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


def run_helm(task: Task, *arguments: str) -> str:
    """Return the output of a Helm command that changes no cluster."""
    task.require("helm")
    try:
        done = subprocess.run(
            ["helm", *arguments],
            input="",
            capture_output=True,
            text=True,
            cwd=task.new_folder(),
            timeout=300,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ChartError(f"`helm {arguments[0]}` did not end within five minutes.") from None
    if done.returncode:
        raise ChartError(f"`helm {arguments[0]}` failed: {done.stderr.strip()}")
    return done.stdout


def fetch(task: Task, source: Source) -> tuple[str, str]:
    """The chart's path in the private folder, where no character needs quoting, and its version."""
    try:
        path = str(_copy(task, source))
        version = str(yaml.safe_load(run_helm(task, "show", "chart", path))["version"])
    except ChartError as error:
        raise ReadinessError(
            f"Cannot get the chart {source.chart} {source.version}: {error}\n"
            f"Check {source.prefix}_chart, {source.prefix}_repository and {source.prefix}_version."
        ) from None
    if source.version and not same_version(version, source.version):
        raise ReadinessError(
            f"The chart {source.chart} is version {version}, but {source.prefix}_version is {source.version}."
        )
    return path, version


def _copy(task: Task, source: Source) -> Path:
    folder, chart = task.new_folder(), source.chart
    archive = folder / "chart.tgz"
    if chart.startswith(("/", ".", "~")):
        local = Path(absolute(chart))
        if not local.exists():
            raise ChartError(f"there is no {local}.")
        return shutil.copytree(local, folder / "chart") if local.is_dir() else shutil.copyfile(local, archive)
    if source.login:
        # Helm would take the password as an argument.
        if not chart.startswith(("https://", "http://")):
            raise ChartError(f"{source.prefix}_chart_password works only with the URL of a .tgz file.")
        archive.write_bytes(_download(chart, *source.login))
        return archive
    flags = [f"--version={source.version}"] if source.version else []
    if "/" not in chart and source.repository.startswith("oci://"):
        chart = f"{source.repository.rstrip('/')}/{chart}"
    elif "/" not in chart and source.repository:
        flags.append(f"--repo={source.repository}")
    run_helm(task, "pull", f"--destination={folder}", *flags, "--", chart)
    return next(folder.iterdir()).rename(archive)


def _download(address: str, user: str, password: str) -> bytes:
    login = {"url_username": user, "url_password": password, "force_basic_auth": True}
    try:  # A registry redirects to someone else's storage, which must not get the password.
        return bytes(open_url(address, unredirected_headers=["Authorization"], timeout=60, **login).read())
    except HTTPError as refusal:
        raise ChartError(f"the server answered {refusal.code} {refusal.reason}.") from None
    except (OSError, HTTPException) as error:
        raise ChartError(f"the server cannot be reached: {error}.") from None
