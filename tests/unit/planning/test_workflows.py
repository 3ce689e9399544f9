"""Workflows and Jobs, whose TrainJobs are read down to one pod."""

import re

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.plan.grouping import packed
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.objects.naming import labels_of
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT
from support.builders import category, document, kind, node, plan
from support.platforms import BY_NAME
from support.rendering import Rendered

RACK = "topology.kubernetes.io/rack"
NODES = [node(f"n{index}", labels={RACK: "ab"[index % 2]}) for index in range(4)]


def runtime(pod=None, policy=None, name="torch", of="ClusterTrainingRuntime", more_jobs=()):
    container = {"name": "node", "image": "runtime:1", "command": ["train"]}
    template = {"spec": {"backoffLimit": 6, "template": {"spec": {"containers": [container]} | (pod or {})}}}
    jobs = [{"name": job, "template": template} for job in ("node", *more_jobs)]
    spec = {"mlPolicy": policy or {"numNodes": 2, "torch": {}}, "template": {"spec": {"replicatedJobs": jobs}}}
    return {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": of, "metadata": {"name": name}, "spec": spec}


def job_spec(train_job=None, **spec):
    return {"workload": {"trainJob": {"runtimeRef": {"name": "torch"}} | (train_job or {})}} | spec


def workflow(job=None, **spec):
    return kind("Workflow", {"jobTemplate": {"spec": job or job_spec()}, "orchestration": {}} | spec)


def test_trainer_s_mpi_layout_becomes_pods_with_the_run_s_own_ssh():
    made = Rendered((ROOT / "examples/workflow.yml").read_text(), NODES)
    assert made.groups == [["n0", "n2"], ["n1", "n3"]]
    assert made.command.startswith(
        "/bin/sh /opt/readiness/scripts/start.sh /usr/local/mpi/bin/mpirun --allow-run-as-root "
    )
    assert made.env["OMPI_MCA_orte_default_hostfile"] == "/tmp/readiness/hostfile"
    assert not re.search("mpi-ssh|readinessProbe|sshd", str(made.job))
    assert (made.check.retries, made.check.timeout, list(made.check.thresholds)) == (1, 600, ["busBandwidthGBps"])
    assert (made.plan.title, made.plan.specifics["dependencies"], made.check.tuning.overrides) == (
        "Workflow Report",
        [],
        [],
    )


def test_the_train_job_beats_its_patches_which_beat_the_runtime():
    patch = {
        "spec": {
            "nodeSelector": {"pool": "a"},
            "containers": [{"name": "node", "env": [{"name": "A", "value": "patch"}]}],
        }
    }
    jobs = [{"name": "node", "template": {"spec": {"template": patch}}}]
    train_job = {
        "trainer": {
            "args": ["--fast"],
            "numNodes": 3,
            "numProcPerNode": 2,
            "resourcesPerNode": {"limits": {"nvidia.com/gpu": 4}},
        },
        "runtimePatches": [{"manager": "a/b", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}],
        "activeDeadlineSeconds": 50,
    }
    made = Rendered([kind("Job", job_spec(train_job)), runtime({"restartPolicy": "OnFailure"})], NODES)
    assert (made.command, made.container["image"], made.env["A"]) == ("train --fast ", "runtime:1", "patch")
    assert (made.env["PET_NNODES"], made.env["PET_NPROC_PER_NODE"], made.limits) == ("3", "2", {"nvidia.com/gpu": "4"})
    assert (made.pod["nodeSelector"], made.pod["restartPolicy"], made.check.timeout) == ({"pool": "a"}, "Never", 50)
    assert (made.check.unpinned, made.check.entry) == (True, "job/own")


def test_a_job_s_own_clocks_and_health_rule():
    spec = job_spec(
        goodputMeasurement={"logProfileRef": "nemo"},
        stallMultiplier=4,
        startupStallTimeoutSeconds=30,
        schedulingStallGraceSeconds=77,
        measurementTimeout="1m",
        nodeHealthMonitor={"cel": {"expression": "'sick' in node.metadata.labels"}},
    )
    made = Rendered([kind("Job", spec), runtime()], NODES)
    training = made.check.training
    assert (training.stall_multiplier, training.startup_timeout, made.check.measurement_timeout) == (4, 30, 60)
    assert made.check.timeouts(made.manifests.timeouts).schedule == 77
    assert made.plan.health[0].expression == "'sick' in node.metadata.labels"


def test_the_pod_s_own_affinity_holds_beside_the_pinning():
    term = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    (required,) = (
        Rendered([workflow(), runtime({"affinity": affinity})], NODES).pod["affinity"]["nodeAffinity"].values()
    )
    terms = required["nodeSelectorTerms"]
    assert [(each["matchExpressions"], each["matchFields"][0]["values"]) for each in terms] == [
        (term["matchExpressions"], [name]) for name in ("n0", "n1")
    ]


def test_a_runtime_is_found_in_the_cluster_and_only_assumed_offline():
    stored = {"/apis/trainer.kubeflow.org/v1alpha1/clustertrainingruntimes/torch": runtime()}
    assert Rendered(workflow(), NODES, lookup=stored.get).command == "train "
    with pytest.raises(ReadinessError, match="there is no ClusterTrainingRuntime 'torch'"):
        plan(workflow(), NODES, lookup={}.get)
    assert "stands in for it" in plan(workflow(job_spec({"trainer": {"image": "x"}})), NODES).notes[0]


def test_dependencies_are_conditional_and_a_compute_domain_is_each_job_s_own():
    domain = {"numNodes": 0, "channel": {"resourceClaimTemplate": {"name": "channel"}}}
    dependencies = [
        runtime({"resourceClaims": [{"name": "imex", "resourceClaimTemplateName": "channel"}]}),
        {
            "apiVersion": "resource.nvidia.com/v1beta1",
            "kind": "ComputeDomain",
            "metadata": {"name": "cd"},
            "spec": domain,
        },
        *(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "when": when}
            for name, when in (
                ("two-racks", {"topology": {"domainCount": {"equals": 2}}, "config": {"model": {"size": 8}}}),
                ("more-racks", {"topology": {"domainCount": {"greaterThan": 2}}}),
            )
        ),
    ]
    validation = {"performance": {"config": {"model": {"size": 8, "name": "x"}}}}
    orchestration = {"topology": {"topologyKey": RACK, "strictDomain": True}}
    made = Rendered(workflow(dependencies=dependencies, validation=validation, orchestration=orchestration), NODES)
    assert made.manifests.dependencies() == [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "two-racks", "namespace": "gpu-readiness", "labels": labels_of(made.manifests.run)},
        }
    ]
    template = made.pod["resourceClaims"][0]["resourceClaimTemplateName"]
    assert template == "own-abc123-c1-r1-g0-channel"
    assert made.companions[0]["spec"] == {"numNodes": 2, "channel": {"resourceClaimTemplate": {"name": template}}}


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ([workflow(), runtime(more_jobs=["dataset-initializer"])], "replicated jobs node, dataset-initializer"),
        ([workflow(), runtime(policy={"jax": {}})], "mlPolicy.jax is not a known field"),
        ([workflow(), runtime(policy={"mpi": {}})], "the workers run sshd"),
        ([workflow(), runtime({"containers": [{"name": "main"}]})], "must be named node"),
        ([workflow(job_spec({"suspend": True})), runtime()], "trainJob.suspend"),
        ([workflow(job_spec({"initializer": {}})), runtime()], "trainJob.initializer is not a known field"),
        ([workflow(job_spec(stallMultiplier=3)), runtime()], "stallMultiplier needs goodputMeasurement"),
        ([workflow(job_spec(checkpoint={"pvcName": "p"})), runtime()], "no volume of the pod uses it"),
        ([workflow(orchestration={"topology": {"topologyKey": "row"}}), runtime()], "the label row is missing on n0"),
        ([workflow(gangScheduler={"schedulerName": "kai"}), runtime({"schedulerName": "x"})], "another scheduler"),
        (
            [workflow(validation={"performance": {"thresholds": {"thresholds": {"goodputRatio": "value > 0"}}}})],
            "enabled is not true",
        ),
        ([runtime()], "There is nothing to run"),
    ],
)
def test_what_cannot_be_honoured_is_refused(documents, words):
    with pytest.raises(ReadinessError, match=re.escape(words)):
        plan(yaml.safe_dump_all(documents), NODES)


