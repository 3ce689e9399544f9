"""What the stages of a run share during one module call."""

from __future__ import annotations

import base64
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from ..commands.call import Call
from ..documents.secrets import Secrets
from ..engine.heartbeat import Pulse
from ..errors import ReadinessError
from ..journal.journal import Journal
from .kubernetes.api.client import Object, path
from .kubernetes.api.transport import Query
from .kubernetes.api.views import Event, Pod, read_event, read_pod
from .kubernetes.api.watch import Watch
from .kubernetes.jobs.observing import Events
from .kubernetes.objects.manifests import Manifests
from .kubernetes.objects.secrecy import unfiltered

T = TypeVar("T")


class SetupError(ReadinessError):
    """The checks cannot run here. It ends the run, and blames no node."""


class Context:
    def __init__(self, journal: Journal, call: Call) -> None:
        self.journal, self.catalog, self.output_dir, self.say = journal, call.catalog, call.output_dir, call.say
        self.checks_drivers = call.request.placement.driver_check
        self.timeouts = timeouts = call.request.timeouts
        self.pulse = Pulse(call.say, call.listener.check_in, journal.state.started) if call.listener else None
        self.client, self.run, self.plan, self.state = journal.store.client, journal.run, journal.plan, journal.state
        self.manifests = Manifests(self.run, self.plan, timeouts, journal.secrets)
        self.changed = threading.Event()
        self._watches: list[Watch[Any]] = []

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
            "metadata": {"name": self.run.prefix, "uid": self.state.owner_uid},
        }

    def path(self, resource: str, name: str | None = None) -> str:
        return path(resource, self.run.namespace, name)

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
        return self.watch(self.path("pods"), {"labelSelector": self.run.workload_selector}, read_pod)

    @cached_property
    def _events(self) -> Watch[Event]:
        return self.watch(self.path("events"), {"fieldSelector": "type=Warning"}, read_event)
