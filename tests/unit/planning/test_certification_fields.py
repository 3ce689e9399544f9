"""Each field of a Certification, and its effect."""

import re
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.certification import CertificationSpec
from ansible_collections.readiness.gpu.plugins.module_utils.documents.model import field_names
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import RDMA, category, document, node, nodes, plan
from support.platforms import BY_NAME
from support.rendering import FIRST, Rendered

NCCL, TRAINING, DCGM, GEMM = "nccl-all-reduce", "nemotron5-8b", "dcgm-level4", "cutlass-gemm"
VF = {"network": "ns/rail", "resourceName": "example.com/vf"}
SAVING = {"enableCheckpoint": True}
NODES = [
    node(
        f"n{index}",
        labels={"pool": "ab"[index % 2], "topology.kubernetes.io/rack": f"r{index // 3}"},
        devices={RDMA: "63", "example.com/vf": "8", "cpu": "96", "memory": "400Gi"},
        taints=[{"key": "new", "value": "yes", "effect": "NoSchedule"}] * (index > 1),
    )
    for index in range(4)
]

# field: the entry, its value, what else it needs, and what shows that it acted
EFFECTS = {
    "target": (NCCL, {"nodeSelector": {"pool": "a"}}, {}, lambda r: r.groups == [["n0", "n2"]]),
    "categories": (NCCL, [category(DCGM), category(DCGM)], {}, lambda r: len(r.plan.checks) == 2),
    "gangScheduler": (NCCL, {"schedulerName": "kai"}, {}, lambda r: r.pod.get("schedulerName") == "kai"),
    "fabric": (NCCL, "roce", {}, lambda r: r.check.fabric == "roce"),
    "nodesPerJob": (NCCL, 2, {}, lambda r: r.groups == [["n0", "n1"], ["n2", "n3"]]),
    "gpusPerNode": (NCCL, 2, {}, lambda r: r.limits["nvidia.com/gpu"] == "2" and " -N 2 --" in r.command),
    "mlnxPerNode": (NCCL, 0, {}, lambda r: RDMA not in r.limits),
    "nicResourceName": (NCCL, "example.com/vf", {}, lambda r: r.limits.get("example.com/vf") == "8"),
    "networkAttachments": (NCCL, [VF, VF], {}, lambda r: "ns/rail,ns/rail" in r.metadata["annotations"].values()),
    "rdmaDeviceAccess": (NCCL, "hostPath", {}, lambda r: "/dev/infiniband" in r.mounts),
    "enableMNNVL": (NCCL, True, {}, lambda r: r.env["NCCL_MNNVL_ENABLE"] == "1"),
    "image": (NCCL, "own:1", {}, lambda r: r.container["image"] == "own:1"),
    "imagePullSecrets": (NCCL, [{"name": "s"}], {}, lambda r: r.pod.get("imagePullSecrets") == [{"name": "s"}]),
    "env": (NCCL, [{"name": "A", "value": "b"}], {}, lambda r: r.env.get("A") == "b" and "-x A " in r.command),
    "workloadMetadata": (NCCL, {"labels": {"q": "a"}}, {}, lambda r: "q" in r.job["metadata"]["labels"]),
    "testScale": (NCCL, "intra-rack", {}, lambda r: r.groups == [["n0", "n1", "n2"], ["n3"]]),
    "maxBytes": (NCCL, "2G", {}, lambda r: "-e 2G " in r.command),
    "numIterations": (NCCL, 7, {}, lambda r: "-n 7 " in r.command),
    "numCycles": (NCCL, 3, {}, lambda r: r.command.endswith("-N 3 ")),
    "repeatCount": (NCCL, 3, {}, lambda r: r.check.jobs == 3),
    "maxConcurrent": (TRAINING, 2, {}, lambda r: r.check.max_concurrent == 2),
    "timeoutPerJob": (DCGM, "2h30m", {}, lambda r: r.check.timeout == 9000),
    "measurementTimeout": (NCCL, "90s", {}, lambda r: r.check.measurement_timeout == 90),
    "thresholds": (TRAINING, {"goodputRatio": "value > 0.5"}, {}, lambda r: "goodputRatio" in r.check.thresholds),
    "maxSteps": (TRAINING, 20, {}, lambda r: "--train-iters 20 " in r.command and r.check.training.steps == 20),
    "exitDurationMins": (TRAINING, 5, {}, lambda r: "--exit-duration-in-mins 5 " in r.command),
    "startupStallTimeoutSeconds": (TRAINING, 99, {}, lambda r: r.check.training.startup_timeout == 99),
    "resources": (TRAINING, {"limits": {"memory": "64Gi"}}, {}, lambda r: r.limits.get("memory") == "64Gi"),
    "enableCheckpoint": (TRAINING, True, {}, lambda r: "--save /mnt/checkpoints " in r.command and r.companions),
    "storageSize": (TRAINING, "2Ti", SAVING, lambda r: "'storage': '2Ti'" in str(r.companions)),
    "storageClassName": (TRAINING, "nfs", SAVING, lambda r: r.companions[0]["spec"].get("storageClassName") == "nfs"),
    "saveInterval": (TRAINING, 30, SAVING, lambda r: "--save-interval 30 --save-retain-interval 1020 " in r.command),
    "saveRetainInterval": (TRAINING, 40, SAVING, lambda r: "--save-retain-interval 40 " in r.command),
    "maxRestarts": (TRAINING, 0, SAVING, lambda r: r.check.max_restarts == 0),
    "sourceRepo": (
        TRAINING,
        "ssh://git@git.example/m.git",
        {},
        lambda r: "ssh://git@git.example/m.git" in r.env.values(),
    ),
    "minGroupSize": (NCCL, 4, {}, lambda r: r.check.search.smallest_group == 4),
    "dcgmHost": (DCGM, "localhost:5", {}, lambda r: "--host localhost:5 " in r.command),
    "gemmFloorTFLOPS": (
        GEMM,
        40,
        {},
        lambda r: (r.check.details["floor_tflops"], r.env.get("NVCRE_GEMM_FLOOR_TFLOPS")) == (40, "40"),
    ),
}
REFUSED = {
    "settings": (NCCL, {"depth": 2}, {}, "settings has no effect"),
    "saveTopK": (TRAINING, 2, SAVING, "keeps the latest checkpoint alone"),
}


