"""A run's view of the cluster: its client, its objects, and the watches on its pods and events."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from ....documents.secrets import Secrets
from ....model.job import Object
from ...run import RunContext
from ..api.client import Client, url
from ..api.transport import Query
from ..api.views import Event, Pod, read_event, read_pod
from ..api.watch import Watch
from ..objects.manifests import Manifests
from ..objects.naming import workload_selector
from ..objects.secrecy import unfiltered
from .observing import Events

T = TypeVar("T")


@dataclass(kw_only=True)
class ClusterContext(RunContext):
    client: Client
    _watches: list[Watch[Any]] = field(default_factory=list)

    @cached_property
    def manifests(self) -> Manifests:
        return Manifests(self.run, self.plan, self.timeouts, self.journal.secrets)

    @cached_property
    def secrets(self) -> Secrets:
        """All that is blanked in logs: the document's, and the cluster's where a container cannot do that itself."""
        values = []
        for name, keys in dict.fromkeys(each for check in self.plan.asked for each in unfiltered(check.workload)):
            data = (self.client.find(self.path("secrets", name)) or {}).get("data") or {}
            values += [base64.b64decode(data[key]).decode(errors="replace") for key in data if not keys or key in keys]
        return self.journal.secrets.including(values)

    @property
    def owner(self) -> Object:
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.run.prefix, "uid": self.state.specifics["owner_uid"]},
        }

    def path(self, resource: str, name: str | None = None) -> str:
        return url(resource, self.run.namespace, name)

    def pods(self) -> list[Pod]:
        return self._pods.items()

    def events(self) -> Events:
        about: dict[str, list[Event]] = defaultdict(list)
        for event in self._events.items():
            about[event.about].append(event)
        return about

    def watch(self, url: str, query: Query, read: Callable[[Object], T]) -> Watch[T]:
        self._watches.append(Watch(self.client, url, query, read, self.changed))
        return self._watches[-1]

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    @cached_property
    def _pods(self) -> Watch[Pod]:
        return self.watch(self.path("pods"), {"labelSelector": workload_selector(self.run)}, read_pod)

    @cached_property
    def _events(self) -> Watch[Event]:
        return self.watch(self.path("events"), {"fieldSelector": "type=Warning"}, read_event)
