"""Runs one task of a job on a host: keeps its log, holds it to its deadline, and leaves no process behind.

    runner.py run FOLDER TASK       in the foreground; the task `node` is Slurm's number for this node
    runner.py start FOLDER TASK     the same, detached, and only once
    runner.py stop PREFIX...        ends every task whose name begins so

FOLDER/job.json says what to run. TASK.log and TASK.status are written beside it. This must run on Python 3.8.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

TAG = "READINESS_TASK"  # in the environment of all that a task starts
GRACE_SECONDS = 5  # dcgmi must tell the host engine to stop, or the diagnostic runs on
LONGEST_LINE = 1 << 22
TENANT_SECONDS = 2
KFD_PROCESSES = Path("/sys/class/kfd/kfd/proc")
DCGM = ("nv-hostengine", "nvvs")  # they run a diagnostic for the task, and lack its tag


def tagged(*tags: str) -> list[int]:
    """Return the processes whose tag begins with one of these. mpirun's daemons leave their process group."""
    wanted, found = [f"\0{TAG}={tag}".encode() for tag in tags], []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            environment = b"\0" + (process / "environ").read_bytes()
            if int(process.name) != os.getpid() and any(each in environment for each in wanted):
                found.append(int(process.name))
    return found


def stop(*tags: str) -> bool:
    """Return whether they have all gone."""
    for number, seconds in ((signal.SIGTERM, GRACE_SECONDS), (signal.SIGKILL, 2)):
        give_up_at = time.monotonic() + seconds
        told: set[int] = set()
        while (left := tagged(*tags)) and time.monotonic() < give_up_at:
            for pid in set(left) - told:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)
            told.update(left)
            time.sleep(0.05)
    return not tagged(*tags)


def nvidia_users() -> list[tuple[str, str]]:
    """Return the number and the name of each process on NVIDIA's GPUs."""
    query = ["nvidia-smi", "--query-compute-apps=pid,process_name", "--format=csv,noheader"]
    try:
        said = subprocess.check_output(query, timeout=30, stderr=subprocess.DEVNULL).decode(errors="replace")
    except (OSError, subprocess.SubprocessError):  # the check itself says what is wrong with the GPUs
        return []
    return [line.partition(", ")[::2] for line in said.splitlines()]


def amd_users() -> list[tuple[str, str]]:
    """Monitors open the GPUs too, but hold none of their memory. A process that is exiting has no command line."""
    users = []
    for process in KFD_PROCESSES.glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            name = Path(f"/proc/{process.name}/cmdline").read_bytes().partition(b"\0")[0].decode(errors="replace")
            if name and any(int(held.read_text()) for held in process.glob("vram_*")):
                users.append((process.name, name))
    return users


def find_tenant() -> str:
    """Return a process on the GPUs that no task has started."""
    ours = set(tagged(""))  # also before the query, since one may end meanwhile
    users = [*nvidia_users(), *amd_users()]
    ours.update(tagged(""))
    for pid, name in users:
        # The driver still lists a process that is exiting, which has lost its name and its environment.
        if pid.isdecimal() and int(pid) not in ours and Path(name).name not in (*DCGM, "[No data]"):
            return f"{name} (process {pid})"
    return ""


