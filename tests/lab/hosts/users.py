"""The ordinary users of Slurm's hosts, and the Ansible inventory that logs in as one of them."""

import os
import shlex
from pathlib import Path

import yaml

from lab.hosts.images import write
from lab.hosts.layout import Host, Layout

USER, ADMIN = "tester", "admin"
UIDS = {USER: 2000, ADMIN: 2001}


def add(host: Host, layer: Path) -> None:
    """Add the users to those of `layer`. Their private key stays with the controller, so no host can reach another."""
    upper = host.directory / "upper"
    for file, line in {
        "passwd": "{name}:*:{uid}:{uid}::/home/{name}:/bin/bash\n",
        "group": "{name}:*:{uid}:\n",
    }.items():
        added = "".join(line.format(name=name, uid=uid) for name, uid in UIDS.items())
        write(upper / "etc" / file, (layer / "etc" / file).read_text() + added)
    write(upper / "etc/sudoers.d" / ADMIN, f"{ADMIN} ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)
    for name, uid in UIDS.items():
        home = upper / "home" / name
        write(home / ".ssh/authorized_keys", (host.lab.ssh_config.parent / "id.pub").read_text(), 0o600)
        (home / ".ssh").chmod(0o700)
        for path in (home, *home.rglob("*")):
            os.chown(path, uid, uid)


def write_inventory(lab: Layout, login: Host, nodes: list[Host]) -> None:
    ssh = lab.ssh_config.parent
    known_hosts = f'UserKnownHostsFile="{str(ssh).replace("%", "%%")}/known_hosts"'
    settings = {
        "ansible_user": USER,
        "ansible_ssh_private_key_file": str(ssh / "id"),
        "ansible_ssh_common_args": shlex.join(["-o", known_hosts, "-o", "IdentitiesOnly=yes"]),
        # All labs use the same addresses, so a connection that Ansible keeps open must not serve another lab.
        "ansible_control_path_dir": str(ssh),
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    # The settings are not on `all`, whose variables would also reach the implicit localhost.
    groups = {
        group: {"hosts": {host.name: {"ansible_host": host.address} for host in hosts}, "vars": dict(settings)}
        for group, hosts in {"gpu_nodes": nodes, "slurm_login": [login]}.items()
    }
    lab.inventory.write_text(yaml.safe_dump(groups, sort_keys=False))
