"""What the Python behind a provisioning task works with: one cluster, and a folder for secrets."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from ..credentials import BLANK, without_credentials
from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client
from ..schedulers.kubernetes.api.refusals import UnreachableError
from ..units import format_duration
from .access import Access, absolute, resolve

_HEARTBEAT = 30.0
_MOST_PROBLEMS = 12


@dataclass
class Task:
    role: str
    folder: Path  # private, and removed when the playbook ends
    environ: Mapping[str, str]
    say: Callable[[str], None]
    check_mode: bool = False
    given: Mapping[str, Any] = field(default_factory=dict)  # the task's own arguments
    earlier: Mapping[str, Any] = field(default_factory=dict)  # what other roles of this run left
    named: Mapping[str, str] = field(default_factory=dict)  # the role's kubeconfig and context
    secrets: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def access(self) -> Access:
        access = resolve(self.named, self.environ)
        self.secrets += access.secrets
        return replace(access, origin=self.named.get("origin") or access.origin)

    @cached_property
    def client(self) -> Client:
        return self.access.client()

    @cached_property
    def kubeconfig(self) -> str:
        return self.write("kubeconfig", self.access.kubeconfig())

    @property
    def reference(self) -> dict[str, str]:
        """How another task reaches the same cluster. It holds no secret."""
        path = self.named.get("kubeconfig", "")
        return {"kubeconfig": path and absolute(path), "context": self.named.get("context", "")}

    @property
    def joined(self) -> list[str]:
        """The nodes of this run's hosts."""
        return list(self.earlier.get("nodes", []))

    def announce(self, title: str = "Cluster") -> str:
        """Prints the target, and returns its Kubernetes version."""
        self.say(f"{title}: {self.client.target}")
        return str(self.client.get("/version")["gitVersion"])

    def say_change(self, what: str) -> bool:
        """Print a change, and return whether it is to be made."""
        self.say(f"Would {what}" if self.check_mode else what[0].upper() + what[1:])
        return not self.check_mode

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def write(self, name: str, content: Object) -> str:
        file = self.new_folder() / name
        file.write_text(yaml.safe_dump(content))
        return str(file)

    def scrub(self, text: str) -> str:
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, BLANK)
        return without_credentials(text)

    def require(self, program: str) -> None:
        if not shutil.which(program):
            raise ReadinessError(f"The role {self.role} needs `{program}` on the controller's PATH. Install it.")

    def wait(self, what: str, seconds: float, problems: Callable[[], Sequence[str]]) -> None:
        """Returns once there are no problems. In check mode nothing was done that could be waited for."""
        began = said = time.monotonic()
        pause = 0.25
        while not self.check_mode:
            try:
                left = problems()
            except UnreachableError as error:  # a tunnel or a restarting runtime takes the API away for a while
                left = [str(error)]
            if not left:
                return
            waited = time.monotonic() - began
            if waited >= seconds:
                raise ReadinessError(
                    f"Gave up waiting for {what} after {format_duration(seconds)}:\n{listed(left)}\n"
                    f"Put that right or raise {self.role}_timeout, and run again."
                )
            if time.monotonic() - said >= _HEARTBEAT:
                said = time.monotonic()
                self.say(f"[{format_duration(waited)}] Waiting for {what}: {left[0]}")
            time.sleep(min(pause, seconds - waited))
            pause = min(max(0.5, waited / 20), 10)


def listed(problems: Sequence[str]) -> str:
    more = [f"and {len(problems) - _MOST_PROBLEMS} more"] if len(problems) > _MOST_PROBLEMS else []
    return "\n".join(f"- {problem}" for problem in [*problems[:_MOST_PROBLEMS], *more])
