"""The trainjob launcher, against the lab's stand-in for Kubeflow Trainer."""

import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.parallel import in_parallel
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.client import Client
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.connection import connect
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.refusals import ApiError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.jobs.preflight import RUNTIME_MISSING
from lab import trainer
from support import SHARED, corpus, corpus_names
from support.builders import FOR_ANY_GPU, category, document, manifests, workload_run
from support.documents import planned
from support.labs import eventually, simulated
from support.platforms import SITES
from support.playbooks import verdicts

COMPUTE_DOMAINS = SHARED / "crds/dra-driver/v0.4.1/resource.nvidia.com_computedomains.yaml"
TRAINER_KINDS = {"TrainJob", "TrainingRuntime", "JobSet"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("trainer"), "--nodes 4") as cluster:
        yield cluster


@pytest.fixture(scope="module", params=["2.2", "2.3"])
def _with_trainer(lab, request):
    trainer.install(lab.directory, request.param)
    yield lab
    trainer.uninstall(lab.directory)


@pytest.fixture
def cluster(_with_trainer, tmp_path):
    with _with_trainer.for_one_test(tmp_path) as cluster:
        yield cluster
        everything = "trainjobs,trainingruntimes,jobsets,jobs,services,pods"
        eventually(lambda: not cluster.kubectl("get", everything, "-o", "name"))


def test_auto_takes_trainer_and_every_entry_passes(cluster):
    report = cluster.certify(categories=FOR_ANY_GPU, name="a" * 63, isolate=False)
    assert (report["launcher"], report["result"]) == ("trainjob", "PASSED")
    assert len(report["categories"]) == len(FOR_ANY_GPU)


@pytest.fixture(scope="module")
def everything_offered():
    """The distinct objects of every entry on every platform, and of the public documents."""
    if not COMPUTE_DOMAINS.exists():
        pytest.skip("needs ../shared/crds")
    distinct = {}
    for site in SITES:
        definition = document(*map(category, (name.partition("/")[2] for name in FOR_ANY_GPU)), enableCheckpoint=True)
        made = manifests(definition, site.nodes(8), site.survey, launcher="trainjob", namespace="default")
        assert [check.gap for check in made.plan.checks] == [None] * len(FOR_ANY_GPU), site.name
        distinct |= offered(made)
    for name in corpus_names("documents/[cr]*.yaml"):
        distinct |= offered(planned(corpus(name).read_text(), launcher="trainjob", namespace="default"))
    return list(distinct.values())


def kinds_accepted(cluster, objects):
    client = Client(connect({"kubeconfig": str(cluster.kubeconfig)}))

    def accepted(manifest):
        try:
            return client.create(manifest, dry_run=True)["kind"]
        except ApiError as error:  # a dry run leaves no runtime, and the webhook looks only after the schema has passed
            if manifest["kind"] != "TrainJob" or RUNTIME_MISSING not in error.said:
                raise
            return "TrainJob"

    return set(in_parallel(accepted, objects))


def test_trainer_s_objects_on_every_platform_pass_a_strict_dry_run_against_the_real_crds(cluster, everything_offered):
    assert (
        kinds_accepted(cluster, [each for each in everything_offered if each["kind"] in TRAINER_KINDS]) == TRAINER_KINDS
    )


def test_the_other_objects_on_every_platform_pass_a_strict_dry_run(lab, everything_offered):
    lab.kubectl("create", "--filename", COMPUTE_DOMAINS)
    group = "/apis/resource.nvidia.com/v1beta1"
    eventually(lambda: lab.api.answers(group) and lab.api.call("GET", group)["resources"])
    kinds = kinds_accepted(lab, [each for each in everything_offered if each["kind"] not in TRAINER_KINDS])
    assert kinds >= {"Job", "Pod", "ComputeDomain", "ResourceClaimTemplate"}


def offered(made):
    """What either launcher makes for the first job of each check, and the JobSet that Trainer would."""
    objects = made.dependencies()
    for key in (JobKey(index, 0, 0) for index in range(len(made.plan.checks))):
        runtime, train_job = made.job_objects(key)
        job_set = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": runtime["metadata"]}
        objects += [*made.companions(key), made.bare_pod(key), made.job(key), runtime, train_job]
        objects.append(job_set | runtime["spec"]["template"])
    return {json.dumps(manifest): manifest for manifest in objects}


def test_users_workloads_and_a_restart_go_through_trainer_too(cluster):
    cluster.fault("gpu-0001:crash-once", job_seconds=2)
    training = document(category("nemotron5-8b"), enableCheckpoint=True)
    report = cluster.certify([training, workload_run()])
    assert (report["launcher"], report["result"]) == ("trainjob", "PASSED")
    assert [each["remedy"] for each in report["categories"][0]["interruptions"]] == ["restart"]


def test_a_failed_job_keeps_its_log_and_a_resume_finds_its_pods(cluster):
    cluster.fault("gpu-0003:crash", job_seconds=3)
    cluster.run_until(document(nodesPerJob=2), "waiting for the test")
    assert cluster.kubectl("get", "trainjobs", "-o", "name")
    report = cluster.certify(document(nodesPerJob=2), holder="another")
    assert list(verdicts(report).values()) == ["passed", "passed", "passed", "failed"]
    assert "Test CUDA failure" in (cluster.output / report["nodes"][3]["evidence"][0]).read_text()


def test_a_quota_is_relayed_from_the_job_that_job_set_made(cluster):
    cluster.use_up_quota(gpus=32, left=8)
    report = cluster.certify(document(), schedule_timeout="1s")
    cluster.kubectl("delete", "pod", "other")
    assert (report["result"], "exceeded quota: small" in report["failureReason"]) == ("INCOMPLETE", True)


def test_the_plan_passes_a_strict_dry_run_and_plain_jobs_can_still_be_chosen(cluster):
    cluster.call(state="planned", categories=FOR_ANY_GPU)
    cluster.kubectl("create", "namespace", cluster.namespace)
    assert "accepted a dry run" in cluster.call(state="planned", categories=FOR_ANY_GPU)["_text"]
    assert "kind: TrainJob" in (cluster.output / "manifests.yaml").read_text()
    assert cluster.certify(document(), launcher="job")["launcher"] == "job"


def test_without_trainer(pair):
    with pytest.raises(ReadinessError, match="Trainer cannot be used: it is not installed"):
        pair.call(document(), launcher="trainjob")
    assert pair.certify(document())["launcher"] == "job"


def test_crds_without_a_controller_are_not_a_trainer(cluster):
    hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    (hook,) = cluster.api.items(hooks)
    name = hook["metadata"]["name"]
    cluster.api.call("DELETE", f"{hooks}/{name}")
    try:
        eventually(lambda: "Plain Jobs are used" in cluster.call(document(), state="planned")["_text"])
        report = cluster.certify(document())
    finally:
        cluster.api.call("POST", hooks, hook | {"metadata": {"name": name}})
    assert (report["launcher"], report["result"]) == ("job", "PASSED")
    assert "its CRDs are there, but not its controller" in report["notes"][0]
