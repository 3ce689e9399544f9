"""The locks of all runs, in one file that is only ever swapped whole."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable

from ...errors import ReadinessError, some
from ...journal.holders import RENEW_SECONDS, SILENT_SECONDS, Driver, describe_holder, held_error, is_known_dead
from ...journal.store import Lock
from ...model.job import Object
from ...model.plan import Plan
from .state_folder import StateFolder

LOCKS = "locks.json"


class FileLock(Lock):
    def __init__(self, folder: StateFolder, holder: str, driver: Driver, say: Callable[[str], None]) -> None:
        self._folder, self._holder, self._driver, self._say = folder, holder, driver, say
        self._name, self._stopping = "", threading.Event()

    def claim(self, plan: Plan) -> None:
        name, nodes = f"{plan.namespace}/{plan.name}", set(plan.nodes)
        stale: list[Object] = []
        rivals: Object = {}

        def take(locks: Object) -> None:
            rivals.clear()
            for key, lock in list(locks.items()):
                if lock in stale or is_known_dead(lock["driver"]) or lock["holder"] == self._holder:
                    del locks[key]
                elif key == name or nodes.intersection(lock["nodes"]):
                    rivals[key] = lock
            if not rivals:
                locks[name] = {"holder": self._holder, "driver": dict(self._driver), "nodes": plan.nodes, "beat": 0}

        self._folder.edit_json(LOCKS, take)
        while rivals:
            self._wait_for_stale_locks(rivals, nodes)
            stale += rivals.values()
            self._folder.edit_json(LOCKS, take)
        self._name = name
        threading.Thread(target=self._renew, daemon=True).start()

    def release(self) -> None:
        self._stopping.set()
        transport = self._folder.transport
        usual, transport.patience = transport.patience, 0
        with contextlib.suppress(ReadinessError):  # a lock that stays goes stale
            self._edit_own(lambda locks: locks.pop(self._name))
        transport.patience = usual

    def _wait_for_stale_locks(self, rivals: Object, nodes: set[str]) -> None:
        """A holder is alive if its lock changes. No two clocks are compared."""
        described = {key: describe_holder(*key.partition("/")[::2], lock["driver"]) for key, lock in rivals.items()}
        self._say(f"Checking whether {some(described.values(), 1)} is still at work")
        give_up_at = time.monotonic() + SILENT_SECONDS
        while time.monotonic() < give_up_at and (now := self._folder.read_json(LOCKS)).keys() & rivals.keys():
            for key in sorted(now.keys() & rivals.keys()):
                if now[key] != rivals[key]:
                    raise held_error(sorted(nodes.intersection(now[key]["nodes"])), described[key])
            time.sleep(RENEW_SECONDS / 3)

    def _renew(self) -> None:
        while not self._stopping.wait(RENEW_SECONDS):
            with contextlib.suppress(ReadinessError):  # the run itself meets whatever is lasting
                self._edit_own(lambda locks: locks[self._name].update(beat=locks[self._name]["beat"] + 1))

    def _edit_own(self, edit: Callable[[Object], object]) -> None:
        if self._name:
            self._folder.edit_json(
                LOCKS, lambda locks: locks.get(self._name, {}).get("holder") == self._holder and edit(locks)
            )
