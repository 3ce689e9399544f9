"""The pods' entry point, where it can run without a container. The host tier runs the rest."""

import shutil
import subprocess

import pytest
from support import ROOT

TOOLS = "date tee mkdir seq sed touch timeout tail grep head cut sleep true false".split()


@pytest.fixture
def start(tmp_path):
    """Runs the script with its files in a scratch folder and a PATH of chosen tools."""
    script = (ROOT / "catalog/scripts/start.sh").read_text()
    for path in ("/tmp/readiness", "/dev/termination-log", "/usr/sbin/sshd", "/etc/mpi"):
        script = script.replace(path, str(tmp_path / path.rpartition("/")[2]))
    (tmp_path / "start.sh").write_text(script)
    (tmp_path / "bin").mkdir()
    for tool in TOOLS:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))

    def run(*command, pods=1, apt=None, **more):
        for tool, body in {"apt-get": apt, "dpkg": apt and ":"}.items():
            if body:
                (tmp_path / "bin" / tool).write_text(f"#!/bin/sh\n{body}\n")
                (tmp_path / "bin" / tool).chmod(0o755)
        env = {"PATH": tmp_path / "bin", "READINESS_PODS": pods, "READINESS_SLOTS": 8, "READINESS_JOB": "job"}
        env |= {"READINESS_START_SECONDS": 2, "JOB_COMPLETION_INDEX": 0, "READINESS_DOMAIN": "job"}
        env |= {"READINESS_START": "mpi"} | more
        argv = ["/bin/sh", tmp_path / "start.sh", *command]
        return subprocess.run(argv, env={k: str(v) for k, v in env.items()}, capture_output=True, timeout=60).returncode

    return run


def test_one_pod_needs_no_sshd_and_passes_the_exit_code_on(start, tmp_path):
    assert (start("true"), start("false")) == (0, 1)
    assert (tmp_path / "readiness/hostfile").read_text() == "localhost slots=8\n"
    assert (tmp_path / "readiness/ready").exists()


def test_the_image_s_start_up_hook_runs_before_the_command(start, tmp_path):
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    (tmp_path / "hook").write_text("export NCCL_NET_PLUGIN=ofi\n")
    assert start("/bin/sh", "-c", 'test "$NCCL_NET_PLUGIN" = ofi', BASH_ENV=tmp_path / "hook") == 0


def test_the_command_gets_the_pod_s_stop_signal(start, tmp_path):
    command = f'trap "touch {tmp_path}/told; exit" TERM; kill $PPID; while :; do sleep 0.1; done'
    assert start("/bin/sh", "-c", f"sleep 0.2; {command}") == 143
    assert (tmp_path / "told").exists()


@pytest.mark.parametrize(
    ("command", "apt", "words"),
    [
        ("/absent/mpirun", None, "the image has no /absent/mpirun"),
        ("true", None, "no apt-get to install it with"),
        ("true", "echo 'E: Unable to locate package'; exit 100", "failed (E: Unable to locate package)"),
        ("true", "sleep 600", "failed (apt-get timed out)"),
    ],
)
def test_set_up_failures_are_bounded_and_explained(start, tmp_path, command, apt, words):
    assert start(command, pods=2, apt=apt) == 78
    message = (tmp_path / "termination-log").read_text()
    assert message.startswith("setup failed: ")
    assert words in message
    assert not (tmp_path / "readiness/ready").exists()


@pytest.fixture
def train(start, tmp_path):
    """Starts a training pod, with stand-ins for git and pip that note their arguments."""
    script = (ROOT / "catalog/scripts/megatron.sh").read_text()
    (tmp_path / "megatron.sh").write_text(script.replace("/opt/megatron-lm", str(tmp_path / "in-image")))
    (tmp_path / "bin/ls").symlink_to(shutil.which("ls"))

    def run(git='for last; do :; done; mkdir "$last"', **env):
        for tool, body in {"git": git, "python3": ":"}.items():
            (tmp_path / "bin" / tool).write_text(f'#!/bin/sh\necho "{tool} $*" >>{tmp_path}/calls\n{body}\n')
            (tmp_path / "bin" / tool).chmod(0o755)
        env |= {"READINESS_START": "each", "READINESS_PREPARE": "megatron.sh", "READINESS_START_SECONDS": 30}
        code = start("/bin/sh", "-c", f'echo "run in $PWD with $PYTHONPATH" >>{tmp_path}/calls', pods=2, **env)
        return code, (tmp_path / "calls").read_text().replace(str(tmp_path), "").splitlines()

    return run


def test_megatron_is_cloned_from_the_mirror_and_built_before_the_command_runs_there(train):
    code, (git, pip, command) = train(READINESS_SOURCE_REPO="https://git.example/m.git")
    assert (code, git.partition("--branch ")[2]) == (
        0,
        "core_v0.16.1 -- https://git.example/m.git /readiness/megatron-lm",
    )
    assert "pip install --no-deps --no-build-isolation --no-index" in pip
    assert command == "run in /readiness/megatron-lm with /readiness/megatron-lm"


def test_a_built_megatron_in_the_image_needs_no_network(train, tmp_path):
    (tmp_path / "in-image/megatron/core/datasets").mkdir(parents=True)
    for name in ("pretrain_gpt.py", "megatron/core/datasets/helpers_cpp.x.so"):
        (tmp_path / "in-image" / name).touch()
    assert train() == (0, ["run in /in-image with /in-image"])


def test_a_failed_clone_is_a_fault_of_the_set_up(train, tmp_path):
    assert train(git="echo fatal: no route; exit 128")[0] == 78
    assert "could not be cloned (fatal: no route). Set sourceRepo" in (tmp_path / "termination-log").read_text()
