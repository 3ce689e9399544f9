"""Hosts with containerd, the lab's images, and a kubelet that has joined nothing yet."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from lab import LabError
from lab.hosts import machines
from lab.hosts.images import TORCH_PREFIX, write
from lab.hosts.layout import Host, Layout
from lab.hosts.shell import run

FILES = Path(__file__).parent / "files/host"
GPU_PRODUCT = "NVIDIA-A100-SXM4-40GB"
ENABLED = ["kubelet.service", "gpu-plugin.service", "import-images.service"]


@dataclass(frozen=True)
class Parts:
    """The cached directories that every host is made of."""

    trees: Path
    images: Path
    programs: Path
    torch: Path


def _configure(host: Host, gpus: int) -> None:
    """Fill the host's writable layer with what makes it this host."""
    upper = host.directory / "upper"
    shutil.copytree(FILES, upper, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    labels = (
        "readiness.gpu/simulated=true,nvidia.com/gpu.present=true,"
        f"nvidia.com/gpu.product={GPU_PRODUCT},nvidia.com/gpu.count={gpus}"
    )
    addresses = {"type": "host-local", "ranges": [[{"subnet": host.pod_network}]]}
    bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "ipam": addresses}
    for name, text in {
        "default/kubelet": f'KUBELET_EXTRA_ARGS="--node-ip={host.address} --node-labels={labels}"',
        "default/gpu-plugin": f"GPUS={gpus}",
        "cni/net.d/10-pods.conflist": json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}),
    }.items():
        write(upper / "etc" / name, text + "\n")
    for program in ("kubeadm", "kubelet"):
        (upper / "usr/local/bin" / program).symlink_to(f"/opt/kubernetes/bin/{program}")
    units = upper / "etc/systemd/system"
    (units / "multi-user.target.wants").mkdir()
    for unit in ENABLED:
        (units / "multi-user.target.wants" / unit).symlink_to(f"../{unit}")


def boot(lab: Layout, hosts: list[Host], parts: Parts, gpus: int) -> None:
    """Start the hosts in their network namespaces, without waiting for them."""
    machines.set_up_ssh(lab, hosts)
    shares = {"opt/kubernetes": parts.programs, "opt/cni/bin": parts.programs / "lib/cni", "opt/images": parts.images}
    shares[TORCH_PREFIX] = parts.torch
    for host in hosts:
        _configure(host, gpus)
        machines.boot(host, parts.trees, ["host", "base"], shares, known_hosts=[host])


def wait_for_images(host: Host) -> None:
    """Return once the host takes logins and holds the images."""
    machines.wait_for_sshd(host)
    try:
        run(*host.over_ssh("systemctl start import-images"), seconds=300)  # joins the run that booting began
    except LabError as error:
        raise LabError(f"{host.name} cannot import the images:\n{machines.journal(host)}") from error
