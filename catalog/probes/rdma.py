"""Runs perftest over one NIC at a time: between host memories, and with one end's GPU memory in turn."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Dict

import machine
import rails
from meeting import NODES, RANK, Meeting
from rails import End
from records import NODE, Output

OUT = Output("rdma")
_PATIENCE = 120
_LINES_KEPT = 8
# The GPU is used at one end only, so that a fault of GPUDirect shows whose it is.
_TESTS = (("bandwidth", ""), ("bandwidth", "client"), ("bandwidth", "server"), ("latency", ""), ("latency", "client"))
_NCCL_SETTINGS = {"NCCL_IB_GID_INDEX": "--gid-index", "NCCL_IB_TC": "--tclass", "NCCL_IB_SL": "--sl"}
Side = Dict[str, Any]


@dataclass(frozen=True)
class Pair:
    meeting: Meeting
    end: End  # this node's
    client: int
    server: int
    address: str  # the server's

    def run(self, command: list[str], gpu_at: str, gpu_flags: list[str]) -> dict[str, Side]:
        """Every node calls this, and gets what the two ends printed."""
        role = {self.client: "client", self.server: "server"}.get(RANK)
        device, _, number = str(self.end.nic).partition(":")
        port = int(os.environ["PET_MASTER_PORT"])
        words = [*command, f"--ib-dev={device}", f"--ib-port={number or 1}", f"--port={port}", "--CPU-freq"]
        words += [f"{flag}={os.environ[name]}" for name, flag in _NCCL_SETTINGS.items() if name in os.environ]
        words += ["--ipv6-addr"] if ":" in self.address else []
        words += [f"--use_cuda={self.end.gpu}", *gpu_flags] if role == gpu_at else []
        server = Program(words, self.end) if role == "server" else None
        listens = self.meeting.share(server and server.await_listening(port))[self.server]
        client = Program([*words, self.address], self.end) if role == "client" and listens else None
        of_client = self.meeting.share(client.finish(_PATIENCE) if client else {"code": None, "text": ""})[self.client]
        # A client that never came would leave the server waiting.
        of_server = self.meeting.share(server and server.finish(_PATIENCE if of_client["code"] == 0 else 2))
        return {"client": of_client, "server": of_server[self.server]}


class Program:
    def __init__(self, words: list[str], end: End) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - finish() closes it
        everywhere, near = os.sched_getaffinity(0), machine.cpus_near(port_of(end).adapter / "device")
        os.sched_setaffinity(0, near & everywhere or everywhere)  # its buffer then lies on the NIC's socket
        self._process = subprocess.Popen(words, stdout=self._log, stderr=subprocess.STDOUT)
        os.sched_setaffinity(0, everywhere)

    def await_listening(self, port: int) -> bool:
        """The server takes one connection, so trying it would use it up."""
        deadline = time.monotonic() + _PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            rows = [
                row.split() for name in ("tcp", "tcp6") for row in machine.read(Path("/proc/net", name)).splitlines()
            ]
            if any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows):
                return True
            time.sleep(0.02)
        return False

    def finish(self, seconds: float) -> Side:
        try:
            code: int | None = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()  # and no waiting: in a hung driver it cannot die
            code = None
        with self._log:
            self._log.seek(0)
            lines = [line[:200] for line in self._log.read().decode(errors="replace").splitlines() if line.strip("- ")]
        return {"code": code, "text": "\n".join(lines[-_LINES_KEPT:])}


def port_of(end: End) -> machine.Port:
    return next(port for port in machine.ports() if port.name == end.nic)


def say(kind: str, **fields: object) -> None:
    if RANK == 0:
        OUT.say(kind, **fields)


def load_pair(pair: Pair, rail: int, iterations: int) -> None:
    commands = {
        "bandwidth": ["ib_write_bw", "--size=1048576", "--qp=2", f"--iters={iterations}", "--report_gbits"],
        "latency": ["ib_read_lat", "--size=8", f"--iters={iterations}"],  # a write's cannot be timed in GPU memory
    }
    for test, gpu_at in _TESTS:
        sides = pair.run(commands[test], gpu_at, [])
        if gpu_at and "allocate MR" in sides[gpu_at]["text"]:  # a node needs only one of nvidia-peermem and DMA-BUF
            sides = pair.run(commands[test], gpu_at, ["--use_cuda_dmabuf"])
        say("perftest", rail=rail, test=test, gpu_at=gpu_at, sender=pair.client, receiver=pair.server, **sides)
        if not gpu_at and sides["client"]["code"] != 0:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--gpus", "--iterations"):
        parser.add_argument(name, type=int, required=True)
    given = parser.parse_args()
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # so that a GPU has the number that nvidia-smi gives it
    if not all(map(shutil.which, ("ib_write_bw", "ib_read_lat"))):
        sys.exit("perftest is not in PATH. Install one that is built with CUDA.")
    meeting = Meeting()
    addresses = meeting.share(meeting.address)
    nodes = [[End(**end) for end in own] for own in meeting.share(list(map(asdict, rails.own_ends(given.gpus))))]
    found = [ends for ends in rails.matched(nodes, given.gpus) if ends[0].nic]
    if RANK == 0:
        OUT.start(rails=len(found))
    for rail, ends in enumerate(found):
        end, before, after = ends[RANK], {}, {}
        if all(each.state == "ACTIVE" for each in ends):
            before = port_of(end).counters
            for client in range(NODES):
                server = (client + 1) % NODES
                load_pair(Pair(meeting, end, client, server, addresses[server]), rail, given.iterations)
            after = port_of(end).counters
        own = {**asdict(end), "node": NODE, "result": None, "before": before, "after": after}
        say("rail", rail=rail, ends=meeting.share(own))
    say("end")


if __name__ == "__main__":
    main()
