"""Training, GEMM and users' own workloads, on the simulated tier."""

import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.commands.call import Call
from ansible_collections.readiness.gpu.plugins.module_utils.commands.measure import measure
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support import ROOT
from support.builders import CATALOG, CATALOG_DATA, FOR_ANY_GPU, category, document, workload_run
from support.labs import eventually
from support.playbooks import BIN, environment, execute, verdicts

TRAINING = category("nemotron5-8b")
PAIR = {"nodeNames": ["gpu-0000", "gpu-0001"]}
SWEEP = {"binary": "/usr/local/bin/all_reduce_perf_mpi", "mpirunPath": "/usr/local/mpi/bin/mpirun"}


def test_every_entry_passes_as_a_plain_job(fleet):
    report = fleet.certify(categories=[*FOR_ANY_GPU, "compute/hpl"], launcher="job")
    assert [check["status"] for check in report["categories"]] == ["Succeeded"] * (len(FOR_ANY_GPU) + 1)
    assert report["result"] == "PASSED"


def test_a_crash_is_survived_from_the_checkpoint_and_costs_goodput(fleet):
    definition = document(TRAINING, target=PAIR, enableCheckpoint=True)
    fleet.fault(job_seconds=3)
    undisturbed = fleet.certify(definition)
    fleet.fault("gpu-0001:crash-once", job_seconds=3)
    report = fleet.certify(definition)
    assert report["result"] == "PASSED"
    eventually(lambda: not fleet.list("persistentvolumeclaims"))
    check = report["categories"][0]
    (interruption,) = check["interruptions"]
    # The other pod follows within the same second, which is as fine as Kubernetes' times are.
    assert (interruption["remedy"], "exited with code" in interruption["message"]) == ("restart", True)
    assert len(interruption["evidence"]) == 2
    assert "after 1 failed attempt" in report["nodes"][0]["message"]
    assert "successfully loaded checkpoint" in (fleet.output / report["nodes"][0]["evidence"][0]).read_text()
    assert check["goodput"][0]["lostWorkSeconds"] > undisturbed["categories"][0]["goodput"][0]["lostWorkSeconds"] == 0


def test_a_nan_fails_its_group_and_is_not_restarted(fleet):
    fleet.fault("gpu-0001:nan")
    report = fleet.certify(document(TRAINING, nodesPerJob=1, enableCheckpoint=True))
    assert (report["failedNodes"], "interruptions" in report["categories"][0]) == (["gpu-0001"], False)
    assert "The loss became NaN" in report["failedNodeDetails"][0]["message"]


def test_a_hung_training_is_called_stalled(fleet):
    fleet.fault("gpu-0001:hang")
    tuned = [*CATALOG.checks["training/nemotron5-8b"].command[1:], "--train-iters", "50", "--micro-batch-size", "1"]
    tuned += ["--seq-length", "512", "--max-position-embeddings", "512", "--log-interval", "1"]
    run = workload_run(
        target=PAIR,
        framework={"torch": {"script": tuned[0], "args": tuned[1:]}},
        goodputMeasurement={"logProfileRef": "megatron-training", "sampleInterval": "500ms"},
    )
    (group,) = fleet.certify(run)["categories"][0]["failedGroups"]
    assert (group["reason"], "It stalled: no training step" in group["message"]) == ("WorkloadStalled", True)


def test_a_gpu_that_decays_under_gemm_is_named(fleet):
    fleet.fault("gpu-0002:decay=0.6")
    report = fleet.certify(document(category("cutlass-gemm")))
    assert report["failedNodes"] == ["gpu-0002"]
    assert "GPU 7 sustained" in report["failedNodeDetails"][0]["message"]


def test_an_unpinned_gang_runs_once_where_its_scheduler_puts_it(fleet):
    fleet.fault("gpu-0000:busy")
    run = workload_run(
        framework={"mpi": SWEEP | {"args": ["-b", "8", "-e", "1G", "-f", "2"]}},
        bandwidthMeasurement={"logProfileRef": "nccl-bandwidth"},
        orchestration={"placement": "Unpinned"},
        gangScheduler={"schedulerName": "kai-scheduler"},
    )
    report = fleet.certify(run)
    check = report["categories"][0]
    assert (report["result"], report["title"], check["domain"]) == ("PASSED", "WorkloadRun Report", "workloadrun")
    assert (check["placement"], check["targetNodes"], check["exercisedNodes"]) == ("Unpinned", 5, 2)
    assert [each["name"] for each in report["nodeResults"]] == check["measurements"][0]["nodes"]
    assert (verdicts(report)["gpu-0000"], check["transport"]) == ("untested", ["IB"])


