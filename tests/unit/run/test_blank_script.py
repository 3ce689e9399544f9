"""The filter that blanks a cluster's secrets inside the pod."""

import signal
import subprocess

import pytest
from support import ROOT
from support.scanning import LENGTHS, secret


@pytest.fixture(params=[["/bin/sh"], ["/bin/bash", "--posix"]], ids=["sh", "bash"])
def blanking(request, tmp_path):
    def start(script, *secrets):
        (tmp_path / "0").mkdir(exist_ok=True)
        for number, value in enumerate(secrets):
            (tmp_path / f"0/key-{number}").write_text(value)
        argv = [*request.param, ROOT / "catalog/scripts/blank.sh", "/bin/sh", "-c", script, "sh", *secrets]
        env = {"READINESS_BLANKED": str(tmp_path), "PATH": "/usr/bin:/bin"}
        # The script signals its whole process group, as it may in a container.
        return subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True)

    return start


@pytest.mark.parametrize("value", [*map(secret, LENGTHS), "a*b[c]?\\d $HOME", "first line\nsecond line\n"])
def test_a_secret_is_blanked_on_both_streams_and_the_exit_code_is_kept(blanking, value):
    process = blanking('printf "is %s, %s.\\n" "$1" "$1"; printf "%s" "$1" >&2; exit 3', value)
    printed = process.communicate(timeout=30)[0]
    assert (process.returncode, printed.count("********")) == (3, 3 * len(value.splitlines()))
    assert not any(line in printed for line in value.splitlines())


def test_a_secret_that_begins_another_leaves_nothing_of_it(blanking):
    assert blanking('echo "$2"', "pass", "password-2").communicate(timeout=30)[0] == "********\n"


def test_other_text_and_measurements_are_left_as_they_are(blanking):
    text = "  a\\n \t* 41234 1234.5 true\n\n"
    assert blanking(f"printf %s '{text}pin 1234'", "1234", "true").communicate(timeout=30)[0] == f"{text}pin ********\n"


def test_the_command_gets_the_pod_s_stop_signal(blanking):
    process = blanking("trap 'echo saved; exit 7' TERM; echo ready; while :; do sleep 0.1; done", "word")
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGTERM)
    assert ("saved" in process.communicate(timeout=30)[0], process.returncode) == (True, 7)