def test_no_field_is_left_out():
    assert sorted(EFFECTS | REFUSED) == sorted(field_names(CertificationSpec))


@pytest.mark.parametrize("field", EFFECTS)
def test_a_field_has_its_effect(field):
    variant, value, needs, shows = EFFECTS[field]
    assert not shows(Rendered(document(category(variant), **needs), NODES))
    assert shows(Rendered(document(category(variant), **needs | {field: value}), NODES))
    if field not in ("target", "categories", "gangScheduler", "fabric"):
        assert shows(Rendered(document(category(variant, **needs | {field: value})), NODES))


@pytest.mark.parametrize(
    ("variant", "spec", "words"),
    [
        *((variant, needs | {field: value}, words) for field, (variant, value, needs, words) in REFUSED.items()),
        (TRAINING, {"storageSize": "1Ti"}, "storageSize has no effect without enableCheckpoint"),
        (TRAINING, SAVING | {"saveInterval": 30, "saveRetainInterval": 100}, "must be a multiple of saveInterval"),
        (TRAINING, {"maxSteps": 0}, "trains nothing"),
        (TRAINING, {"resources": {"limits": {"cpu": "2"}, "requests": {"cpu": "2500m"}}}, "is above limits.cpu"),
        (TRAINING, {"sourceRepo": "https://git.example/m.git; reboot"}, "is not an https:// or ssh:// URL"),
        (TRAINING, {"sourceRepo": "https://me:secret@git.example/m.git"}, "sourceRepo: a user or password here"),
        (TRAINING, {"env": [{"name": "TENSOR_PARALLELISM", "value": "two"}]}, "should be a count above zero"),
        (
            NCCL,
            {"gangScheduler": {"schedulerName": "kai"}, "workloadMetadata": {"labels": {"kai.scheduler/queue": "x"}}},
            "gangScheduler's queue is default-queue",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused(variant, spec, words):
    with pytest.raises(ReadinessError, match=re.escape(words)) as refusal:
        plan(document(category(variant), **spec), NODES)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ({"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": ["a"]}]}, ["n1", "n3"]),
        ({"nodeNames": ["n0", "n1", "n2"], "nodeSelector": {"pool": "a"}}, ["n0", "n2"]),
        ({"taintSelectors": [{"key": "new", "value": "yes"}]}, ["n2", "n3"]),
    ],
)
def test_every_filter_of_a_target_must_match(target, names):
    assert plan(document(target=target), NODES).nodes == names


def test_a_gang_s_queue_and_size_reach_the_job_and_its_pods_under_either_launcher():
    gang = {"schedulerName": "runai-scheduler", "queue": "burn-in", "queueLabelKey": "runai/queue"}
    made = Rendered(document(gangScheduler=gang), launcher="trainjob")
    runtime, train_job = made.manifests.job_objects(FIRST)
    batch = runtime["spec"]["template"]["spec"]["replicatedJobs"][0]["template"]
    for metadata in (made.job["metadata"], made.metadata, train_job["metadata"], batch["metadata"]):
        assert metadata["labels"]["runai/queue"] == "burn-in"
    for metadata in (made.job["metadata"], batch["metadata"]):
        assert metadata["annotations"] == {"kai.scheduler/batch-min-member": "4"}
    assert made.check.timeouts(made.manifests.timeouts).schedule == 600, "it may wait in its queue"