def test_a_workflow_retries_a_failed_group_and_says_so(fleet):
    fleet.fault("gpu-0004:crash-once")
    text = (ROOT / "examples/workflow.yml").read_text()
    check = fleet.certify(text)["categories"][0]
    assert (check["status"], [each["remedy"] for each in check["interruptions"]]) == ("Succeeded", ["retry"])
    assert [(rack["name"], rack["validated"]) for rack in check["cliques"]] == [("rack-0", 3), ("rack-1", 2)]


def test_dependencies_come_and_go_with_the_run_and_nothing_foreign_is_adopted(pair):
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "open"}, "spec": {}}
    run = workload_run(config={"inline": {"a": "b"}}, overrides=[{"when": {}, "dependencies": [policy]}])
    assert 'cannot get resource "networkpolicies"' in pair.certify(run)["failureReason"]
    admin = {"kubeconfig": str(pair.kubeconfig)}
    assert pair.certify(run, **admin)["result"] == "PASSED"
    assert pair.kubectl("get", "networkpolicies", "--output=name") == ""
    pair.kubectl("create", "configmap", "own-config")
    refused = pair.certify(run, **admin)
    assert (refused["result"], "own-config exists, and is not this run's" in refused["failureReason"]) == (
        "INCOMPLETE",
        True,
    )
    assert pair.kubectl("get", "configmap", "own-config", "--output=name")
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "r"}}
    with pytest.raises(ReadinessError, match="a ClusterRole is not of a namespace"):
        pair.call(workload_run(overrides=[{"when": {}, "dependencies": [role]}]), state="planned")


def test_a_failed_init_container_is_a_fault_of_the_set_up(pair):
    fetch = {"name": "fetch", "image": "registry.example/git:1", "command": ["sh", "-c", "echo no route; exit 3"]}
    report = pair.certify(workload_run(initContainers=[fetch]))
    assert (report["result"], set(verdicts(report).values())) == ("INCOMPLETE", {"untested"})
    assert "init container fetch exited with code 3" in report["failureReason"]
    assert report["categories"][0]["failedGroups"][0]["failureLog"]["tail"] == "no route"


def test_a_training_job_of_someone_else_s_is_measured_by_selector(fleet):
    fleet.fault(job_seconds=2)
    fleet.start_by_hand(document(TRAINING, target=PAIR, enableCheckpoint=True))

    def measured(**params):
        where = {"kubeconfig": str(fleet.kubeconfig), "namespace": fleet.namespace, "selector": "readiness.gpu/job"}
        return measure(Call(where | params, CATALOG_DATA, print))

    found = eventually(lambda: (reply := measured())["finished"] and reply)
    assert (found["steps"], len(found["pods"])) == ({"current": 50, "highest": 50, "checkpoint": 50}, 2)
    assert (0 < found["goodput"]["ratio"] < 1, found["transport"], found["bandwidth"]) == (True, ["IB"], [])
    with pytest.raises(ReadinessError, match="show no bandwidth and no training step"):
        measured(log_profile="nemo")
    with pytest.raises(ReadinessError, match="No pod in namespace"):
        measured(selector="app=absent")


def test_the_role_fails_the_play_with_its_workload(pair, tmp_path):
    tasks = [
        {"include_role": {"name": "readiness.gpu.workload"}, "vars": {"workload_command": "echo hello"}},
        {"assert": {"that": "workload_result.result == 'PASSED'"}},
        {"include_role": {"name": "readiness.gpu.workload"}, "vars": {"workload_command": ["sh", "-c", "exit 4"]}},
    ]
    variables = {"image": "registry.example/own:1", "namespace": pair.namespace, "output_dir": str(tmp_path / "own")}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    (tmp_path / "own.yml").write_text(json.dumps([play | {"vars": {f"workload_{k}": v for k, v in variables.items()}}]))
    done = execute([BIN / "ansible-playbook", tmp_path / "own.yml"], environment(KUBECONFIG=pair.kubeconfig))
    assert (done.returncode, "FAILED (simulated): workloadrun/workload on gpu-0000" in done.stdout) == (2, True), (
        done.stdout
    )
    assert "hello\n" in [log.read_text() for log in (tmp_path / "own/evidence").rglob("*.log")]
