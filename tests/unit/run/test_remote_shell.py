"""The stand-in for sshd and ssh, over loopback. The host tier runs it under the real mpirun."""

import os
import signal
import socket
import subprocess
import sys

import pytest
from support import ROOT

PROGRAM = [sys.executable, "-I", "-S", ROOT / "catalog/scripts/remote_shell.py"]


@pytest.fixture
def ssh(tmp_path):
    for name in ("right", "wrong"):
        (tmp_path / name).write_text(name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    env = os.environ | {"OF_THE_POD": "a b"}
    with subprocess.Popen([*PROGRAM, "serve", tmp_path / "right", port], env=env, start_new_session=True) as server:
        assert server.wait() == 0

    def run(*arguments, key="right"):
        done = subprocess.run([*PROGRAM, "ssh", tmp_path / key, port, *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    yield run
    os.killpg(server.pid, signal.SIGKILL)


def test_a_command_runs_with_the_pod_s_variables_and_hands_back_its_output_and_code(ssh):
    command = ["echo", '"$OF_THE_POD";', "echo", "trouble", ">&2;", "exit", "7"]
    assert ssh("-x", "-o", "ConnectionAttempts=10", "root@127.0.0.1", *command) == (7, "a b\n", "trouble\n")
    assert len(ssh("127.0.0.1", "head -c 3000000 /dev/zero")[1]) == 3_000_000


def test_another_key_runs_nothing(ssh, tmp_path):
    code, _, said = ssh("127.0.0.1", "touch", tmp_path / "ran", key="wrong")
    assert (code, "connection was closed" in said, (tmp_path / "ran").exists()) == (255, True, False)
    assert ssh("-n", "127.0.0.1", "true")[0] == 0
