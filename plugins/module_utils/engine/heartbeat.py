"""Says from time to time where the run stands, and notices when its playbook has gone."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..units import format_duration

_FIRST_WORD, _LEAST_SILENCE, _MOST_SILENCE = 2.0, 5.0, 60.0


@dataclass
class Heartbeat:
    say: Callable[[str], None]
    check_in: Callable[[], None]  # raises if the playbook has gone
    started: float  # the run
    _began: float = field(default_factory=time.monotonic)
    _next: float = _FIRST_WORD

    def __call__(self, status: str) -> None:
        self.check_in()
        if (elapsed := time.monotonic() - self._began) >= self._next and status:
            self._next = elapsed + min(max(_LEAST_SILENCE, elapsed / 10), _MOST_SILENCE)
            self.say(f"[{format_duration(time.time() - self.started)}] {status}")