class Task:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.job = json.loads((folder / "job.json").read_text())
        self.log = (folder / f"{name}.log").open("wb")
        self.status: dict[str, Any] = {"checked": {}, "ready": {}, "refused": {}, "said": [], "stopped": ""}
        self.deadline = time.monotonic() + self.job["start_seconds"]
        self.rest, self.running = b"", False

    def run(self) -> int:
        signal.signal(signal.SIGTERM, lambda *_: self.status.update(stopped=self.status["stopped"] or "signal"))
        tag = f"{self.job['name']}/{self.name}/"
        env = dict(os.environ, **{TAG: tag}, READINESS_INDEX=self.name)
        env.setdefault("READINESS_FIRST_NODE", os.environ.get("SLURMD_NODENAME") or socket.gethostname())
        self.save()
        for file, argv in self.job["captures"].items():
            with contextlib.suppress(OSError, subprocess.SubprocessError):  # the check then says what it lacks
                (self.folder / file).write_bytes(subprocess.check_output(argv, timeout=30))
        if self.job.get("yields"):
            if self.gives_way():
                return self.finish(143)
            threading.Thread(target=self.watch_for_tenants, daemon=True).start()
        argv = self.job["launch" if self.name == "launch" else "command"]
        try:
            child = subprocess.Popen(
                argv, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        except OSError as error:
            self.status["said"] = [f"{argv[0]}: {error.strerror}"]
            return self.finish(127)
        pipe = child.stdout.fileno() if child.stdout else -1
        while child.poll() is None and not self.status["stopped"]:
            self.copy(pipe, 0.1)
            if time.monotonic() > self.deadline:
                self.status["stopped"] = "deadline"
        ended = time.time()
        stop(tag)
        while self.copy(pipe, 0):
            pass
        self.take([self.rest] if self.rest else [])
        code = child.poll()
        return self.finish(137 if code is None else 128 - code if code < 0 else code, ended)

    def gives_way(self) -> bool:
        tenant = find_tenant()
        if tenant and not self.status["stopped"] and "code" not in self.status:
            self.status.update(gave_way_to=tenant, stopped="tenant")
        return bool(tenant)

    def watch_for_tenants(self) -> None:
        time.sleep(TENANT_SECONDS)
        while not self.gives_way():
            time.sleep(TENANT_SECONDS)

    def finish(self, code: int, ended: float = 0) -> int:
        if code and self.job["ask_on_failure"] and self.name == self.job["outermost"]:
            # Slurm forgets a job within minutes, and a run may be resumed later than that.
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                self.status["scheduler"] = subprocess.check_output(self.job["ask_on_failure"], timeout=20).decode()
        self.status.update(code=code, ended=ended or time.time(), size=self.log.tell())
        self.log.close()
        self.save()
        return code

    def copy(self, pipe: int, seconds: float) -> bool:
        """Return whether there was anything to copy."""
        if not select.select([pipe], [], [], seconds)[0]:
            return False
        data = os.read(pipe, 1 << 18)
        *lines, self.rest = (self.rest + data).split(b"\n")
        if len(self.rest) > LONGEST_LINE:
            lines, self.rest = [*lines, self.rest], b""
        self.take(lines)
        time.sleep(0 if data else min(seconds, 0.02))
        return bool(data)

    def take(self, lines: list[bytes]) -> None:
        """Log the lines with the time before each, apart from those by which start.sh reports."""
        stamp, mark = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ ").encode(), self.job["mark"].encode()
        parts = [line.partition(mark) for line in lines]
        logged = [text for text, marked, _ in parts if text or not marked]
        self.log.write(b"".join(stamp + line + b"\n" for line in logged))
        self.log.flush()
        said = [line.decode(errors="replace")[:300] for line in logged[-3:] if line.strip()]
        self.status["said"] = (self.status["said"] + said)[-3:]
        reports = [report.decode(errors="replace").strip().split(" ", 2) for _, marked, report in parts if marked]
        for what, node, detail in reports:
            self.status[what].setdefault(node, detail)
        if not self.running and self.status["ready"]:
            self.running, self.deadline = True, max(self.deadline, time.monotonic()) + self.job["seconds"]
        if reports:
            self.save()

    def save(self) -> None:
        partial = self.folder / f".{self.name}.partial"
        partial.write_text(json.dumps(self.status))
        partial.replace(self.folder / f"{self.name}.status")


def start(folder: Path, name: str) -> None:
    """The lock is held for as long as the task's runner lives."""
    with (folder / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if not (folder / f"{name}.status").exists():
            job, nothing = json.loads((folder / "job.json").read_text())["name"], subprocess.DEVNULL
            subprocess.Popen(
                [sys.executable, "-I", __file__, "run", str(folder), name],
                env=dict(os.environ, **{TAG: f"{job}/runner"}),
                cwd=folder,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                stdin=nothing,
                stdout=nothing,
                stderr=nothing,
            )


if __name__ == "__main__":
    mode, *words = sys.argv[1:]
    if mode == "stop":
        sys.exit(0 if stop(*words) else 1)
    elif mode == "start":
        start(Path(words[0]), words[1])
    else:
        sys.exit(Task(Path(words[0]), os.environ["SLURM_NODEID"] if words[1] == "node" else words[1]).run())
