"""The probes' output: one JSON object on each line. Probes only measure; the controller judges."""

from __future__ import annotations

import json
import os
import socket
import sys
from dataclasses import dataclass

NODE = os.environ.get("READINESS_NODE") or socket.gethostname()
# Never inferred: a pod whose CUDA is broken would pass on its CPUs.
ON_CPU = os.environ.get("PROBE_DEVICE") == "cpu"
ON_AMD = os.environ.get("PROBE_VENDOR") == "amd" and not ON_CPU


@dataclass(frozen=True)
class Output:
    probe: str

    def say(self, kind: str, **fields: object) -> None:
        line = json.dumps({"probe": self.probe, "kind": kind, **fields}, separators=(",", ":"))
        sys.stdout.write(line + "\n")  # in one piece, since several processes share the stream
        sys.stdout.flush()

    def start(self, **fields: object) -> None:
        self.say("start", format=1, node=NODE, device="cpu" if ON_CPU else "rocm" if ON_AMD else "cuda", **fields)

    def error(self, gpu: int, error: BaseException, *, working: bool) -> None:
        """`working`: the GPU had been opened."""
        message = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:300]
        self.say("error", node=NODE, gpu=gpu, working=working, message=message)