def test_packing_keeps_groups_in_as_few_racks_as_hold_one():
    domains = {f"{rack}{index}": rack for rack, count in (("a", 5), ("b", 4), ("c", 2)) for index in range(count)}
    assert [(group.name, group.rack, " ".join(group.nodes)) for group in packed(domains, 3)] == [
        ("group-0", "a", "a0 a1 a2"),
        ("group-1", "b", "b0 b1 b2"),
        ("group-2-overflow", "a", "a3 a4 a0"),
        ("group-3-overflow", None, "c0 c1 a0"),
        ("group-4-overflow", "b", "b3 b0 b1"),
    ]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 20))
def test_packing_covers_every_node_with_groups_of_one_size(racks, size):
    domains = {f"r{rack}-{index}": f"r{rack}" for rack, count in enumerate(racks) for index in range(count)}
    groups = packed(domains, min(size, len(domains)))
    assert {len(set(group.nodes)) for group in groups} == {min(size, len(domains))}
    assert {name for group in groups for name in group.nodes} == set(domains)


def test_training_on_nvl72_and_any_check_with_a_rack_label_are_packed():
    objects = BY_NAME["onprem-gb200"].nodes(8)
    packed_by_clique = Rendered(document(category("nemotron5-8b"), nodesPerJob=3), objects).groups
    assert packed_by_clique[:2] == [["n0", "n1", "n2"], ["n4", "n5", "n6"]]
    assert Rendered(document(nodesPerJob=2), NODES).groups == [["n0", "n1"], ["n2", "n3"]]
    assert Rendered(document(nodesPerJob=2), NODES, rack_label=RACK).groups == [["n0", "n2"], ["n1", "n3"]]


@pytest.mark.parametrize("performance", [{"plugin": "nccl"}, {"tracking": {"perNode": True}}])
def test_what_nothing_would_read_is_refused(performance):
    with pytest.raises(ReadinessError, match="is not supported"):
        Rendered(workflow(validation={"performance": performance}), NODES)
