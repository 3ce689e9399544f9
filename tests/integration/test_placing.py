"""Suites that are aimed and placed by variables alone, on a fleet of twelve H100 and four A100 nodes."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support import queues
from support.builders import document
from support.labs import eventually, simulated
from support.playbooks import named

H100, A100 = [f"gpu-{n:04}" for n in range(12)], [f"gpu-{n:04}" for n in range(12, 16)]
EIGHT = "gpu-[0000-0007]"


@pytest.fixture(scope="module")
def _mixed(tmp_path_factory):
    flags = "--nodes 16 --other-gpu a100-80gb --other-nodes 4"
    with simulated(tmp_path_factory.mktemp("mixed"), flags) as cluster:
        yield cluster


@pytest.fixture
def mixed(_mixed, tmp_path):
    with _mixed.for_one_test(tmp_path) as cluster:
        yield cluster


def test_acceptance_runs_on_four_chosen_nodes_from_a_private_mirror(mixed):
    chosen = {"nodes": "gpu-[0002-0004],gpu-0009", "image_mirror": "private.example/cache"}
    refused = mixed.certify(image_pull_secrets="regcred", **chosen)
    assert (refused["result"], "pull access denied" in refused["failureReason"]) == ("INCOMPLETE", True)
    assert any("has no pull secret regcred" in note for note in refused["notes"])

    login = "--docker-server=private.example --docker-username=puller --docker-password=not-for-reports".split()
    mixed.kubectl("create", "secret", "docker-registry", "regcred", *login, "--namespace=default")
    mixed.kubectl("create", "priorityclass", "burn-in", "--value=100")
    placed = {"priority_class": "burn-in", "labels": "team=hardware", "tolerations": "dedicated=gpu:NoSchedule"}
    played = mixed.play(suite="acceptance", image_pull_secrets="default/regcred", **chosen, **placed)
    assert (played.code, played.report["result"]) == (0, "PASSED")
    assert played.verdicts == dict.fromkeys(["gpu-0002", "gpu-0003", "gpu-0004", "gpu-0009"], "passed")
    assert mixed.leftovers() == []


def test_two_models_are_certified_in_one_command_and_each_is_held_to_its_own_figures(mixed):
    report = mixed.certify(categories="preflight/inventory,communication/nccl-all-reduce", isolate=False)
    assert (report["result"], report["gpu"], named(report, "passed")) == ("PASSED", "h100 + a100", H100 + A100)
    across = [each for each in report["categories"] if each["variant"] == "nccl-all-reduce"]
    assert [(each["gpu"], each["measurements"][0]["nodes"]) for each in across] == [("h100", H100), ("a100", A100)]

    mixed.fault("gpu-0013:slow=0.5")
    report = mixed.certify(nodes="gpu-[0009:0015]")
    assert (named(report, "failed"), len(named(report, "passed"))) == (["gpu-0013"], 6)


def test_seven_of_eight_are_released_when_one_cannot_pull(mixed):
    mixed.fault("gpu-0002:imagepull")
    try:
        reply = mixed.handoff(params={"nodes": EIGHT, "suite": "smoke"}, min_nodes=7)
        assert mixed.released() == [name for name in H100[:8] if name != "gpu-0002"]
        assert (reply["untested_nodes"], reply["quarantined_nodes"]) == (["gpu-0002"], [])
    finally:
        mixed.as_just_joined()


@pytest.mark.parametrize(
    ("fault", "given", "reason", "words"),
    [
        ("runtime", {}, "SetupFailed", "nvidia-container-cli"),
        ("runtime", {"definition": document()}, "SetupFailed", "nvidia-container-cli"),
        ("driver=570.86.15", {"definition": document()}, "DriverTooOld", "needs driver 580 or later"),
        ("busy", {"definition": document()}, "Busy", "GPUs are held by other pods"),
        ("slowpull=600", {"definition": document(), "pull_timeout": "4s"}, "SetupFailed", "did not finish within 4s"),
    ],
    ids=["in a job of its own", "in a job with others", "an old driver", "busy", "a slow pull"],
)
def test_one_node_s_set_up_trouble_leaves_it_untested_and_the_run_going(mixed, fault, given, reason, words):
    mixed.fault(f"gpu-0001:{fault}")
    report = mixed.certify(nodes="gpu-[0000-0002]", **given or {"categories": "preflight/inventory,compute/matmul"})
    assert (report["result"], named(report, "passed")) == ("INCOMPLETE", ["gpu-0000", "gpu-0002"])
    node = report["nodes"][1]
    assert (node["verdict"], node["reason"], words in node["message"]) == ("untested", reason, True)


@pytest.mark.parametrize(
    ("fault", "given", "words"),
    [
        ("runtime", {}, "nvidia-container-cli"),
        ("driver=550.54.15", {}, "Every node has NVIDIA driver 550.54.15"),
        ("no-route", {"categories": "training/nemotron5-8b"}, "Could not resolve host: github.com"),
    ],
)
def test_trouble_that_all_nodes_share_ends_the_run_and_blames_none(mixed, fault, given, words):
    mixed.fault(f"all:{fault}")
    report = mixed.certify(nodes="gpu-[0000-0002]", **given)
    assert (report["result"], words in report["failureReason"]) == ("INCOMPLETE", True)
    assert named(report, "untested") == H100[:3]


def test_a_quota_is_held_against_the_largest_job_before_anything_starts(mixed):
    mixed.kubectl("create", "namespace", mixed.namespace)
    mixed.kubectl("create", "quota", "gpus", "--hard=requests.nvidia.com/gpu=32")
    with pytest.raises(ReadinessError, match=r"needs 64 of requests.nvidia.com/gpu for one job on 8 nodes.*allows 32"):
        mixed.call(nodes=EIGHT)
    assert (mixed.list("configmaps", "labelSelector=readiness.gpu/run"), mixed.report["result"]) == ([], "INCOMPLETE")
    planned = mixed.call(state="planned", nodes=EIGHT, categories="compute/matmul")
    assert "At once: 4" in " ".join(planned["_text"].split())
    assert (mixed.output / "images.txt").read_text().split() == planned["images"] != []


def test_jobs_wait_in_a_queue_without_blame(mixed):
    given = {"nodes": "gpu-[0000-0001]", "isolate": False, "start_timeout": "1s", "schedule_timeout": "1s"}
    with pytest.raises(ReadinessError, match="The cluster has no Kueue"):
        mixed.call(document(), queue="kueue/burn-in", **given)
    queues.install(mixed)
    mixed.kubectl("create", "namespace", mixed.namespace)
    flavor = {"name": "h100", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": 16}]}
    queues.create(mixed, "ClusterQueue", "all", resourceGroups=[{"flavors": [flavor]}])
    queues.create(mixed, "LocalQueue", "burn-in", clusterQueue="all")
    queues.create(mixed, "Queue", "burn-in")

    waiting = mixed.call(document(), queue="kueue/burn-in", until="its turn in the queue", **given)
    (job,) = eventually(lambda: mixed.list("jobs"))
    assert (waiting["result"], "its turn in the queue" in waiting["lines"][-1]) == ("RUNNING", True)
    mixed.kubectl("patch", "job", job["metadata"]["name"], "--patch", '{"spec": {"suspend": false}}')  # as Kueue does
    report = mixed.certify(document(), queue="kueue/burn-in", **given | {"start_timeout": "1m"})
    assert report["result"] == "PASSED"

    report = mixed.certify(document(), queue="volcano/burn-in", queue_timeout="2s", **given)
    assert (report["result"], "did not leave its queue within 2s" in report["failureReason"]) == ("INCOMPLETE", True)
    assert (named(report, "untested"), mixed.api.items(queues.url(mixed, "PodGroup"))) == (H100[:2], [])
