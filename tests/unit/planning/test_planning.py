import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey, RunIdentity
from hypothesis import given
from hypothesis import strategies as st
from support.builders import RDMA, category, document, manifests, node, nodes, plan

FIRST = JobKey(0, 0, 0)


def pod(definition, objects=None):
    return manifests(definition, objects or nodes(2)).job(FIRST)["spec"]["template"]


def container(definition, objects=None):
    return pod(definition, objects)["spec"]["containers"][0]


def env(found):
    return {variable["name"]: variable["value"] for variable in found["env"]}


def test_a_remainder_borrows_from_the_last_full_group():
    groups = plan(document(nodesPerJob=3), nodes(7)).checks[0].groups
    assert [(group.name, group.nodes) for group in groups] == [
        ("group-0", ["n0", "n1", "n2"]),
        ("group-1", ["n3", "n4", "n5"]),
        ("group-2-overflow", ["n4", "n5", "n6"]),
    ]


@given(st.integers(1, 30), st.integers(1, 40))
def test_every_node_is_in_a_group_of_the_same_size(count, size):
    made = plan(document(nodesPerJob=size), nodes(count))
    assert {name for group in made.checks[0].groups for name in group.nodes} == set(made.nodes)
    assert {len(set(group.nodes)) for group in made.checks[0].groups} == {min(size, count)}
    assert bool(made.notes) == (size > count)


def test_racks_go_largest_first_and_need_their_label():
    racked = [node(name, labels={"row": rack}) for name, rack in zip("abc", "xyy", strict=True)]
    groups = plan(document(testScale="intra-rack"), racked, rack_label="row").checks[0].groups
    assert [(group.rack, group.nodes) for group in groups] == [("y", ["b", "c"]), ("x", ["a"])]
    with pytest.raises(ReadinessError, match=r"missing on a, b, c\..*certify_rack_label"):
        plan(document(testScale="intra-rack"), racked)


def test_an_overridden_option_is_pointed_out():
    made = plan(document(category("nccl-loopback"), nodesPerJob=2, testScale="full-scale"), nodes(2))
    assert ["overrides nodesPerJob" in made.notes[0], "whatever testScale says" in made.notes[1]] == [True, True]


def test_one_rank_is_no_test():
    asked = plan(document(category("nccl-loopback")), nodes(2, 1)).checks[0]
    assert (asked.groups, "needs two GPUs" in asked.gap) == ([], True)
    suite = plan(None, nodes(2, 1))
    assert [check.variant for check in suite.checks] == ["inventory", "nccl-all-reduce", "inventory"]
    assert "nccl-loopback-nvswitch is left out" in suite.notes[0]
    lone = plan(None, nodes(1, 1))
    assert [(check.variant, check.gap) for check in lone.checks] == [
        ("inventory", None),
        ("matmul", None),
        ("inventory", None),
    ]


@pytest.mark.parametrize(
    ("variant", "ending"),
    [
        ("nccl-all-reduce", "all_reduce_perf_mpi -b 8 -e 16G -f 2 -n 100 -N 10"),
        ("nccl-all-gather", "all_gather_perf_mpi -b 8 -e 16G -f 2 -n 100 -N 10"),
        ("nccl-alltoall", "alltoall_perf_mpi -d uint8 -b 8 -e 16G -f 2 -n 100 -N 10"),
        ("nccl-loopback", "all_reduce_perf_mpi -g 8 -b 8 -e 16G -f 2 -n 10 -N 2"),
        ("nccl-loopback-nvswitch", "all_reduce_perf_mpi -g 8 -b 8 -e 16G -f 2 -n 100 -N 10"),
    ],
)
def test_commands(variant, ending):
    command = " ".join(container(document(category(variant)))["command"])
    assert command.endswith(f" /usr/local/bin/{ending}")
    assert ("mpirun" in command) == ("loopback" not in variant)
    tuned = container(document(category(variant), maxBytes="1T", numIterations=3, numCycles=4))["command"]
    assert " ".join(tuned).endswith(f"-e {1 << 40} -f 2 -n 3 -N 4")


def test_variables_reach_every_rank_as_text():
    variables = {"NOTE": "$(HOME); `id`", "NCCL_DEBUG": "WARN", "OMPI_MCA_btl_tcp_if_include": "net1"}
    found = container(document(env=[{"name": name, "value": value} for name, value in variables.items()]))
    command = " ".join(found["command"])
    assert (env(found)["NOTE"], env(found)["NCCL_DEBUG"]) == ("$$(HOME); `id`", "WARN")
    assert [command.count(f"-x {name} ") for name in variables] == [1, 1, 1]
    assert "`id`" not in command
    assert "--mca btl_tcp_if_include" not in command


@pytest.mark.parametrize(
    ("product", "options", "value"), [("H100", {}, "0"), ("GB200", {}, "1"), ("GB200", {"enableMNNVL": False}, "0")]
)
def test_mnnvl(product, options, value):
    objects = nodes(2, labels={"nvidia.com/gpu.product": f"NVIDIA-{product}"})
    assert env(container(document(**options), objects))["NCCL_MNNVL_ENABLE"] == value


VF = {"network": "ns/rail", "resourceName": "example.com/vf"}


