"""Boots hosts with systemd and sshd."""

import subprocess
import sys
from pathlib import Path

from lab import LabError, processes
from lab.hosts.images import write
from lab.hosts.layout import Host, Layout
from lab.hosts.shell import run

# These would reach for the machine's kernel, disks or consoles.
MASKED = [
    "dev-hugepages.mount",
    "e2scrub_reap.service",
    "getty.target",
    "proc-sys-fs-binfmt_misc.automount",
    "proc-sys-fs-binfmt_misc.mount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-logind.service",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
    "systemd-sysctl.service",
    "timers.target",
]


def _new_key(path: Path) -> str:
    """Make an SSH key pair, and return its public half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)
    return path.with_suffix(".pub").read_text()


def set_up_ssh(lab: Layout, hosts: list[Host]) -> None:
    folder = lab.ssh_config.parent
    login, known, config = _new_key(folder / "id"), "", ""
    for host in hosts:
        keys = host.directory / "upper/root/.ssh"
        keys.mkdir(parents=True)
        (keys / "authorized_keys").write_text(login)
        known += f"{host.address} {_new_key(host.directory / 'upper/etc/ssh/ssh_host_ed25519_key')}"
        config += f"Host {host.name}\n  HostName {host.address}\n"
    (folder / "known_hosts").write_text(known)
    quoted = str(folder).replace("%", "%%")
    lab.ssh_config.write_text(
        f'{config}Host *\n  User root\n  IdentityFile "{quoted}/id"\n  IdentitiesOnly yes\n'
        f'  UserKnownHostsFile "{quoted}/known_hosts"\n  BatchMode yes\n  ConnectTimeout 20\n  LogLevel ERROR\n'
        "  KexAlgorithms curve25519-sha256\n"  # the default costs a tenth of a second at each login
    )


def mask(host: Host, units: list[str]) -> None:
    """Keep those units of systemd from starting."""
    folder = host.directory / "upper/etc/systemd/system"
    folder.mkdir(parents=True, exist_ok=True)
    for unit in units:
        (folder / unit).symlink_to("/dev/null")


def boot(host: Host, trees: Path, layers: list[str], shares: dict[str, Path], known_hosts: list[Host]) -> None:
    """Start a host without waiting for it. `shares` are mounted read-only, and `known_hosts` go into /etc/hosts."""
    etc = host.directory / "upper/etc"
    write(etc / "hostname", f"{host.name}\n")
    write(etc / "hosts", "127.0.0.1 localhost\n" + "".join(f"{each.address} {each.name}\n" for each in known_hosts))
    write(etc / "machine-id", "")  # systemd makes one up
    mask(host, MASKED)
    # With --kill-child, ending `unshare` ends the host's first process, and thus its pods and mounts.
    argv = [
        *("nsenter", f"--net=/var/run/netns/{host.netns}"),
        *("unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"),
        *("env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, "-m", "lab.hosts.init"),
        *(str(host.directory), host.netns, str(trees), ":".join(layers)),
        *(f"{target}={source}" for target, source in shares.items()),
    ]
    processes.start(host.lab.directory, host.name, argv)


def wait_for_sshd(host: Host) -> None:
    def answers() -> bool:
        return subprocess.run(host.over_ssh("true"), stdin=subprocess.DEVNULL, capture_output=True).returncode == 0

    processes.wait_for(host.lab.directory, f"sshd on {host.name}", answers)


def journal(host: Host) -> str:
    """The end of the host's journal, for error messages."""
    try:
        return run(*host.over_ssh("journalctl --no-pager --lines 30"), seconds=30)
    except LabError as error:
        return f"its journal cannot be read: {error}"
