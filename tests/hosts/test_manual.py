"""The manual's commands for Slurm, on the lab's own."""

import yaml
from lab import hosts
from support import ROOT
from support.host_clusters import HostCluster
from support.manual import Shell, commands_of
from support.playbooks import BIN, environment


def test_the_scheduler_is_chosen_in_the_inventory(slurm_lab, tmp_path):
    cluster = HostCluster(slurm_lab, "slurm", tmp_path / "readiness-report")
    inventory = yaml.safe_load((slurm_lab / "inventory.yml").read_text())
    settings = cluster.settings | {"categories": "preflight/inventory", "nodes": "gpu-[0000-0001]"}
    inventory.setdefault("all", {}).setdefault("vars", {}).update({f"certify_{k}": v for k, v in settings.items()})
    (tmp_path / "inventory.yml").write_text(yaml.safe_dump(inventory))
    env = environment()
    shell = Shell(tmp_path, env | {"PATH": f"{BIN}:{env['PATH']}"}, hosts.command(slurm_lab, None, ["bash"]))
    for command in commands_of(ROOT / "docs/schedulers.md"):
        shell.run(command)
    assert (cluster.report["scheduler"], cluster.report["totalNodes"]) == ("slurm", 2)
