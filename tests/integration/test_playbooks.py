"""The playbooks, as users run them."""

import json
import os
import re
import shutil
import signal
import subprocess
import tarfile

import pytest
import yaml
from support import ROOT, corpus
from support.builders import category, document, nodes
from support.labs import eventually
from support.nccl_logs import all_pairs
from support.outputs import keys
from support.playbooks import BIN, Played, command, environment, execute, play, read_until, start

WALKTHROUGH = "documents/walkthrough-certification.yaml"
SHORT = {"numIterations": 3, "numCycles": 1}


def assert_walkthrough_passes_then_fails(run, tmp_path):
    passed = run(corpus(WALKTHROUGH))
    assert passed.code == 0, passed.output
    assert (passed.report["result"], passed.report["simulated"]) == ("PASSED", True)
    assert passed.verdicts == {"gpu-0000": "passed", "gpu-0001": "passed"}
    assert (passed.folder / "report.txt").read_text() in passed.output
    assert "SIMULATED" in passed.output
    (log,) = passed.report["nodes"][0]["evidence"]
    assert "# Out of bounds values : 0 OK" in (passed.folder / log).read_text()

    strict = tmp_path / "strict.yaml"
    strict.write_text(corpus(WALKTHROUGH).read_text().replace("value >= 0.5", "value >= 5"))
    failed = run(strict)
    assert failed.code == 2
    assert failed.report["result"] == "FAILED"
    bus = failed.report["categories"][0]["measurements"][0]
    assert (bus["metric"], bus["limit"], bus["passed"]) == ("busBandwidthGBps", "value >= 5", False)
    assert bus["value"] == pytest.approx(0.55, abs=0.02)
    assert f"{bus['value']:g} GB/s FAILS value >= 5" in (failed.folder / "report.txt").read_text()
    assert (passed.folder / log).exists(), "a rerun keeps the earlier evidence"


def test_the_walkthrough_from_a_checkout(pair, tmp_path):
    assert_walkthrough_passes_then_fails(
        lambda file: play("certify.yml", pair.kubeconfig, pair.output, file=file), tmp_path
    )
    pair.namespace = "nvcre-blog"
    assert pair.leftovers() == []
    labels = pair.api.call("GET", "/api/v1/namespaces/nvcre-blog")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "privileged"


def test_the_example_s_certification_passes_on_the_walkthrough_s_pair(pair):
    example = ROOT / "examples/walkthrough"
    expected = yaml.safe_load((example / "group_vars/all.yml").read_text())["certify_expect"]
    report = pair.certify((example / "certification.yml").read_text(), expect=expected)
    assert (report["result"], report["categories"][0]["measurements"][0]["limit"]) == ("PASSED", "value >= 0.5")


def working_tree(tmp_path):
    """A copy, so that the test sees uncommitted work too."""
    ignored = shutil.ignore_patterns(".*", "__pycache__", "dist", "readiness-report")
    return shutil.copytree(ROOT, tmp_path / "repository", symlinks=True, ignore=ignored)


def tarball(tmp_path):
    copy, private = working_tree(tmp_path), {"provider.key", "inventory.yml", "tenant.yaml"}
    for name in private:
        (copy / name).write_text("private")
    assert execute(["make", "dist", f"BIN={BIN}", "--old-file=.venv/installed"], environment(), copy).returncode == 0
    (made,) = (copy / "dist").iterdir()
    with tarfile.open(made) as archive:
        assert not private & set(archive.getnames())
    return str(made)


