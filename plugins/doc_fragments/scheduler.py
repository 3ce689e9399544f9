"""Documentation of the options that choose a scheduler."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  scheduler:
    description: What starts the jobs. One of V(kubernetes), which is the default, V(slurm) and V(ssh).
    type: str
  login_host:
    description: >-
      The inventory's host that keeps the journals and runs Slurm's commands. If unset, the controller under Slurm,
      and the first of C(gpu_nodes) over SSH.
    type: str
  state_dir:
    description: >-
      The journals' folder on that host, V(~/.local/state/readiness.gpu) if unset. Slurm's nodes must share it.
    type: str
  partition:
    description: Slurm's partition. If unset, the one that holds all the nodes.
    type: str
  reservation:
    description: Slurm's reservation. Only its nodes are certified.
    type: str
  account:
    description: The account that Slurm charges.
    type: str
  qos:
    description: The quality of service that the jobs ask Slurm for.
    type: str
"""

    JOBS = r"""
options:
  setup:
    description: Shell commands that run on each node before a check, such as C(module load). Not for Kubernetes.
    type: str
  container_runtime:
    description: >-
      Under Slurm, V(pyxis) or V(apptainer) runs each check in its image. V(none), the default, runs the hosts' own
      programs.
    type: str
  mounts:
    description: Folders that those containers get, each as C(/path) or C(/host:/inside).
    type: raw
  sudo:
    description: Under Slurm, read the kernel log with C(sudo -n dmesg --raw). Nothing else runs as root.
    type: bool
"""
