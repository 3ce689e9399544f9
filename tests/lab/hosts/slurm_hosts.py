"""Hosts with Slurm, and with MPI and PyTorch as their own programs. They also serve as plain SSH hosts."""

from pathlib import Path

from lab.hosts import apptainer, fio, images, machines, network, pytorch, slurm, trees, users, volumes
from lab.hosts.layout import LOGIN_INDEX, Host, Layout
from lab.hosts.shell import run

NVIDIA_SMI = Path(__file__).parent / "files/slurm/nvidia_smi.py"
# It says of a host what the label readiness.gpu/simulated says of a node.
SIMULATED_SIGN = "etc/readiness.gpu/simulated"


def _add_gpus_and_programs(host: Host, gpus: int) -> None:
    upper = host.directory / "upper"
    # Each stand-in GPU is a copy of /dev/null, which systemd makes at boot.
    devices = "".join(f"c /dev/nvidia{gpu} 0666 - - - 1:3\n" for gpu in range(gpus))
    images.write(upper / "etc/tmpfiles.d/gpus.conf", devices)
    images.write(upper / "usr/bin/nvidia-smi", NVIDIA_SMI.read_text(), 0o755)
    images.write(upper / "etc/localtime", "")  # Apptainer insists on this file, and an empty one means UTC.
    images.write_tests(upper)
    programs = {"python": pytorch.PREFIX, "torchrun": pytorch.PREFIX, "apptainer": apptainer.PREFIX}
    programs["fio"] = fio.PREFIX
    for program, prefix in programs.items():
        (upper / "usr/local/bin" / program).symlink_to(f"/{prefix}/bin/{program}")


def start(lab: Layout, count: int, gpus: int) -> None:
    """Return once every user can log in and Slurm's nodes are idle."""
    built = trees.ensure()
    shares = {pytorch.PREFIX: pytorch.ensure(), **apptainer.ensure(built)}
    shares[fio.PREFIX] = fio.ensure()
    login, nodes = Host(lab, LOGIN_INDEX), [Host(lab, index) for index in range(count)]
    hosts = [login, *nodes]
    network.create(lab, hosts)
    machines.set_up_ssh(lab, hosts)
    volumes.folder(lab).chmod(0o1777)
    for host in hosts:
        images.write(host.directory / "upper" / SIMULATED_SIGN, "true\n")
        users.add(host, built / "slurm")
        slurm.configure(host, nodes, gpus)
        machines.mask(host, ["containerd.service"])
        if host in nodes:
            _add_gpus_and_programs(host, gpus)
        machines.boot(host, built, ["slurm", "host", "base"], shares if host in nodes else {}, known_hosts=hosts)
    users.write_inventory(lab, login, nodes)
    for host in hosts:
        machines.wait_for_sshd(host)
        run(*host.over_ssh("systemctl start systemd-user-sessions"))  # Until then, only root may log in.
    slurm.wait_until_idle(login, nodes)
