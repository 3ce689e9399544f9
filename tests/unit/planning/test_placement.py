"""The variables that aim and place a suite, suites within suites, mixed fleets and the driver's age."""

import json

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.checks.catalog import extend
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import read_request
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.objects.specifics import gpus_reserved
from support import ROOT
from support.builders import CATALOG, RDMA, document, manifests, node, nodes, plan, plan_request, request, workload_run

FIRST = JobKey(0, 0, 0)
PRODUCT, DRIVER = "nvidia.com/gpu.product", "nvidia.com/cuda.driver-version.full"
STOCK = "nvcr.io/nvidia/pytorch:26.01-py3"


def of_product(product, *names):
    return [node(name, labels={PRODUCT: product}) for name in names]


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("n1", ["n1"]),
        (" n3, n1 n1,", ["n1", "n3"]),
        ("gpu-[08-10,12],cpu", ["cpu", "gpu-08", "gpu-09", "gpu-10", "gpu-12"]),
        (["r[1:2]-n[1-2]", "x"], ["r1-n1", "r1-n2", "r2-n1", "r2-n2", "x"]),
        ("n[9-11]", ["n10", "n11", "n9"]),
    ],
)
def test_names_and_ranges(given, names):
    assert request(nodes=given).placement.nodes == names


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"nodes": "n[4-1]"}, "is not a range"),
        ({"nodes": "n[1-4"}, "is not a node's name"),
        ({"nodes": "n[1-999][1-999]"}, "more than 100000"),
        ({"nodes": " , "}, "names no node"),
        ({"nodes": {"a": 1}}, "should be names or ranges"),
        ({"node_selector": "pool"}, "key=value pairs"),
        ({"labels": {"readiness.gpu/run": "x"}}, "is reserved"),
        ({"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}, "takes no value"),
        ({"tolerations": "a:Sometimes"}, "NoSchedule"),
        ({"queue": "burn-in"}, "kueue/NAME"),
        ({"source_repo": "https://me:hunter2@git.example/m"}, "a user or password here"),
        ({"source_repo": "https://git.example/m"}, "certify_source_repo has no effect"),
        ({"image": "own:1", "categories": ["diagnostics/dcgm-level1"]}, "certify_image has no effect"),
        ({"queue": "kueue/a", "labels": "kueue.x-k8s.io/queue-name=b"}, "given as both"),
    ],
)
def test_a_wrong_variable_is_refused_with_its_cause(given, words):
    with pytest.raises(ReadinessError, match=words) as refusal:
        plan(None, nodes(2), **given)
    assert "hunter2" not in str(refusal.value)


def test_a_node_must_suit_the_names_the_selector_and_the_document():
    fleet = [node(f"n{i}", labels={"new": str(i > 1).lower(), "pool": "ab"[i % 2]}) for i in range(8)]
    aimed = plan(
        document(target={"nodeSelector": {"pool": "a"}}), fleet, nodes="n[0-5],n9", node_selector={"new": True}
    )
    assert (aimed.nodes, [(each.node, each.reason) for each in aimed.excluded]) == (["n2", "n4"], [("n9", "NotJoined")])
    with pytest.raises(ReadinessError, match="n3, which the document's nodeNames leave out"):
        plan(document(target={"nodeNames": ["n1"]}), fleet, nodes="n1,n3")
    with pytest.raises(ReadinessError, match="asks for pool=b, and the document's target for a"):
        plan(document(target={"nodeSelector": {"pool": "a"}}), fleet, node_selector="pool=b")


def test_other_nodes_are_another_run():
    assert len({request(**given).digest() for given in ({}, {"nodes": "n1"}, {"nodes": "n2"})}) == 3
    assert request(queue_timeout="1h").digest() == request().digest()


@pytest.mark.parametrize("definition", [None, workload_run()], ids=["a suite", "a workload"])
def test_every_pod_is_placed_as_asked(definition):
    given = {"priority_class": "low", "runtime_class": "nvidia", "image_pull_secrets": "regcred,ci/other"}
    given |= {"labels": {"team": "hw"}, "annotations": {"note": "{{ 1 + 1 }}"}, "tolerations": ["gpu=yes:NoSchedule"]}
    made = list(manifests(definition, nodes(2), **given).everything({}))
    jobs = [each for each in made if each["kind"] == "Job"]
    pods = [each for each in made if each["kind"] == "Pod"] + [job["spec"]["template"] for job in jobs]
    assert len(pods) > len(jobs) > 0
    for each in pods + jobs:
        assert (each["metadata"]["labels"]["team"], each["metadata"]["annotations"]["note"]) == ("hw", "{{ 1 + 1 }}")
    for spec in (pod["spec"] for pod in pods):
        assert (spec["priorityClassName"], spec["runtimeClassName"]) == ("low", "nvidia")
        own, copied = (secret["name"] for secret in spec["imagePullSecrets"])
        assert (own, copied.endswith("abc123-ci.other")) == ("regcred", True)
        assert {"key": "gpu", "operator": "Equal", "value": "yes", "effect": "NoSchedule"} in spec["tolerations"]
        assert all("key" in toleration for toleration in spec["tolerations"])


