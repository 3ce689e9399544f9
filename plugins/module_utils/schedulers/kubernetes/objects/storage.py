"""Checkpoint storage that all of a job's pods share."""

from __future__ import annotations

from ....documents.options import Options
from ....model.job import CHECKPOINTS, Object
from .specifics import CONTAINER


def claims(options: Options) -> list[Object]:
    """Of a catalog entry, as are the next two."""
    wanted = options.enable_checkpoint
    return [claim("checkpoints", options.storage_size or "1Ti", options.storage_class_name)] if wanted else []


def mounts(options: Options) -> list[Object]:
    return [mounted("checkpoints")] if options.enable_checkpoint else []


def claim(name: str, size: str, storage_class: str | None) -> Object:
    spec: Object = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": size}}}
    spec |= {"storageClassName": storage_class} if storage_class else {}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def mounted(claim_name: str) -> Object:
    """The part of a pod that mounts the claim."""
    volume = {"name": "readiness-checkpoints", "persistentVolumeClaim": {"claimName": claim_name}}
    mount = {"name": volume["name"], "mountPath": CHECKPOINTS}
    return {"spec": {"volumes": [volume], "containers": [{"name": CONTAINER, "volumeMounts": [mount]}]}}
