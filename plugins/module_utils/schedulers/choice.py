"""Chooses the scheduler, and refuses by name the variables that it cannot honour."""

from __future__ import annotations

import importlib

from ..documents.request import Settings
from ..errors import ReadinessError, some
from .base import Access, Scheduler

_CONNECTION = "kubeconfig context host api_key ca_cert client_cert client_key validate_certs proxy".split()
_ONLY_FOR = {
    ("kubernetes",): "launcher platform node_health node_selector image_pull_secrets priority_class runtime_class "
    "tolerations labels annotations queue schedule_timeout",
    ("slurm",): "partition reservation account qos container_runtime mounts sudo",
    ("slurm", "ssh"): "login_host state_dir setup",
    ("kubernetes", "ssh"): "rack_label",
    ("kubernetes", "slurm"): "queue_timeout image image_mirror pull_timeout driver_check",
}
_ONLY_WITH_IMAGES = ("image", "image_mirror", "pull_timeout", "driver_check", "mounts")


def choose_scheduler(access: Access) -> Scheduler:
    """Each is imported only when it is chosen, so that it needs none of the others' libraries."""
    name = access.settings.scheduler
    _refuse_other_variables(access)
    scheduler: Scheduler = importlib.import_module(f"{__package__}.{name}.scheduler").SCHEDULER(access)
    return scheduler


def _refuse_other_variables(access: Access) -> None:
    settings = access.settings
    given = {
        name for name in settings.model_fields_set if getattr(settings, name) != Settings.model_fields[name].default
    }
    idle = [name for owners, names in _ONLY_FOR.items() if settings.scheduler not in owners for name in names.split()]
    refused = [name for name in idle if name in given]
    if settings.scheduler != "kubernetes":
        refused += [name for name in (*_CONNECTION, "nodes_file") if access.params.get(name) is not None]
    if refused:
        raise ReadinessError(
            f"{some(f'certify_{name}' for name in refused)} cannot be honoured with certify_scheduler="
            f"{settings.scheduler}. Remove it, or choose another scheduler."
        )
    if not settings.uses_images and (name := next((name for name in _ONLY_WITH_IMAGES if name in given), None)):
        raise ReadinessError(
            f"certify_{name} has no effect on the hosts' own programs. Remove it, or set certify_container_runtime."
        )
