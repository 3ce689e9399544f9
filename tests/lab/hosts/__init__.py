"""The host tier: hosts in namespaces, each with systemd, sshd, and a real kubelet or real Slurm. Needs root."""

import contextlib
import os
import shlex
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import LabError, control_plane, processes, tools
from lab.hosts import (
    cgroups,
    cluster,
    fio,
    images,
    kubernetes_hosts,
    network,
    pytorch,
    requirements,
    slurm_hosts,
    trees,
    volumes,
)
from lab.hosts.images import NCCL_IMAGE, OFFLINE_IMAGE, SSHD_IMAGE, TORCH_IMAGE
from lab.hosts.layout import MOST_HOSTS, Host, Layout

__all__ = [
    "NCCL_IMAGE",
    "OFFLINE_IMAGE",
    "SSHD_IMAGE",
    "TORCH_IMAGE",
    "command",
    "down",
    "favour",
    "pids",
    "starve",
    "throttle",
    "up",
]

PROGRAMS = tools.CACHE / "node"
SPECS = [f"kubernetes-node=={tools.KUBERNETES_VERSION}", "cni-plugins==1.3.0", "coredns==1.8.4"]
# What `up` leaves in the directory. `down` knows a lab by "hosts", so that goes last.
FILES = (*control_plane.FILES, "hub", "ssh", "inventory.yml", "hosts")


def _parts() -> kubernetes_hosts.Parts:
    """Fetch the programs while the trees are built, which keeps only one core busy."""

    def fetch() -> None:
        tools.install(SPECS, PROGRAMS)
        tools.ensure()

    with ThreadPoolExecutor(1) as pool:
        fetching = pool.submit(fetch)
        built = trees.ensure()
        parts = kubernetes_hosts.Parts(built, images.ensure(built), PROGRAMS, pytorch.ensure())
        fetching.result()
    return parts


@contextlib.contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python on the spot, which would leave half a lab behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _start_kubernetes(lab: Layout, nodes: int, gpus_per_node: int, join: bool) -> None:
    parts, hosts = _parts(), [Host(lab, index) for index in range(nodes)]
    network.create(lab, hosts)
    kubernetes_hosts.boot(lab, hosts, parts, gpus_per_node)
    cluster.start(lab, parts.programs)
    volumes.start(lab)
    for host in hosts:
        kubernetes_hosts.wait_for_images(host)
    if join:
        cluster.join(lab, hosts, parts.programs, gpus_per_node)


def up(directory: Path, nodes: int, gpus_per_node: int, *, join: bool = True, slurm: bool = False) -> None:
    """Return once the nodes gpu-0000... are ready for pods, or without `join` have booted and joined nothing.

    With `slurm` there is no Kubernetes, and the nodes are idle in Slurm.
    After a failure, nothing is left but DIR/log.
    """
    if not 1 <= nodes <= MOST_HOSTS or gpus_per_node < 1:
        raise LabError(f"the host tier runs 1 to {MOST_HOSTS} hosts, with at least one GPU each")
    requirements.check()
    lab = Layout(directory.resolve())
    if network.namespaces(lab) or processes.running(lab.directory):
        raise LabError(f"a lab is already up in {lab.directory}; take it down first")
    if taken := [name for name in FILES if name != "log" and (lab.directory / name).exists()]:
        raise LabError(f"{lab.directory} already holds {', '.join(taken)}; take that lab down, or choose another place")
    umask = os.umask(0o022)  # the hosts' own users must be able to read the files made for them
    try:
        with _unwinding_on_sigterm():
            if slurm:
                slurm_hosts.start(lab, nodes, gpus_per_node)
            else:
                _start_kubernetes(lab, nodes, gpus_per_node, join)
    except BaseException:
        down(directory)
        raise
    finally:
        os.umask(umask)


def down(directory: Path) -> None:
    """Remove whatever there is of the lab, but for its logs."""
    requirements.need_root()
    lab = Layout(directory.resolve())
    # The names in FILES are common ones: delete nothing from a directory that never held this tier.
    ours = network.namespaces(lab) or lab.hosts()
    processes.stop_all(lab.directory)
    cgroups.remove(lab.prefix)
    network.remove(lab)
    for path in [lab.directory / name for name in FILES if ours and name != "log"]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _running(directory: Path) -> Layout:
    requirements.need_root()
    lab = Layout(directory.resolve())
    if lab.hub not in network.namespaces(lab):
        raise LabError(f"no lab of the host tier is up in {lab.directory}")
    return lab


def command(directory: Path, host: str | None, argv: list[str], user: str = "root") -> list[str]:
    """The command line that runs `argv` as `user` on a host, or else in the hub, with KUBECONFIG set."""
    lab = _running(directory)
    if host is None:
        return lab.in_hub("env", f"KUBECONFIG={lab.directory / 'kubeconfig'}", *argv)
    return lab.host(host).over_ssh(shlex.join(argv), user)


def favour(directory: Path) -> None:
    """Let the hosts go before this machine's other work, so that it hardly changes their speed."""
    for host in _running(directory).hosts():
        cgroups.weigh_cpu(host.netns, 16)


def pids(directory: Path, host: str) -> set[int]:
    """The host's processes and those of its pods, as this machine numbers them."""
    return cgroups.processes(_running(directory).host(host).netns)


def starve(directory: Path, host: str, share: float | None) -> None:
    """Hold all that runs on a host to that share of one CPU, 0.1 at the least. None lifts the limit."""
    cgroups.limit_cpu(_running(directory).host(host).netns, share)


def throttle_reads(directory: Path, host: str, rate: int | None) -> None:
    """Hold what a host reads from the lab's disk to so many bytes a second. None lifts the limit."""
    fio.limit_reads(_running(directory).host(host).netns, directory, rate)


def throttle(directory: Path, host: str, rate: str | None) -> None:
    """Hold a host's link, both ways, to a rate in tc's notation such as "100mbit". None lifts the limit."""
    network.throttle(_running(directory).host(host), rate)
