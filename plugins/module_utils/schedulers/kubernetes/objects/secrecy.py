"""Keeps secrets out of a pod's spec, and those that it reads from the cluster out of its log."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath

from ....documents.secrets import SHORTEST, Secrets, any_of, parts_of
from ....model.job import Object, Workload
from ....model.plan import Plan
from .specifics import CONTAINER, dependencies_of, is_wrapped, specifics

_BLANKED = "/opt/readiness/blanked"  # catalog/scripts/blank.sh reads it
_REFERENCE = re.compile(r"\$\(\w+\)")
_NEEDS_A_SHELL = ("sh", "bash", "torchrun")  # an image that has one of these has /bin/sh
Keys = frozenset[str] | None  # of a Secret; None for all


@dataclass(frozen=True)
class Vault:
    """The run's own Secret. Pods take from it each secret that the document gave them as text."""

    name: str
    values: dict[str, str]  # as a pod's spec would spell it -> what the container then gets

    @classmethod
    def of(cls, name: str, plan: Plan, secrets: Secrets) -> Vault:
        if not secrets.values:
            return cls(name, {})
        given = [*(asdict(check.workload) for check in plan.asked), *dependencies_of(plan)]
        texts = [
            part for part in parts_of([each for each in given if each.get("kind") != "Secret"]) if isinstance(part, str)
        ]
        used = [
            value for value in secrets.values if not _REFERENCE.search(value) and any(value in text for text in texts)
        ]
        # The kubelet halves $$, so the catalog's checks double each $.
        doubled = {value.replace("$", "$$"): value for value in used}
        return cls(name, {value: value.replace("$$", "$") for value in used} | doubled)

    @property
    def data(self) -> dict[str, str]:
        return {self._key(text): value for text, value in self.values.items()}

    def referred_to(self, manifest: Object) -> Object:
        """With a reference in place of each secret in its containers."""
        manifest = copy.deepcopy(manifest) if self.values else manifest
        for spec in list(parts_of(manifest)) if self.values else ():
            if isinstance(spec, dict) and isinstance(spec.get("containers"), list):
                for container in _containers(spec):
                    self._refer(container)
        return manifest

    def _refer(self, container: Object) -> None:
        inside, used = any_of(text for text in self.values if len(text) >= SHORTEST), set()

        def variable(found: re.Match[str]) -> str:
            if found.string[: found.start()].endswith("$"):  # it is a variable's name there
                return found[0]
            used.add(found[0])
            return f"$({self._key(found[0])})"

        for entry in container.get("env") or []:
            if entry.get("value") in self.values:
                entry["valueFrom"] = self._source(entry.pop("value"))
            elif isinstance(entry.get("value"), str):
                entry["value"] = inside.sub(variable, entry["value"])
        for field in {"command", "args"} & container.keys():
            container[field] = [inside.sub(variable, word) for word in container[field]]
        if used:  # first, since the kubelet expands only what is already defined
            own = [{"name": self._key(text), "valueFrom": self._source(text)} for text in sorted(used)]
            container["env"] = own + (container.get("env") or [])

    def _key(self, text: str) -> str:
        return f"READINESS_SECRET_{list(self.values).index(text)}"

    def _source(self, text: str) -> Object:
        return {"secretKeyRef": {"name": self.name, "key": self._key(text)}}


def blanks_itself(workload: Workload) -> bool:
    """Whether its pods filter their own output. That takes a shell, which the user's image need not have."""
    command = workload.command
    has_shell = is_wrapped(workload) or (bool(command) and PurePosixPath(command[0]).name in _NEEDS_A_SHELL)
    return has_shell and bool(_read_by(workload, main=True))


def volumes_to_blank(workload: Workload) -> dict[str, Object]:
    """By mount path. They show the filter only what the container can already read."""
    volumes = {}
    for number, (name, keys) in enumerate(_read_by(workload, main=True) if blanks_itself(workload) else ()):
        items = {"items": [{"key": key, "path": key} for key in sorted(keys)]} if keys else {}
        secret = {"secretName": name, "optional": True} | items
        volumes[f"{_BLANKED}/{number}"] = {"name": f"readiness-blanked-{number}", "secret": secret}
    return volumes


def unfiltered(workload: Workload) -> list[tuple[str, Keys]]:
    """The Secrets that its other containers read. The run blanks those as it reads the logs."""
    return _read_by(workload, main=False) + ([] if blanks_itself(workload) else _read_by(workload, main=True))


def _read_by(workload: Workload, *, main: bool) -> list[tuple[str, Keys]]:
    spec = specifics(workload).pod.get("spec") or {}
    containers = [each for each in _containers(spec) if (each.get("name") == CONTAINER) == main]
    return list(dict.fromkeys(found for container in containers for found in _secrets_of(container, spec)))


def _secrets_of(container: Object, spec: Object) -> Iterator[tuple[str, Keys]]:
    mounted = {mount.get("name") for mount in container.get("volumeMounts") or []}
    volumes = [volume for volume in spec.get("volumes") or [] if volume.get("name") in mounted]
    for part in parts_of([container.get("env"), container.get("envFrom"), volumes]):
        for field in ("secretKeyRef", "secretRef", "secret") if isinstance(part, dict) else ():
            if isinstance(source := part.get(field), dict) and (name := source.get("name") or source.get("secretName")):
                keys = frozenset(each["key"] for each in (source, *(source.get("items") or [])) if "key" in each)
                yield name, keys or None


def _containers(spec: Object) -> list[Object]:
    return [*(spec.get("initContainers") or []), *(spec.get("containers") or [])]
