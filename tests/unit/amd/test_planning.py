"""What is planned for AMD's nodes on Kubernetes, and how rccl-tests' logs are judged."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.logs.nccl_runs import split_runs
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey, RunIdentity
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.views import gpus_held
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.health import fires
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.objects.pods import Pods
from support import corpus
from support.amd import amd_node, amd_nodes
from support.builders import CATALOG, RDMA, category, document, node, nodes, plan, request, workload_run
from support.results import judge

NVIDIA_ONLY = [name for name, entry in CATALOG.checks.items() if entry.vendor == "nvidia"]
UNLABELLED = dict.fromkeys(("amd.com/gpu.device-id", "amd.com/gpu.product-name"))
EXITED = Ending("exited", exit_code=0)


def pod(made, check=0):
    return Pods(RunIdentity("run", "ns", "abc"), made, request().timeouts).template(JobKey(check, 0, 0))["spec"]


def limits(made, check=0):
    return pod(made, check)["containers"][0]["resources"]["limits"]


@pytest.mark.parametrize("suite", CATALOG.suites)
def test_a_suite_runs_on_rocm_and_says_what_it_leaves_out(suite):
    made = plan(None, amd_nodes(2), suite=suite)
    listed = {each.entry for each in CATALOG.suite(suite).checks if not each.standby}
    assert ({check.entry for check in made.checks}, made.nodes) == (listed - set(NVIDIA_ONLY), ["a0", "a1"])
    assert {note.split()[0] for note in made.notes if "only on NVIDIA's" in note} == listed & set(NVIDIA_ONLY)
    assert all(image.startswith("docker.io/rocm/") for image in made.images)
    for index in range(len(made.checks)):
        assert {name: count for name, count in limits(made, index).items() if "gpu" in name} == {"amd.com/gpu": "8"}


@pytest.mark.parametrize("entry", ["dcgm-level2", "cutlass-gemm", "hpl", "nemotron5-8b", "nccl-nvlink-rack", "rdma"])
def test_a_check_of_nvidia_s_is_refused_by_name(entry):
    with pytest.raises(ReadinessError, match=f"{entry} runs only on NVIDIA's GPUs, and those of a0, a1 are AMD's"):
        plan(document(category(), category(entry)), amd_nodes(2))


def test_options_that_cannot_hold_are_refused():
    with pytest.raises(ReadinessError, match="enableMNNVL"):
        plan(document(category(enableMNNVL=True)), amd_nodes(2))
    with pytest.raises(ReadinessError, match="certify_image cannot suit both"):
        plan(None, [*amd_nodes(2), *nodes(2)], image="registry.example/own:1")


@pytest.mark.parametrize(
    ("image", "mpirun", "test"),
    [
        (None, "/root/ompi/install/bin/mpirun", "/root/rccl-tests/build/all_reduce_perf"),
        ("iad.ocir.io/tenant/rccl-tests:7", "/opt/ompi/bin/mpirun", "/workspace/rccl-tests/build/all_reduce_perf"),
        ("registry.example/own:1", "mpirun", "all_reduce_perf"),
    ],
)
def test_rccl_tests_are_found_where_the_image_has_them(image, mpirun, test):
    by_option = plan(document(category(**{"image": image} if image else {})), amd_nodes(2))
    for made in (by_option, plan(document(), amd_nodes(2), **{"image": image} if image else {})):
        workload = made.checks[0].workload
        assert (workload.image, workload.mpirun[0], workload.command[0]) == (
            image or CATALOG.amd.rccl_image,
            mpirun,
            test,
        )


def test_each_maker_s_nodes_are_tested_apart_even_without_labels():
    made = plan(document(), [*amd_nodes(2, labels=UNLABELLED), *nodes(3, devices={RDMA: "63"})])
    assert [(check.scope, next(iter(limits(made, n)))) for n, check in enumerate(made.checks)] == [
        (["n0", "n1", "n2"], "nvidia.com/gpu"),
        (["a0", "a1"], "amd.com/gpu"),
    ]
    for each in (amd_node("a0"), node("n0")):
        assert not any(fires(rule, each, {"gpus": 8, "cordoned": False}) for rule in made.health)


@pytest.mark.parametrize(
    ("labels", "architecture"),
    [
        ({"amd.com/gpu.device-id": "75a0", "amd.com/gpu.product-name": "AMD_Instinct_MI350_OAM"}, "mi350x"),
        ({"amd.com/gpu.device-id": None}, "mi300x"),
        (UNLABELLED | {"node.kubernetes.io/instance-type": "BM.GPU.MI355X-v1.8"}, "mi355x"),
    ],
)
def test_the_model_is_detected(labels, architecture):
    made = plan(document(), amd_nodes(2, labels=labels))
    assert (made.architecture, made.checks[0].ratings.board) == (architecture, architecture.upper())
    assert limits(made)["amd.com/gpu"] == "8"


@pytest.mark.parametrize(
    ("odd", "verdict", "reason"),
    [
        ({"allocatable": 7}, "failed", "HardwareFailureDetected"),
        ({"gpus": 0}, "untested", "NoAllocatableGPU"),
        ({"gpus": 64, "labels": {"amd.com/compute-memory-partition": "cpx_nps4"}}, "untested", "GPUsPartitioned"),
        ({"gpus": 64, "resource": "amd.com/cpx_nps4"}, "untested", "GPUsPartitioned"),
        ({"allocatable": 0, "taints": [{"key": "amd-dcm", "effect": "NoExecute"}]}, "untested", "Cordoned"),
        ({"taints": [{"key": "amd-gpu-unhealthy", "effect": "NoSchedule"}]}, "untested", "Cordoned"),
    ],
)
def test_an_unfit_node_is_left_out(odd, verdict, reason):
    (left_out,) = plan(document(), [*amd_nodes(2), amd_node("odd", **odd)]).excluded
    assert (left_out.node, left_out.verdict, left_out.reason) == ("odd", verdict, reason)
    assert "nvidia" not in left_out.message.lower()


@pytest.mark.parametrize(
    ("now", "says"),
    [
        ({"allocatable": 7}, "lost a GPU"),
        ({"allocatable": 0}, "lost all its GPUs"),
        ({"taints": [{"key": "amd-gpu-unhealthy"}]}, "was tainted as unhealthy by the AMD GPU Operator"),
    ],
)
def test_the_nodes_are_watched(now, says):
    rules, facts = plan(document(), amd_nodes(2)).health, {"gpus": 8, "cordoned": False}
    assert [rule.says for rule in rules if fires(rule, amd_node("a0", **now), facts)] == [says]


def test_listed_tolerations_include_the_gpus_taint():
    made = plan(document(), amd_nodes(2), tolerations=[{"key": "own", "operator": "Exists"}])
    for spec in (pod(made), made.specifics["pull_pod"]["spec"]):
        assert {"key": "amd.com/gpu", "operator": "Exists"} in spec["tolerations"]


def test_a_user_s_workload_gets_and_holds_amd_s_gpus():
    made = plan(workload_run(resources={"limits": {"amd.com/gpu": 4}}), amd_nodes(2))
    assert (limits(made)["amd.com/gpu"], "nvidia.com/gpu" in limits(made)) == ("4", False)
    assert gpus_held({"spec": pod(made)}) == 4


@pytest.fixture
def public_run():
    """The corpus keeps only the run's last two sizes, so the header is made to begin there."""
    text = corpus("nccl/rccl-all-reduce-mi355x.log").read_text().replace("minBytes 524288", f"minBytes {8 << 30}")
    on_mi355x = amd_nodes(1, labels={"amd.com/gpu.device-id": "75a3"})
    return plan(document(category("nccl-loopback-nvswitch", numCycles=1)), on_mi355x), text