def test_kueue_gets_a_suspended_job_with_the_label_and_the_flavor_s_node_labels():
    made = manifests(document(), nodes(2), queue="kueue/burn-in", queue_timeout="5h")
    job, label = made.job(FIRST), "kueue.x-k8s.io/queue-name"
    pod = job["spec"]["template"]
    assert (job["metadata"]["labels"][label], job["spec"]["suspend"]) == ("burn-in", True)
    assert (label in pod["metadata"]["labels"], "schedulerName" in pod["spec"]) == (False, False)
    assert pod["spec"]["nodeSelector"] == {PRODUCT: "NVIDIA-H100-80GB-HBM3"}
    assert job["spec"]["activeDeadlineSeconds"] > 5 * 3600
    assert gpus_reserved(made.plan) == {}


@pytest.mark.parametrize(
    ("spec", "given"),
    [({"gangScheduler": {"schedulerName": "volcano", "queue": "burn-in"}}, {}), ({}, {"queue": "volcano/burn-in"})],
)
def test_volcano_gets_a_pod_group_and_nothing_of_kai_s(spec, given):
    made = manifests(document(**spec), nodes(3), **given)
    (group,), job = made.companions(FIRST), made.job(FIRST)
    assert (group["apiVersion"], group["kind"]) == ("scheduling.volcano.sh/v1beta1", "PodGroup")
    assert group["spec"] == {"queue": "burn-in", "minMember": 3, "minResources": {"nvidia.com/gpu": "24"}}
    pod = job["spec"]["template"]
    assert pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"] == group["metadata"]["name"]
    assert (pod["spec"]["schedulerName"], "kai.scheduler" in str(job)) == ("volcano", False)


def test_kai_gets_its_queue_on_the_pods_and_the_gang_s_size_on_the_job():
    job = manifests(document(), nodes(3), queue="kai/burn-in").job(FIRST)
    pod = job["spec"]["template"]
    assert (pod["spec"]["schedulerName"], pod["metadata"]["labels"]["kai.scheduler/queue"]) == (
        "kai-scheduler",
        "burn-in",
    )
    assert job["metadata"]["annotations"] == {"kai.scheduler/batch-min-member": "3"}


def with_suites(**suites):
    files = {
        f"suites/{n}.yml": yaml.dump({"formatVersion": 1, "description": n, "checks": c}) for n, c in suites.items()
    }
    return extend(CATALOG, files)


def test_a_suite_includes_another_with_its_times_and_rounds():
    catalog = with_suites(more=[{"suite": "acceptance"}, {"entry": "diagnostics/dcgm-level3"}])
    fleet = nodes(4, devices={RDMA: "63"})
    more, plain = (
        plan_request(read_request({"suite": name}, catalog), fleet, catalog=catalog) for name in ("more", "acceptance")
    )
    assert (more.checks[:-1], more.checks[-1].entry) == (plain.checks, "diagnostics/dcgm-level3")


@pytest.mark.parametrize(
    ("suites", "words"),
    [
        ({"a": [{"suite": "b"}], "b": [{"suite": "a"}]}, "a -> b -> a"),
        ({"a": [{"suite": "smok"}]}, "Suite a: there is no suite 'smok'. Did you mean 'smoke'"),
        ({"a": [{"suite": "smoke", "time": "1m"}]}, "keeps its own options and times"),
        ({"a": [{"suite": "smoke", "entry": "compute/matmul"}]}, "either entry or suite"),
    ],
)
def test_a_wrong_inclusion_is_refused(suites, words):
    with pytest.raises(ReadinessError, match=words):
        read_request({"suite": "a"}, with_suites(**suites))


def test_boards_of_one_architecture_are_tested_apart_and_an_unlabelled_node_with_the_usual_ones():
    fleet = nodes(3) + of_product("NVIDIA-H100-PCIe", "p0", "p1") + of_product(None, "u0")
    made = plan(document(), fleet)
    assert [(check.model, check.groups[0].nodes) for check in made.checks] == [
        ("NVIDIA-H100-80GB-HBM3", ["n0", "n1", "n2", "u0"]),
        ("NVIDIA-H100-PCIe", ["p0", "p1"]),
    ]
    assert made.excluded == []


