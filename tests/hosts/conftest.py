"""The labs of real hosts that the tests of this directory share: one with Kubernetes, and one with Slurm."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from lab import hosts
from support.playbooks import BIN, Played, command, environment, execute, kill, read_until, started


def _lab(factory: pytest.TempPathFactory, variable: str, nodes: int, *, slurm: bool) -> Iterator[Path]:
    """Yields the directory of the running lab that `variable` names, or else of a new one."""
    if os.geteuid() != 0:
        pytest.skip("the host tier needs root, for namespaces, mounts and cgroups")
    if running := os.environ.get(variable):
        directory = Path(running).resolve()
        for host in [f"gpu-{nodes - 1:04}", *(["login"] if slurm else [])]:
            hosts.command(directory, host, ["true"])  # raises unless a lab with that host is up there
        yield directory
        return
    directory = factory.mktemp("slurm-lab" if slurm else "hosts-lab")
    try:
        hosts.up(directory, nodes=nodes, gpus_per_node=1, slurm=slurm)
        hosts.favour(directory)
        yield directory
    finally:
        hosts.down(directory)


@pytest.fixture(scope="session")
def hosts_lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """The directory of a lab with 3 hosts of 1 GPU each. READINESS_HOSTS_LAB may name one that is already up."""
    yield from _lab(tmp_path_factory, "READINESS_HOSTS_LAB", nodes=3, slurm=False)


@pytest.fixture(scope="session")
def slurm_lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """The directory of a lab with Slurm on 4 hosts of 1 GPU each. READINESS_SLURM_LAB may name one that is up."""
    yield from _lab(tmp_path_factory, "READINESS_SLURM_LAB", nodes=4, slurm=True)


@pytest.fixture
def certify(hosts_lab, tmp_path):
    def run(definition, **variables):
        done = execute(
            hosts.command(hosts_lab, None, command("certify.yml", tmp_path, definition=definition, **variables)),
            environment(),
        )
        print(done.stdout)
        listing = [str(BIN / "kubectl"), f"--cache-dir={tmp_path}/cache", "get", "jobs,pods,pvc", "-o", "json"]
        listing += ["--namespace", "gpu-readiness"]
        assert json.loads(execute(hosts.command(hosts_lab, None, listing), environment()).stdout)["items"] == []
        return Played(done.returncode, done.stdout, tmp_path)

    return run


@pytest.fixture
def killed_once(hosts_lab, tmp_path):
    def run(definition, pattern, away):
        argv = hosts.command(hosts_lab, None, command("certify.yml", tmp_path, definition=definition))
        with started(argv, environment()) as process:
            try:
                read_until(process, pattern)
            finally:
                kill(process)
        time.sleep(away)

    return run
