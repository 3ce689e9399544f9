"""The names, addresses and paths of one lab. All derive from its directory, so two labs can run side by side."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from lab import LabError

HUB_ADDRESS = "10.77.0.1"
API_PORT = 6443
POD_NETWORK = "10.244.0.0/16"
MOST_HOSTS = 8
LOGIN_INDEX = MOST_HOSTS  # Slurm's login host comes after all that may have GPUs.


@dataclass(frozen=True)
class Layout:
    directory: Path

    @property
    def prefix(self) -> str:
        """How the names of this lab's network namespaces and cgroups begin."""
        return f"lab-{hashlib.sha256(bytes(self.directory)).hexdigest()[:8]}-"

    @property
    def hub(self) -> str:
        """The network namespace of the bridge, the control plane and DNS."""
        return f"{self.prefix}hub"

    @property
    def ssh_config(self) -> Path:
        return self.directory / "ssh/config"

    @property
    def inventory(self) -> Path:
        return self.directory / "inventory.yml"

    def hosts(self) -> list["Host"]:
        """The hosts that have been booted."""
        return [host for index in range(LOGIN_INDEX + 1) if (host := Host(self, index)).directory.exists()]

    def host(self, name: str) -> "Host":
        hosts = {host.name: host for host in self.hosts()}
        if name not in hosts:
            raise LabError(f"the lab in {self.directory} has no host {name}; it has {', '.join(hosts) or 'none'}")
        return hosts[name]

    def in_hub(self, *argv: str | Path) -> list[str]:
        return ["ip", "netns", "exec", self.hub, *map(str, argv)]


@dataclass(frozen=True)
class Host:
    lab: Layout
    index: int

    @property
    def name(self) -> str:
        """Its host name, its node name, and the name of its port on the hub's bridge."""
        return "login" if self.index == LOGIN_INDEX else f"gpu-{self.index:04}"

    @property
    def netns(self) -> str:
        """The name of its network namespace and of its cgroups."""
        return self.lab.prefix + self.name

    @property
    def address(self) -> str:
        return f"10.77.0.{10 + self.index}"

    @property
    def pod_network(self) -> str:
        return f"10.244.{self.index}.0/24"

    @property
    def directory(self) -> Path:
        return self.lab.directory / "hosts" / self.name

    def over_ssh(self, shell_command: str, user: str = "root") -> list[str]:
        return self.lab.in_hub("ssh", "-F", self.lab.ssh_config, "-l", user, self.name, "--", shell_command)