def git_url(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    copy = working_tree(tmp_path)
    for step in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm copy"):
        subprocess.run(["git", *step.split()], cwd=copy, check=True)
    return f"git+file://{copy}"


@pytest.mark.parametrize("source", [tarball, git_url])
def test_the_walkthrough_from_an_installed_collection(pair, tmp_path, source):
    work = tmp_path / "elsewhere"
    work.mkdir()
    # Relative paths, which must mean the user's folder and not the collection's.
    env = environment(
        ANSIBLE_COLLECTIONS_PATH=tmp_path / "installed",
        ANSIBLE_HOME=tmp_path / "home",
        KUBECONFIG=os.path.relpath(pair.kubeconfig, work),
    )
    installed = execute([BIN / "ansible-galaxy", "collection", "install", "--offline", source(tmp_path)], env, work)
    assert installed.returncode == 0, installed.stdout
    assert not {"tests", "collections", ".venv"} & {p.name for p in tmp_path.glob("installed/*/readiness/gpu/*")}

    def run(file):
        done = execute(command("certify", "reports", file=os.path.relpath(file, work)), env, work)
        return Played(done.returncode, done.stdout, work / "reports")

    assert_walkthrough_passes_then_fails(run, tmp_path)


def test_check_mode_shows_the_plan_and_creates_nothing(pair):
    played = pair.play("certify", "--check", categories="communication/nccl-all-reduce,communication/nccl-alltoall")
    assert played.code == 0
    assert "Certification Plan" in played.output
    assert "alltoall_perf_mpi -d uint8" in played.output
    assert not pair.api.answers(f"/api/v1/namespaces/{pair.namespace}")
    assert not pair.output.exists()


def test_plan_writes_manifests_that_the_server_accepts(pair):
    pair.kubectl("create", "namespace", pair.namespace)
    played = pair.play("plan", definition=document())
    assert played.code == 0
    assert pair.leftovers() == pair.list("configmaps", "labelSelector=readiness.gpu/run") == []
    applied = pair.kubectl("apply", "--server-side", "--dry-run=server", "-f", pair.output / "manifests.yaml")
    kinds = [line.partition("/")[0] for line in applied.splitlines()]
    assert kinds == ["namespace", "configmap", "secret", "pod", "pod", "job.batch", "service"]


def test_plan_needs_no_cluster_with_a_nodes_file(tmp_path):
    saved = tmp_path / "nodes.json"
    saved.write_text(json.dumps({"kind": "List", "items": nodes(4)}), encoding="utf-16")
    file = tmp_path / "document.yaml"
    file.write_text(yaml.safe_dump(document(nodesPerJob=2, env=[{"name": "NOTE", "value": "{{ 7 * 7 }}"}])))
    assert play("plan", "/nonexistent", tmp_path, file=file, nodes_file=saved).code == 0
    jobs = [item for item in yaml.safe_load_all((tmp_path / "manifests.yaml").read_text()) if item["kind"] == "Job"]
    assert len(jobs) == 2
    assert {"name": "NOTE", "value": "{{ 7 * 7 }}"} in jobs[0]["spec"]["template"]["spec"]["containers"][0]["env"]


def test_an_entry_of_the_user_s_own_runs_from_a_mirror(pair):
    settings = {"catalog_dir": "examples/catalog", "categories": "communication/small-all-reduce"}
    assert pair.play(**settings).report["categories"][0]["bandwidth"][0]["size"] == "64 MB"
    redirected = pair.play(image_mirror="mirror.invalid", node_health="node.metadata.name in ['a', 'b']", **settings)
    assert "Image mirror.invalid/nvidia/pytorch:26.01-py3 cannot be pulled" in redirected.report["failureReason"]


def test_progress_is_live_and_ctrl_c_cancels(pair):
    pair.fault("gpu-0001:hang")
    with start(pair, definition=document()) as process:
        try:
            line = read_until(process, "waiting for the test")
        finally:
            os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=90)
    assert re.match(r"\[\d+s\] communication/nccl-all-reduce \(1 of 1\): 0 of 1 jobs done", line)
    eventually(lambda: pair.report["result"] != "RUNNING" and not pair.leftovers())
    assert (pair.report["result"], pair.report["failureReason"]) == ("INCOMPLETE", "The run was cancelled.")


def test_a_killed_playbook_is_inspected_reported_and_cancelled(pair, tmp_path):
    pair.fault("gpu-0001:hang")
    with start(pair, definition=document(category(**SHORT))) as process:
        try:
            read_until(process, "waiting for the test")
        finally:
            os.killpg(process.pid, signal.SIGKILL)

    inspected = pair.play("inspect").output
    assert "2 nodes offering 1 x NVIDIA-A100-SXM4-40GB" in inspected
    assert f"{pair.namespace}/gate: RUNNING, 0 of 1 jobs" in inspected

    pair.output = tmp_path / "empty"
    reported = pair.play("report", name="gate")
    assert (reported.code, reported.report["result"]) == (0, "RUNNING")
    assert reported.report["categories"][0]["status"] == "Running"

    cancelled = pair.play("cancel", name="gate")
    assert (cancelled.code, cancelled.report["result"]) == (0, "INCOMPLETE")
    assert pair.leftovers() == []

    assert pair.play("cancel", name="gate", purge="true").code == 0
    assert pair.list("configmaps", "labelSelector=readiness.gpu/run") == []


def test_the_documented_examples_run(pair, tmp_path):
    def documented(kind, *names):
        done = subprocess.run(
            [BIN / "ansible-doc", "--json", "-t", kind, *(f"readiness.gpu.{name}" for name in names)],
            env=environment(),
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        assert not done.stderr
        return list(json.loads(done.stdout).values())

    plugins = {kind: [p.stem for p in (ROOT / "plugins" / kind).glob("*.py")] for kind in ("modules", "filter")}
    docs = documented("module", *plugins["modules"]) + documented("filter", *plugins["filter"])
    assert len(docs) == len(plugins["modules"] + plugins["filter"]) > 0
    tasks = [task for doc in docs for task in yaml.safe_load(doc["examples"]) or []]
    pair.start_by_hand(document(maxBytes="1M", numCycles=2))
    pair.kubectl("delete", "pods", "--field-selector=status.phase=Running")
    tasks.append({"assert": {"that": "measured.bandwidth[-1].samples == 2"}})
    existing = {"training_namespace": pair.namespace, "training_selector": "readiness.gpu/job"}
    existing["nccl_logs"] = str(all_pairs(tmp_path / "logs", 4))
    tasks.append({"assert": {"that": "analysed.result == 'PASSED'"}})
    certified = {"categories": ["preflight/inventory"], "output_dir": str(tmp_path / "delivery")}
    pair.call(signing_key=keys(tmp_path)[0].read_text(), name="delivery", **certified)
    plays = [{"hosts": "localhost", "gather_facts": False, "vars": existing, "tasks": tasks}]
    for role in documented("role", "certify", "workload", "verify", "history"):
        plays += yaml.safe_load(role["entry_points"]["main"]["examples"])
    playbook = tmp_path / "examples.yml"
    playbook.write_text(yaml.safe_dump(plays))
    env = environment(KUBECONFIG=pair.kubeconfig, ANSIBLE_COLLECTIONS_PATH=ROOT / "collections")
    done = execute([BIN / "ansible-playbook", playbook], env, tmp_path)
    assert done.returncode == 0, done.stdout
    assert json.loads((tmp_path / "readiness-report/report.json").read_text())["result"] == "PASSED"
