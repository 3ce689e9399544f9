"""Configures Slurm: slurmctld on the login host, and slurmd on each host with GPUs."""

from pathlib import Path
from string import Template

from lab import LabError, processes
from lab.hosts import machines
from lab.hosts.images import write
from lab.hosts.layout import Host
from lab.hosts.shell import run

SLURM_CONF = Path(__file__).parent / "files/slurm/slurm.conf"


def _names(hosts: list[Host]) -> str:
    return ",".join(host.name for host in hosts)


def _topology(nodes: list[Host]) -> str:
    """Each half of the nodes is on a leaf switch of its own."""
    half = (len(nodes) + 1) // 2
    leaves = {f"leaf{number}": own for number, own in enumerate([nodes[:half], nodes[half:]]) if own}
    lines = [f"SwitchName={leaf} Nodes={_names(own)}\n" for leaf, own in leaves.items()]
    return "".join(lines) + f"SwitchName=spine Switches={','.join(leaves)}\n"


def configure(host: Host, nodes: list[Host], gpus: int) -> None:
    """The packages have enabled both daemons, and made the munge key that all hosts share."""
    folder = host.directory / "upper/etc/slurm"
    write(folder / "slurm.conf", Template(SLURM_CONF.read_text()).substitute(nodes=_names(nodes), gpus=gpus))
    write(folder / "topology.conf", _topology(nodes))
    write(folder / "gres.conf", "".join(f"Name=gpu Type=a100 File=/dev/nvidia{gpu}\n" for gpu in range(gpus)))
    machines.mask(host, ["slurmctld.service" if host in nodes else "slurmd.service"])
    # Slurm loads PMIx by a name that only libpmix-dev brings, along with a compiler's worth of packages.
    triplet = f"{run('uname', '--machine').strip()}-linux-gnu"
    library = host.directory / f"upper/usr/lib/{triplet}/pmix2/lib/libpmix.so"
    library.parent.mkdir(parents=True)
    library.symlink_to("libpmix.so.2")


def wait_until_idle(login: Host, nodes: list[Host]) -> None:
    def all_idle() -> bool:
        states = run(*login.over_ssh("sinfo --noheader --Node --partition=batch --format=%T || true"))
        return states.split() == ["idle"] * len(nodes)

    try:
        processes.wait_for(login.lab.directory, "Slurm's nodes to be idle", all_idle, seconds=90)
    except LabError as error:
        journals = (f"On {host.name}:\n{machines.journal(host)}" for host in (login, nodes[0]))
        raise LabError("\n".join([str(error), *journals])) from error
