"""Runs playbooks as a user would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import ROOT

BIN = Path(sys.executable).parent


def environment(**more):
    """Nothing in the developer's own environment may point a test at a real cluster."""
    foreign = ("K8S_AUTH_", "KUBE", "ANSIBLE_", "PYTHONDONTWRITEBYTECODE")  # The last only slows a playbook down.
    own = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    fixed = {"KUBECONFIG": "/nonexistent", "LC_ALL": "C.UTF-8", "ANSIBLE_NOCOLOR": "1"}
    return own | fixed | {name: str(value) for name, value in more.items()}


@dataclass
class Played:
    code: int
    output: str
    folder: Path

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def verdicts(self):
        return verdicts(self.report)


def verdicts(report):
    return {node["name"]: node["verdict"] for node in report["nodes"]}


def named(report, verdict):
    return [name for name, found in verdicts(report).items() if found == verdict]


def command(playbook, folder, *flags, **variables):
    named = {f"certify_{name}": value for name, value in ({"output_dir": folder} | variables).items()}
    target = playbook if str(playbook).endswith(".yml") else f"readiness.gpu.{playbook}"
    return [str(BIN / "ansible-playbook"), str(target), *flags, "-e", json.dumps(named, default=str)]


def execute(argv, env, cwd=ROOT):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(argv, env=env, cwd=cwd, text=True, timeout=400, **streams)


def play(playbook, kubeconfig, folder, /, *flags, **variables):
    done = execute(command(playbook, folder, *flags, **variables), environment(KUBECONFIG=kubeconfig))
    print(done.stdout)
    assert "Traceback" not in done.stdout
    return Played(done.returncode, done.stdout, folder)


def start(cluster, playbook="certify", **variables):
    argv = command(playbook, cluster.output, **{"namespace": cluster.namespace} | variables)
    return started(argv, environment(KUBECONFIG=cluster.kubeconfig))


def started(argv, env):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(argv, env=env, cwd=ROOT, text=True, start_new_session=True, **streams)


def read_until(process, pattern):
    return next(line for line in process.stdout if re.search(pattern, line))


def family(pid):
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from family(int(child))


def kill(process):
    """With its children, which are in sessions of their own."""
    for pid in list(family(process.pid)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