def test_a_public_run_on_mi355x_passes_its_figure(public_run):
    made, text = public_run
    judgement = judge(made, EXITED, text)
    (speed,) = [each for each in judgement.measurements if each.limit]
    assert (judgement.status, speed.value, speed.limit) == ("passed", 406.76, "value >= 325")
    assert "MI355X on XGMI" in speed.basis


def test_that_run_never_passes_if_it_is_cut_slow_or_failed(public_run):
    made, text = public_run
    failure = "GPU-6403: Test HIP failure common.cu:416 'unspecified launch failure'\n"
    broken = [text[:length] for length in range(0, text.index("# Avg bus"), 23)]
    broken += [text.replace("406.76", "203.38"), text.replace("0 OK", "2 FAILED"), text + failure]
    broken.append(corpus("nccl/rccl-all-reduce-mi355x.log").read_text())  # which lacks its smaller sizes
    assert "passed" not in {judge(made, EXITED, each).status for each in broken}


def test_newer_rccl_tests_give_their_library_s_version():
    run = "# rccl-tests version 2.18.3-HEAD:0a1b2c3 rccl-headers=22707 rccl-library=22707\n"
    run += "# Collective test starting: all_reduce_perf\n#  Rank  0 Group  0 Pid 7 on a device  0 [0000:05:00] MI300X\n"
    assert [each.version for each in split_runs(run * 2)] == ["22707", "22707"]
