"""The lab's hosts as a cluster under Slurm or plain SSH, for calls with and without Ansible."""

import itertools
import os
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.readiness.gpu.plugins.module_utils.errors import UnreachableHostError
from lab import hosts

from .calling import Caller
from .playbooks import Played, command, environment, execute, started

NODES = [f"gpu-{index:04}" for index in range(4)]
_SHARED = "/srv/volumes"
# Each task notes its start. The hosts' GPUs have no driver, and their PyTorch is in `python`.
_SETUP = 'echo "$READINESS_TASK" >>{starts}; export PROBE_DEVICE=cpu; python3() {{ python "$@"; }}'
_numbers = itertools.count()


@dataclass
class LabHost:
    lab: Path
    name: str
    user: str

    def variable(self, name):
        return None

    def execute(self, shell_command, data, *, as_root=False):
        argv = hosts.command(self.lab, self.name, ["sh", "-c", shell_command], self.user)
        # A socket's path is short, and under xdist the lab's own leaves no room for a hash.
        shared = ["-oControlMaster=auto", f"-oControlPath={self.lab}/ssh/%r@%n", "-oControlPersist=20"]
        argv[argv.index("ssh") + 1 : argv.index("ssh") + 1] = shared
        done = subprocess.run(argv, input=data, capture_output=True)
        if done.returncode == 255:
            raise UnreachableHostError(f"{self.name} does not answer.")
        return done.returncode, done.stdout, done.stderr


class HostCluster(Caller):
    """It is also the inventory of calls without Ansible."""

    namespace = "gpu-readiness"

    def __init__(self, lab, scheduler, output, user="tester"):
        self.lab, self.scheduler, self.output, self.user, self.inventory = lab, scheduler, output, user, self
        folder = f"{scheduler}-{os.getpid()}-{next(_numbers)}"
        self.starts = lab / "hosts/volumes" / f"{folder}.starts"
        self.starts.touch()
        self.starts.chmod(0o666)
        self.settings = {"scheduler": scheduler, "setup": _SETUP.format(starts=f"{_SHARED}/{self.starts.name}")}
        self.settings |= {"state_dir": f"~/{folder}"}
        if scheduler == "slurm":
            self.settings |= {"login_host": "login", "state_dir": f"{_SHARED}/{folder}"}

    def group(self, name):
        return NODES

    def host(self, name):
        return LabHost(self.lab, name, self.user)

    def connection(self, params):
        return self.settings

    def shell(self, host, shell_command, user="root"):
        code, out, err = LabHost(self.lab, host, user).execute(shell_command, b"")
        assert code == 0, err
        return out.decode()

    def leftovers(self):
        """Jobs, processes and files, the journals aside."""
        look = "ls -d /tmp/readiness.* /tmp/tmp.* 2>/dev/null; grep -las READINESS_TASK= /proc/[0-9]*/environ; true"
        found = [f"{node}: {line}" for node in NODES for line in self.shell(node, look).split()]
        listing = (
            f"squeue -h -o %j; scontrol -o show reservations | grep readiness; ls {self.settings['state_dir']}/.jobs"
        )
        return found + self.shell("login", f"({listing}) 2>/dev/null; true").split()

    def start_counts(self):
        return Counter(self.starts.read_text().split())

    def certify(self, definition=None, **params):
        self.call(definition, **params)
        assert self.leftovers() == []
        return self.report

    @contextmanager
    def throttled(self, node):
        """The other links get a rate too. Without one, their speed is that of this machine's busy cores."""
        for each in NODES:
            hosts.throttle(self.lab, each, "160mbit" if each == node else "480mbit")
        try:
            yield
        finally:
            for each in NODES:
                hosts.throttle(self.lab, each, None)

    def play(self, playbook="certify", *flags, **variables):
        done = execute(self._command(playbook, flags, variables), environment())
        print(done.stdout)
        assert "Traceback" not in done.stdout
        return Played(done.returncode, done.stdout, self.output)

    def start(self, **variables):
        return started(self._command("certify", (), variables), environment())

    def _command(self, playbook, flags, variables):
        flags = ["-i", str(self.lab / "inventory.yml"), *flags]
        return hosts.command(self.lab, None, command(playbook, self.output, *flags, **self.settings | variables))
