"""The lab's smaller parts, without a cluster."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from lab import processes
from lab.simulated import pod_spec, shell
from lab.simulated.runtime import Watch

LAB = Path(__file__).parents[2] / "lab" / "lab"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--fault gpu-0002:crash", "no node or rack 'gpu-0002'"),
        ("--fault all:melt", "unknown fault 'melt'"),
        ("--fault all:slow=fast", "not 'fast'"),
        ("--rack-size 1 --fault rack-0:busy", "uplink"),
        ("--tier hosts --gpu t4", "--gpu is only for the simulated tier"),
        ("--fabric /nonexistent.csv", "cannot read /nonexistent.csv"),
        (f"--fabric {__file__}", "should have the columns a, b and busbw"),
        ("", "is in the way"),
    ],
)
def test_a_refused_up_says_why_in_one_line_and_touches_nothing(tmp_path, arguments, said):
    (tmp_path / "kubeconfig").write_text("mine")
    done = subprocess.run([LAB, "up", tmp_path, "--nodes", "2", *arguments.split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert said in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kubeconfig": "mine"}


def test_a_recycled_pid_is_left_alone(tmp_path):
    pid = processes.start(tmp_path, "sleeper", ["sleep", "30"])
    (tmp_path / "other/pid").mkdir(parents=True)
    (tmp_path / "other/pid/etcd").write_text(f"{pid} an-earlier-start")
    processes.stop_all(tmp_path / "other")
    assert processes.running(tmp_path) == {"sleeper": pid}
    processes.stop_all(tmp_path)
    assert not Path(f"/proc/{pid}").exists()


def test_variables_expand_as_in_the_kubelet():
    assert pod_spec.expand("$(A) $$(A) $(B) $A $$$(A) $(", {"A": "1"}) == "1 $(A) $(B) $A $1 $("


@pytest.mark.parametrize(
    ("script", "code", "seconds"),
    [("exit 3", 3, 0), ("true", 0, 0), ("sleep 2m; exit 4", 4, 120), ("false && exit 9", 1, 0), ("frob; true", 127, 0)],
)
def test_simple_scripts(script, code, seconds):
    run = shell.run(["/bin/sh", "-c", script])
    assert (run.code, run.seconds) == (code, seconds)


def test_a_watch_resumes_and_relists_after_expiry():
    def item(uid, version):
        return {"metadata": {"uid": uid, "resourceVersion": version}}

    lists = [{"items": [item("a", "1")], **item("", "1")}, {"items": [item("b", "2")], **item("", "9")}]
    events = [("ADDED", item("b", "2")), ("ERROR", {"code": 410, "message": "too old"}), ("DELETED", item("b", "10"))]
    versions, told = [], []

    class Server:
        def pages(self, *_):
            return [lists.pop(0)]

        def stream(self, path):
            versions.append(path.partition("resourceVersion=")[2].rstrip("&"))
            return [json.dumps(dict(zip(("type", "object"), events.pop(0), strict=True))).encode() + b"\n"]

    async def follow():
        changed, gone = lambda found: told.append("+" + found["metadata"]["uid"]), lambda uid: told.append("-" + uid)
        watch = Watch(Server(), "/pods", "", changed, gone)
        while events:
            watch.follow()
        await asyncio.sleep(0)

    asyncio.run(follow())
    assert (versions, told) == (["1", "2", "9"], ["+a", "+b", "-a", "+b", "-b"])