@pytest.mark.parametrize(
    ("devices", "options", "requested"),
    [
        ({}, {}, {}),
        ({RDMA: "8"}, {}, {RDMA: "1"}),
        ({"nvidia.com/mlnxnics": "8"}, {}, {"nvidia.com/mlnxnics": "8"}),
        ({"nvidia.com/mlnxnics": "8"}, {"mlnxPerNode": 2}, {"nvidia.com/mlnxnics": "2"}),
        ({RDMA: "63"}, {"mlnxPerNode": 0}, {}),
        ({RDMA: "63"}, {"testScale": "intra-node"}, {}),
        ({RDMA: "63"}, {"rdmaDeviceAccess": "hostPath"}, {}),
        ({RDMA: "63", "rdma/b": "63"}, {"nicResourceName": "rdma/b"}, {"rdma/b": "1"}),
        ({"example.com/vf": "8"}, {"networkAttachments": [VF, VF]}, {"example.com/vf": "2"}),
        (
            {"vpc.amazonaws.com/efa": "32"},
            {"nicResourceName": "vpc.amazonaws.com/efa"},
            {"vpc.amazonaws.com/efa": "32"},
        ),
    ],
)
def test_nic_requests(devices, options, requested):
    limits = container(document(**options), nodes(2, devices=devices))["resources"]["limits"]
    assert limits == {"nvidia.com/gpu": "8"} | requested


@pytest.mark.parametrize(
    ("devices", "options", "words"),
    [
        ({RDMA: "63", "rdma/b": "63"}, {}, "several NIC resources"),
        ({RDMA: "63"}, {"nicResourceName": "rdma/typo"}, f"the nodes offer {RDMA}"),
        ({}, {"mlnxPerNode": 8}, "no node offers a NIC resource"),
        ({}, {"networkAttachments": [VF], "rdmaDeviceAccess": "hostPath"}, "exclude each other"),
    ],
)
def test_nics_are_never_guessed(devices, options, words):
    with pytest.raises(ReadinessError, match=words):
        plan(document(**options), nodes(2, devices=devices))


def test_pods_are_pinned_by_name_bounded_in_time_and_no_more_privileged_than_needed():
    job = manifests(document(timeoutPerJob="2h30m"), nodes(2)).job(FIRST)["spec"]
    spec = job["template"]["spec"]
    terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert [term["matchFields"][0]["values"] for term in terms] == [["n0"], ["n1"]]
    assert 9000 < spec["activeDeadlineSeconds"] < job["activeDeadlineSeconds"] < 9000 + 1800
    assert spec["automountServiceAccountToken"] is False
    assert "privileged" not in spec["containers"][0]["securityContext"]
    direct = container(document(rdmaDeviceAccess="hostPath"))
    assert direct["securityContext"]["privileged"]
    assert "/dev/infiniband" in [mount["mountPath"] for mount in direct["volumeMounts"]]


def test_a_job_on_most_of_a_large_cluster_names_the_nodes_to_avoid():
    objects = [*nodes(100), node("off", unschedulable=True), node("theirs", labels={"tenant": "x"})]
    target = {"matchExpressions": [{"key": "tenant", "operator": "DoesNotExist"}]}
    (required,) = pod(document(target=target), objects)["spec"]["affinity"]["nodeAffinity"].values()
    (term,) = required["nodeSelectorTerms"]
    assert [(field["operator"], *field["values"]) for field in term["matchFields"]] == [
        ("NotIn", "off"),
        ("NotIn", "theirs"),
    ]


def test_image_secrets_labels_and_networks_reach_their_objects():
    definition = document(
        image="mirror.example/nccl:1",
        imagePullSecrets=[{"name": "registry"}],
        workloadMetadata={"labels": {"team": "infra"}},
        networkAttachments=[VF, VF],
    )
    made = manifests(definition, nodes(2, devices={"example.com/vf": "2"}))
    job = made.job(FIRST)
    for spec in job["spec"]["template"]["spec"], made.pull_pod(made.pulls()[0])["spec"]:
        assert spec["containers"][0]["image"] == "mirror.example/nccl:1"
        assert spec["imagePullSecrets"] == [{"name": "registry"}]
    assert job["metadata"]["labels"]["team"] == "infra"
    assert job["spec"]["template"]["metadata"]["annotations"]["k8s.v1.cni.cncf.io/networks"] == "ns/rail,ns/rail"


def test_both_launchers_start_the_same_pods():
    definition = document(workloadMetadata={"labels": {"queue": "a"}})
    runtime, train_job = manifests(definition, nodes(2), launcher="trainjob").job_objects(FIRST)
    (replicated,) = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    through_trainer = json.dumps(replicated["template"]["spec"]["template"])
    assert through_trainer.count("-node-0") == 1, "only the pods' host names differ"
    assert json.loads(through_trainer.replace("-node-0", "")) == pod(definition)
    assert train_job["spec"]["runtimeRef"]["name"] == runtime["metadata"]["name"]
    assert (runtime["spec"]["mlPolicy"], train_job["metadata"]["labels"]["queue"]) == ({"numNodes": 2}, "a")


@pytest.mark.parametrize("name", ["a" * 63, "1.2.3", "9", "aaaaaaaaaaaaaaa-b"])
def test_any_run_name_gives_valid_host_names(name):
    host = (
        RunIdentity(name, "ns", "abc123").job_name(JobKey(63, 9999, 4095)) + "-node-0-4095-abcde"
    )  # as JobSet names a pod
    assert len(host) <= 63
    assert host[0].isalpha()
    assert "." not in host
