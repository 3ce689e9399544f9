"""A host's first process: run in new namespaces, it assembles the root filesystem and becomes systemd.

Usage: python -m lab.hosts.init HOST_DIRECTORY CGROUP TREES LAYERS [TARGET=READ_ONLY_SOURCE]...
LAYERS names folders of TREES, the top one first, with colons between them.
"""

import ctypes
import os
import socket
import stat
import sys
from pathlib import Path

from lab import storage
from lab.hosts import cgroups, volumes
from lab.hosts.layout import Layout
from lab.hosts.shell import run

CLONE_NEWCGROUP = 0x02000000
MNT_DETACH = 2
# The kubelet sets these for the whole machine unless it finds them so already.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def _libc(function: str, *arguments: bytes | int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: Path, options: str = "defaults") -> None:
    target.mkdir(parents=True, exist_ok=True)
    run("mount", "--no-mtab", "-t", kind, "-o", options, kind, target)


def _bind(source: Path, target: Path, options: str = "bind") -> None:
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    run("mount", "--no-mtab", "-o", options, source, target)


def _root(directory: Path, trees: Path, layers: list[str]) -> Path:
    root = directory / "root"
    (directory / "work").mkdir()
    # Links with plain relative names, since commas and colons in a path would be read as separators.
    os.chdir(directory)
    Path("trees").symlink_to(trees)
    lower = ":".join(f"trees/{layer}" for layer in layers)
    _mount("overlay", root, f"lowerdir={lower},upperdir=upper,workdir=work,index=off")
    # Containers have overlays of their own, whose upper layers cannot lie on an overlay.
    for name in ("containerd", "kubelet"):
        (directory / name).mkdir()
        _bind(directory / name, root / "var/lib" / name)
    _bind(volumes.folder(Layout(directory.parents[1])), root / storage.ON_NODES.lstrip("/"))
    _mount("tmpfs", root / "run", "mode=755")
    return root


def _devices(dev: Path) -> None:
    _mount("tmpfs", dev, "mode=755")
    for name in ("null", "zero", "full", "random", "urandom", "tty"):
        os.mknod(dev / name, stat.S_IFCHR, Path("/dev", name).stat().st_rdev)
        (dev / name).chmod(0o666)
    _mount("devpts", dev / "pts", "newinstance,ptmxmode=666")
    (dev / "ptmx").symlink_to("pts/ptmx")
    (dev / "kmsg").symlink_to("null")  # the kubelet insists on one


def _kernel_settings(root: Path) -> None:
    """Leave only the host's own network settings writable."""
    _mount("proc", root / "proc")
    settings = root / "proc/sys"
    _bind(settings / "net", settings / "net")
    _bind(settings, settings, "rbind")
    run("mount", "--no-mtab", "-o", "remount,bind,ro", settings)
    for name, value in KUBELET_SYSCTLS.items():
        private = root / "run" / f"sysctl-{Path(name).name}"
        private.write_text(f"{value}\n")
        if (settings / name).exists():
            _bind(private, settings / name)
    _mount("sysfs", root / "sys", "ro")


def _cgroups(root: Path, hierarchies: list[cgroups.Hierarchy]) -> None:
    """Repeat the machine's layout, with the host's own cgroups at the top."""
    top = root / "sys/fs/cgroup"
    if all(hierarchy.mount != cgroups.ROOT for hierarchy in hierarchies):
        _mount("tmpfs", top, "mode=755")
    for hierarchy in hierarchies:
        target = top / hierarchy.mount.relative_to(cgroups.ROOT)
        if not hierarchy.controllers:
            _mount("cgroup2", target)
        elif hierarchy.controllers.startswith("name="):
            _mount("cgroup", target, f"none,{hierarchy.controllers}")
        else:
            _mount("cgroup", target, hierarchy.controllers)


def main(directory: str, cgroup: str, trees: str, layers: str, *shares: str) -> None:
    if os.getpid() != 1:
        sys.exit("this program replaces the root filesystem, and runs only as the first process of a host")
    hierarchies = cgroups.hierarchies()
    cgroups.enter_new(cgroup)
    _libc("unshare", CLONE_NEWCGROUP)

    root = _root(Path(directory), Path(trees), layers.split(":"))
    for share in shares:
        target, _, source = share.partition("=")
        _bind(Path(source), root / target, "bind,ro")
    _devices(root / "dev")
    _kernel_settings(root)
    _cgroups(root, hierarchies)
    socket.sethostname(Path(directory).name)

    os.chdir(root)
    _libc("pivot_root", b".", b".")
    _libc("umount2", b".", MNT_DETACH)
    os.chdir("/")
    run("/bin/mount", "--make-rshared", "/")  # the kubelet passes volumes on to containers
    os.execve("/lib/systemd/systemd", ["systemd", "--unit=multi-user.target"], {"container": "other"})


if __name__ == "__main__":
    main(*sys.argv[1:])
