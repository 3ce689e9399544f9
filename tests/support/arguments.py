"""Samples the arguments of a family of processes, often and cheaply."""

import contextlib
import os
from pathlib import Path


class ArgumentSampler:
    """Follows the given processes and all that they start, also once a parent has ended."""

    def __init__(self, roots):
        self.seen, self._ours = set(), dict.fromkeys(map(str, roots), True)

    def sample(self):
        # Path.iterdir would take several times as long.
        living = [name for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
        self._ours = {pid: self._is_ours(pid) for pid in living}
        for pid in filter(self._ours.get, living):
            with contextlib.suppress(OSError):
                self.seen.add(Path(f"/proc/{pid}/cmdline").read_bytes().decode(errors="replace"))

    def _is_ours(self, pid):
        if pid not in self._ours:
            try:
                parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1].decode()
            except (OSError, IndexError):
                return False
            self._ours[pid] = self._is_ours(parent)
        return self._ours[pid]