def test_training_asks_for_what_the_nodes_have():
    requests = Rendered(document(category(TRAINING)), NODES).container["resources"]["requests"]
    assert requests == {"cpu": "48000m", "memory": "204800Mi"}
    capped = Rendered(document(category(TRAINING), resources={"limits": {"cpu": "8"}}), NODES)
    assert capped.container["resources"]["requests"]["cpu"] == "8000m"
    large = Rendered(document(category(TRAINING)), BY_NAME["onprem-h100"].nodes(2))
    assert large.container["resources"]["requests"] == {"cpu": "64000m", "memory": "512000Mi"}


@pytest.mark.parametrize(
    ("variant", "product", "count", "gpus", "size", "parallel"),
    [
        (TRAINING, "H100", 3, 8, 3, 2),
        (TRAINING, "A100", 5, 4, 4, 8),
        (TRAINING, "GB200", 1, 4, 1, 1),
        ("nemotron5-56b", "H100", 5, 8, 5, 8),
        ("nemotron5-56b", "GB300", 9, 4, 9, 4),
    ],
)
def test_a_training_job_is_the_largest_that_the_model_divides(variant, product, count, gpus, size, parallel):
    made = Rendered(document(category(variant)), nodes(count, gpus, labels={"nvidia.com/gpu.product": product}))
    assert {len(group) for group in made.groups} == {size}
    assert {name for group in made.groups for name in group} == set(made.plan.nodes)
    assert f"--tensor-model-parallel-size {parallel} " in made.command
    assert f"--global-batch-size {size * gpus} " in made.command


def test_a_model_that_does_not_fit_is_a_gap_and_no_pass():
    check = plan(document(category("nemotron5-56b")), nodes(3)).checks[0]
    assert (check.groups, "needs 32 GPUs or more" in check.gap) == ([], True)


def test_the_knobs_of_nvcre_s_script_act_and_one_l40s_node_gets_a_smaller_model():
    env = [{"name": "MICRO_BATCH_SIZE", "value": "2"}, {"name": "PIPELINE_PARALLELISM", "value": "2"}]
    command = Rendered(document(category(TRAINING), env=env)).command
    assert "--pipeline-model-parallel-size 2 --micro-batch-size 2 --seq-length 8192 " in command
    l40s = nodes(2, 4, labels={"nvidia.com/gpu.product": "NVIDIA-L40S"})
    assert "--seq-length 8192 " in Rendered(document(category(TRAINING)), l40s).command
    alone = Rendered(document(category(TRAINING), nodesPerJob=1), l40s).command
    assert ("--seq-length 2048 " in alone, alone.endswith("--recompute-num-layers 32 ")) == (True, True)


def test_a_short_run_saves_on_its_way_and_each_job_has_its_own_volume():
    made = Rendered(document(category(TRAINING), nodesPerJob=2, **SAVING))
    assert ("--save-interval 10 " in made.command, made.check.max_restarts) == (True, 3)
    claims = [each["metadata"]["name"] for each in made.manifests.everything({}) if each["kind"].endswith("Claim")]
    assert claims == ["gate-abc123-c1-r1-g0-checkpoints", "gate-abc123-c1-r1-g1-checkpoints"]
    assert made.mounts["/mnt/checkpoints"]["persistentVolumeClaim"]["claimName"] == claims[0]
    again = made.manifests.job(replace(FIRST, attempt=1))
    assert (again["metadata"]["name"], claims[0] in str(again)) == ("gate-abc123-c1-r1-g0-a2", True)


def test_the_user_s_env_and_image_beat_the_platform_s_and_the_mirror_reaches_sidecars():
    aws, gcp = BY_NAME["aws-h100"], BY_NAME["gcp-h100"]
    usual = Rendered(document(), aws.nodes(2))
    assert "/opt/amazon/openmpi/bin/mpirun " in usual.command
    assert " /opt/nccl-tests/build/all_reduce_perf " in usual.command
    assert "--mca btl_tcp_if_include" not in usual.command, "the image excludes interfaces, and Open MPI takes one way"
    own = Rendered(document(image="own:1", env=[{"name": "FI_PROVIDER", "value": "tcp"}]), aws.nodes(2))
    assert (own.env["FI_PROVIDER"], own.env["FI_EFA_USE_DEVICE_RDMA"]) == ("tcp", "1")
    assert " /usr/local/bin/all_reduce_perf_mpi " in own.command
    mirrored = Rendered(document(), gcp.nodes(2), survey=gcp.survey, image_mirror="mirror.example")
    images = [each["image"] for each in mirrored.pod["containers"] + mirrored.pod["initContainers"]]
    assert [image.partition("/")[0] for image in images] == ["mirror.example"] * 2
    assert {pull.image for pull in mirrored.manifests.pulls()} == set(images)
