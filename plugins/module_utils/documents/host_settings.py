"""The variables that choose a scheduler, and those that only Slurm and plain hosts have."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict

from .model import Model, matching
from .placement import as_list

SlurmName = Annotated[str, matching(r"\w[-\w.+]*", "a name in Slurm")]
Mount = Annotated[str, matching(r"/[^\s,:]*(:/[^\s,:]*(:ro)?)?", "a mount such as /data or /host:/inside:ro")]


class HostSettings(Model):
    model_config = ConfigDict(alias_generator=None)

    scheduler: Literal["kubernetes", "slurm", "ssh"] = "kubernetes"
    login_host: str | None = None
    state_dir: Annotated[str, matching(r"(~/|/)[^\s,:]*", "an absolute path without spaces, commas or colons")] = (
        "~/.local/state/readiness.gpu"
    )
    setup: str = ""
    partition: SlurmName | None = None
    reservation: SlurmName | None = None
    account: SlurmName | None = None
    qos: SlurmName | None = None
    container_runtime: Literal["none", "pyxis", "apptainer"] = "none"
    mounts: Annotated[list[Mount], BeforeValidator(as_list)] = []
    sudo: bool = False

    @property
    def uses_images(self) -> bool:
        return self.scheduler == "kubernetes" or self.container_runtime != "none"

    def host_facts(self) -> dict[str, Any]:
        """Return those that decide what a run does. The others may differ when it is resumed."""
        deciding = {"scheduler", "partition", "reservation", "container_runtime", "mounts", "setup"}
        return self.model_dump(mode="json", include=deciding, exclude_defaults=True)
