"""Debian root filesystems: one base tree, and overlay layers that make it a host or an MPI image.

The result holds `base`, the layers `host`, `slurm` (on `host`), `mpi` and `sshd` (on `mpi`), and `debs/sshd`.
"""

import platform
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import LabError
from lab.hosts.cache import cached
from lab.hosts.shell import run

BASE = ["python3", "openssh-client"]
LAYERS = {
    "host": [
        "containerd",
        "dbus",
        "iproute2",
        "iptables",
        "openssh-server",
        "procps",
        "python3-grpcio",
        "systemd",
        "systemd-sysv",
    ],
    "mpi": ["openmpi-bin", "python3-mpi4py"],
    "sshd": ["openssh-server"],
    "slurm": ["munge", "openmpi-bin", "python3-mpi4py", "slurmctld", "slurmd", "sudo"],
}
INSTALL_SCRIPT = Path(__file__).with_name("install-layer.sh")
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Whatever a build mounts or starts then ends with it, however it ends.
CONTAINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
# Deleted afterwards: with dpkg's path-exclude, mmdebstrap takes twice as long. hwloc's plugins look for
# graphics cards at the start of every rank.
UNWANTED = [
    "usr/share/doc",
    "usr/share/info",
    "usr/share/locale",
    "usr/share/man/*/*",
    "usr/lib/*/hwloc",
    "var/cache/apt/*.bin",
    "var/cache/debconf/*-old",
]


def _sources(release: str) -> list[str]:
    """This machine's apt sources for its own Debian release."""
    listing = run(
        "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)",
        "Identifier: Packages", "Component: main",
    )  # fmt: skip
    suites = (release, f"{release}-updates", f"{release}-security")
    found = sorted({line for line in listing.splitlines() if line.split()[-1] in suites})
    if not found:
        raise LabError(f"this machine's apt sources do not name Debian {release}")
    return [f"deb [signed-by={KEYRING}] {line} main" for line in found]


def _apt_settings() -> list[str]:
    """How this machine reaches its mirrors, which mmdebstrap does not look up by itself."""
    return re.findall(r"(?mi)^Acquire::(?:https?::|Check-).*$", run("apt-config", "dump", "Acquire"))


def remove(tree: Path, patterns: list[str]) -> None:
    for path in [path for pattern in patterns for path in tree.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _bootstrap(out: Path, release: str, sources: list[str]) -> None:
    """Make the base tree, and fetch the layers' packages while its package lists are at hand."""
    downloads = []
    for name, packages in LAYERS.items():
        (out / "debs" / name / "partial").mkdir(parents=True)
        downloads.append(
            '--customize-hook=APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get install --yes --download-only'
            f' -o Dir::Cache::archives="$1/../debs/{name}" {" ".join(packages)}'
        )
    base = out / "base"
    run(
        *CONTAINED,
        "mmdebstrap",
        "--mode=root",
        "--variant=apt",
        f"--include={','.join(BASE)}",
        "--dpkgopt=force-unsafe-io",
        "--hook-dir=/usr/share/mmdebstrap/hooks/maybe-merged-usr",
        *(f"--aptopt={setting}" for setting in _apt_settings()),
        *downloads,
        release,
        base,
        "-",
        stdin="\n".join(sources) + "\n",
        seconds=1800,
    )
    # Nothing in the lab may know of this machine's mirrors, resolver or name.
    remove(base, [*UNWANTED, "etc/apt/sources.list*", "etc/apt/apt.conf.d/99mmdebstrap", "dev/*"])
    (base / "etc/apt/sources.list.d").mkdir()
    for name in ("resolv.conf", "hostname"):
        (base / "etc" / name).write_text("")
    # As in stock container images, installing a package starts no service.
    policy = base / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)


def _install(out: Path, *names: str) -> None:
    """Stack the named layers on the base tree, each on the one before."""
    lower = "base"
    for name in names:
        run(*CONTAINED, "sh", INSTALL_SCRIPT, out, name, lower, seconds=900)
        remove(out / name, UNWANTED)
        lower = f"{name}:{lower}"


def _build(out: Path, release: str, sources: list[str]) -> None:
    _bootstrap(out, release, sources)
    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(_install, out, "host", "slurm"), pool.submit(_install, out, "mpi", "sshd")]:
            job.result()
    remove(out, ["scratch", "debs/host", "debs/mpi", "debs/slurm", "host/etc/ssh/ssh_host_*"])


def ensure() -> Path:
    """The directory of the trees, built on first use."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    sources = _sources(release)
    recipe = [Path(__file__), INSTALL_SCRIPT, release]
    return cached("trees", recipe, lambda out: _build(out, release, sources))