def test_the_only_node_of_its_model_is_checked_but_cannot_pass_without_its_network():
    made = plan(None, nodes(3) + of_product("NVIDIA-H200", "odd"))
    assert {check.model for check in made.checks if check.scope == ["odd"]} == {"h200"}
    assert [(each.node, each.verdict, each.reason) for each in made.excluded] == [("odd", "untested", "NoPartner")]


def test_the_images_to_mirror_are_listed_under_their_own_names():
    made = plan(None, nodes(2), suite="acceptance", image_mirror="mirror.example/m")
    assert {image.partition("/")[0] for image in made.images} == {"nvcr.io"}
    assert {image.replace("nvcr.io", "mirror.example/m") for image in made.images} == {
        c.workload.image for c in made.checks
    }


def test_a_suite_that_needs_a_git_host_says_so_and_takes_a_mirror():
    assert any("clone https://github.com" in note for note in plan(None, nodes(2), suite="burn_in").notes)
    mirrored = manifests(None, nodes(2), suite="burn_in", source_repo="https://git.example/m.git")
    assert "github.com" not in str([mirrored.plan.notes, *mirrored.everything({})])
    assert "https://git.example/m.git" in {pull.source for pull in mirrored.pulls()}


def test_a_driver_that_is_too_old_for_the_image_leaves_its_node_untested():
    fleet = [*nodes(2, labels={DRIVER: "580.95.05"}), node("old", labels={DRIVER: "570.86.15"})]
    (left_out,) = plan(None, fleet).excluded
    assert (left_out.node, left_out.verdict, left_out.reason) == ("old", "untested", "DriverTooOld")
    assert f"image {STOCK} has CUDA 13, which needs driver 580" in left_out.message
    older = left_out.message.rpartition(" ")[2].rstrip(".")
    assert plan(None, fleet, image=older).nodes == plan(None, fleet, driver_check=False).nodes == ["n0", "n1", "old"]


def test_certify_image_replaces_the_stock_image_alone():
    made = plan(document(), nodes(2), image="own:1", _handoff={"step": "round"})
    assert made.images == ["own:1"]
    assert [
        image for image in plan(None, nodes(2), suite="acceptance", image="own:1").images if "dcgm" not in image
    ] == ["own:1"]


def shipped(name):
    return next(yaml.safe_load_all((ROOT / "deploy" / name).read_text()))


@pytest.mark.parametrize("suite", CATALOG.suites)
def test_the_shipped_policies_admit_every_pod_of_a_suite(suite):
    constraints, policy = shipped("openshift.yml"), shipped("network-policy.yml")["spec"]
    made = manifests(None, nodes(2, devices={RDMA: "63"}), suite=suite)
    pods = [made.bare_pod(JobKey(index, 0, 0)) for index in range(len(made.plan.checks))]
    for pod in [*pods, *map(made.pull_pod, made.pulls())]:
        security = pod["spec"]["containers"][0].get("securityContext", {})
        assert set(security.get("capabilities", {}).get("add", [])) <= set(constraints["allowedCapabilities"])
        assert security.get("privileged", False) <= constraints["allowPrivilegedContainer"]
        assert pod["spec"].get("hostNetwork", False) <= constraints["allowHostNetwork"]
        assert {kind for volume in pod["spec"].get("volumes", []) for kind in volume} <= {
            "name",
            *constraints["volumes"],
        }
        for selector in (policy, policy["ingress"][0]["from"][0], policy["egress"][0]["to"][0]):
            assert selector["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_each_model_is_held_to_its_own_part_of_a_baseline():
    def category(gpu, speed, names):
        measurement = {"metric": "busBandwidthGBps", "value": speed, "nodes": names}
        return {"domain": "communication", "variant": "nccl-all-reduce", "measurements": [measurement]} | gpu

    def floors(gpu, *categories):
        report = {"formatVersion": 1, "gpu": gpu, "simulated": False, "categories": categories}
        made = plan(document(), nodes(3) + of_product("NVIDIA-H200", "a", "b"), baseline=json.dumps(report))
        return {check.model: list(check.baseline.values()) for check in made.checks}

    both = category({"gpu": "h100"}, 360, ["x"] * 3), category({"gpu": "h200"}, 380, ["y"] * 2)
    assert floors("h100 + h200", *both) == {"h100": [360], "h200": [380]}
    assert floors("h200", category({}, 380, ["y"] * 2)) == {"h100": [], "h200": [380]}
