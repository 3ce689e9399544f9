"""Each field of a WorkloadRun, and its effect."""

import re

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.model import field_names
from ansible_collections.readiness.gpu.plugins.module_utils.documents.workload_run import WorkloadRunSpec
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import RDMA, document, kind, node, nodes, plan, workload_run
from support.platforms import BY_NAME
from support.rendering import Rendered

NODES = [
    node(
        f"n{n}",
        labels={"pool": "ab"[n % 2], "topology.kubernetes.io/rack": f"r{n // 3}"},
        devices={RDMA: "63", "a.b/vf": "8"},
    )
    for n in range(4)
]
MPI = {"mpi": {"binary": "/bin/bench", "mpirunPath": "/opt/mpirun", "args": ["-e", "1G"]}}
SECRET = {"secretKeyRef": {"name": "hub", "key": "token"}}
VOLUME = {"name": "data", "emptyDir": {}}
TRAINER = "/spec/workload/trainJob/trainer"
PROFILE = {"timestamp": {"layout": "2006"}, "patterns": {"bandwidthResult": {"regex": r"(?P<busBW>\d+) GB/s"}}}


def trainer(**fields):
    return {"spec": {"workload": {"trainJob": {"trainer": fields}}}}


EFFECTS = {
    "image": ("other:2", lambda r: r.container["image"] == "other:2"),
    "numNodes": (3, lambda r: r.groups == [["n0", "n1", "n2"], ["n1", "n2", "n3"]] and r.env["PET_NNODES"] == "3"),
    "framework": ({"torch": {"script": "t.py", "args": ["--lr", 1]}}, lambda r: r.command == "torchrun t.py --lr 1 "),
    "target": ({"nodeSelector": {"pool": "a"}}, lambda r: r.groups == [["n0", "n2"]]),
    "config": (
        {"inline": {"a.sh": "x"}},
        lambda r: "/config" in r.mounts and r.plan.specifics["dependencies"][0]["data"] == {"a.sh": "x"},
    ),
    "env": ([{"name": "TOKEN", "valueFrom": SECRET}], lambda r: r.env.get("TOKEN") == SECRET),
    "volumes": ([VOLUME], lambda r: VOLUME in r.pod["volumes"]),
    "volumeMounts": ([{"name": "dshm", "mountPath": "/scratch"}], lambda r: "/scratch" in r.mounts),
    "initContainers": ([{"name": "fetch", "image": "git:1"}], lambda r: "git:1" in r.check.workload.images),
    "resources": ({"limits": {"cpu": 4}}, lambda r: (r.limits.get("cpu"), r.limits["nvidia.com/gpu"]) == ("4", "8")),
    "imagePullSecrets": (
        [{"name": "s"}],
        lambda r: r.manifests.pulls()[0].secrets == ("s",) and "imagePullSecrets" in r.pod,
    ),
    "gpusPerNode": (2, lambda r: r.limits["nvidia.com/gpu"] == r.env["PET_NPROC_PER_NODE"] == "2"),
    "mlnxPerNode": (0, lambda r: RDMA not in r.limits),
    "nicResourceName": ("a.b/vf", lambda r: r.limits.get("a.b/vf") == "8"),
    "networkAttachments": (
        [{"network": "net", "resourceName": "a.b/vf"}],
        lambda r: "net" in r.metadata["annotations"].values(),
    ),
    "rdmaDeviceAccess": ("hostPath", lambda r: "/dev/infiniband" in r.mounts),
    "enableMNNVL": (True, lambda r: r.env["NCCL_MNNVL_ENABLE"] == "1"),
    "fabric": ("ib", lambda r: r.check.fabric == "ib"),
    "gangScheduler": (
        {"schedulerName": "kai"},
        lambda r: r.metadata["labels"].get("kai.scheduler/queue") == "default-queue",
    ),
    "workloadMetadata": (
        {"labels": {"q": "a"}},
        lambda r: "q" in r.job["metadata"]["labels"] and "q" not in r.metadata["labels"],
    ),
    "thresholds": ({"busBandwidthGBps": "value > 1"}, lambda r: r.check.thresholds and r.check.kind == "nccl-tests"),
    "checkpoint": (
        {"storageSize": "1Gi", "maxRestarts": 2},
        lambda r: r.check.max_restarts == 2 and "/mnt/checkpoints" in r.mounts,
    ),
    "orchestration": ({"testScale": "intra-node"}, lambda r: r.groups == [["n0"], ["n1"], ["n2"], ["n3"]]),
    "goodputMeasurement": (
        {"logProfileRef": "nemo", "sampleInterval": "7s"},
        lambda r: r.check.training and r.check.training.stall_margin == 14,
    ),
    "bandwidthMeasurement": (
        {"logProfileRef": "nccl-loopback", "testType": "x"},
        lambda r: (r.check.kind, r.check.tuning.test_type) == ("nccl-tests", "x"),
    ),
    "overrides": ([{"when": {}, "jobTemplate": trainer(args=["-v"])}], lambda r: r.command == "sh -c true -v "),
}


def rendered(objects=NODES, **spec):
    return Rendered(workload_run(**spec), objects)


def test_no_field_is_left_out():
    assert sorted(EFFECTS) == sorted(field_names(WorkloadRunSpec))


@pytest.mark.parametrize("field", EFFECTS)
def test_a_field_has_its_effect(field):
    value, shows = EFFECTS[field]
    assert (bool(shows(rendered())), bool(shows(rendered(**{field: value})))) == (False, True)


def test_torch_and_exec_need_no_shell_no_root_and_get_torchrun_s_settings():
    made = rendered(framework={"torch": {"module": "train"}}, mlnxPerNode=0)
    assert (made.command, "securityContext" in made.container) == ("torchrun -m train ", False)
    assert made.env["PET_MASTER_ADDR"] == "own-abc123-c1-r1-g0-0.own-abc123-c1-r1-g0"
    assert "job-completion-index" in made.env["PET_NODE_RANK"]["fieldRef"]["fieldPath"]
    assert made.mounts["/dev/shm"]["emptyDir"] == {"medium": "Memory"}


def test_mpi_forwards_each_variable_once_and_gives_no_setting_twice():
    env = [{"name": "NCCL_DEBUG", "value": "WARN"}, {"name": "TOKEN", "valueFrom": SECRET}]
    flags = ["--mca", "pml", "ucx", "-x", "NCCL_SHM_DISABLE=0", "--allow-run-as-root", "-np", "4"]
    made = rendered(framework={"mpi": MPI["mpi"] | {"mpiArgs": flags}}, env=env, volumes=[VOLUME])
    for once in ("-x NCCL_DEBUG ", "-x TOKEN ", "-x NCCL_SHM_DISABLE", "--mca pml ", "--allow-run-as-root"):
        assert made.command.count(once) == 1
    assert ("--mca pml ucx" in made.command, " -N " in made.command, made.env["NCCL_DEBUG"]) == (True, False, "WARN")
    assert made.command.startswith("/bin/sh /opt/readiness/scripts/blank.sh /bin/sh /opt/readiness/scripts/start.sh ")
    assert made.command.endswith(" -np 4 /bin/bench -e 1G ")
    assert " -N 8 " in rendered(framework=MPI).command


def test_kubernetes_own_fields_keep_their_types_and_expansion():
    text = """
apiVersion: nvcre.nvidia.com/v1alpha1
kind: WorkloadRun
spec:
  image: own:1
  numNodes: 1
  framework: {exec: {command: [run], args: [010, "$(NCCL_DEBUG)"]}}
  env: [{name: B, valueFrom: {secretKeyRef: {name: s, key: 1, optional: true}}}, {name: NCCL_DEBUG, value: "$(B)"}]
  volumes: [{name: v, secret: {secretName: s, defaultMode: 0440}}]
  initContainers: [{name: i, image: x, args: [1.10], env: [{name: A, value: no}], securityContext: {runAsUser: 5}}]
"""
    made = Rendered(text)
    assert made.command == "run 010 $(NCCL_DEBUG) "
    assert list(made.env.items())[-2:] == [
        ("B", {"secretKeyRef": {"name": "s", "key": "1", "optional": True}}),
        ("NCCL_DEBUG", "$(B)"),
    ]
    assert made.pod["volumes"][-1]["secret"]["defaultMode"] == 0o440
    (init,) = made.pod["initContainers"]
    assert (init["args"], init["env"][0]["value"], init["securityContext"]) == (["1.10"], "no", {"runAsUser": 5})


def test_config_and_checkpoint_in_their_other_forms():
    volume = {"name": "mine", "persistentVolumeClaim": {"claimName": "own-checkpoint-pvc"}}
    made = rendered(
        config={"configMapRef": {"name": "theirs"}},
        checkpoint={"storageSize": "5Gi", "storageClassName": "nfs"},
        volumes=[volume],
        volumeMounts=[{"name": "mine", "mountPath": "/ckpt"}],
    )
    assert (made.mounts["/config"]["configMap"], made.plan.specifics["dependencies"]) == (
        {"name": "theirs", "defaultMode": 0o755},
        [],
    )
    (claim,) = made.companions
    assert made.mounts["/ckpt"]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert (claim["spec"]["storageClassName"], "/mnt/checkpoints" in made.mounts, made.check.max_restarts) == (
        "nfs",
        False,
        0,
    )


def test_a_stated_gpu_count_is_never_overwritten_not_even_zero():
    assert rendered(resources={"requests": {"nvidia.com/gpu": 2}}).limits["nvidia.com/gpu"] == "2"
    none = rendered(resources={"limits": {"nvidia.com/gpu": 0}})
    assert ("nvidia.com/gpu" in none.limits, "podAntiAffinity" in none.pod["affinity"]) == (False, True)


def test_orchestration():
    made = rendered(
        orchestration={"testScale": "intra-rack", "repeatCount": 2, "maxConcurrent": 1, "timeoutPerJob": "5m"}
    )
    assert made.groups == [["n0", "n1", "n2"], ["n3"]]
    assert (made.check.jobs, made.check.max_concurrent, made.check.timeout, rendered().check.timeout) == (
        4,
        1,
        300,
        86400,
    )


def test_unpinned_is_one_job_among_the_usable_nodes():
    made = rendered([*NODES, node("down", ready="False")], orchestration={"placement": "Unpinned"})
    assert (made.check.jobs, made.job["spec"]["completions"], made.manifests.pulls(), made.plan.excluded) == (
        1,
        2,
        [],
        [],
    )
    (required,) = made.pod["affinity"]["nodeAffinity"].values()
    assert [term["matchFields"][0]["values"][0] for term in required["nodeSelectorTerms"]] == ["n0", "n1", "n2", "n3"]
    assert {"operator": "Exists"} not in made.pod["tolerations"]


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ({"platform": {"equals": "aws"}, "gpuArchitecture": {"in": ["h100", "h200"]}}, True),
        ({"platform": {"equals": "aws"}, "gpuArchitecture": {"notIn": ["h100"]}}, False),
        ({"fabric": {"equals": "efa"}}, True),
        ({"fabric": {"equals": "roce"}}, False),
        ({"workloadKind": "TrainJob"}, True),
        ({"workloadKind": "MPIJob"}, False),
        ({"topology": {"mode": "simple", "domainCount": {"lessThan": 1}}}, True),
        ({"topology": {"mode": "topology"}}, False),
        ({"config": {"size": "8b"}}, False),
        ({"expression": "platform == 'aws' && topology.domainCount == 0"}, True),
        ({"expression": "gpuArchitecture == 'gb200'"}, False),
    ],
)
def test_an_override_applies_when_all_its_terms_hold(when, holds):
    made = rendered(BY_NAME["aws-h100"].nodes(2), overrides=[{"when": when, "jobTemplate": trainer(image="new:1")}])
    assert (made.container["image"] == "new:1", made.check.tuning.overrides) == (
        holds,
        ["aws-efa", *["spec.overrides[0]"] * holds],
    )


def test_overrides_patch_in_order_and_leave_the_platform_s_variables():
    pod = {"spec": {"hostIPC": True, "containers": [{"name": "node", "env": [{"name": "C", "value": 3}]}]}}
    runtime = {"template": {"spec": {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": pod}}}]}}}
    overrides = [
        {"when": {}, "jobTemplate": trainer(env=[{"name": "GONE", "value": "1"}])},
        {
            "when": {},
            "jobTemplate": trainer(env=[{"name": "A", "value": "1"}]),
            "jobTemplatePatch": [{"op": "add", "path": f"{TRAINER}/env/-", "value": {"name": "B", "value": 2}}],
            "dependencies": [
                {
                    "apiVersion": "trainer.kubeflow.org/v1alpha1",
                    "kind": "TrainingRuntime",
                    "metadata": {"name": "own-runtime"},
                    "spec": runtime,
                },
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own-config"}, "data": {"b": 2}},
            ],
            "orchestration": {"iterations": 3, "target": {"nodeNames": ["n1", "n2"]}},
        },
    ]
    made = rendered(BY_NAME["aws-h100"].nodes(4), overrides=overrides, config={"inline": {"a": "1"}})
    assert [made.env.get(name) for name in ("GONE", "A", "B", "C", "FI_PROVIDER")] == [None, "1", "2", "3", "efa"]
    assert (made.pod["hostIPC"], made.check.repeats, made.groups) == (True, 3, [["n1", "n2"]])
    assert made.plan.specifics["dependencies"][0]["data"] == {"a": "1", "b": "2"}


def test_a_profile_comes_from_the_file_or_from_a_cluster_that_has_it():
    run = workload_run(bandwidthMeasurement={"logProfileRef": "mine"})
    profile = kind("LogProfile", PROFILE, "mine")
    assert plan([run, profile], NODES).checks[0].bandwidth_profile == PROFILE
    stored = {"/apis/nvcre.nvidia.com/v1alpha1/logprofiles/mine": profile}
    assert plan(run, NODES, lookup=stored.get).checks[0].bandwidth_profile == PROFILE


def test_a_profile_s_container_is_the_one_whose_log_is_read():
    files = [
        workload_run(bandwidthMeasurement={"logProfileRef": "mine"}),
        kind("LogProfile", PROFILE | {"containerName": "tail"}, "mine"),
    ]
    with pytest.raises(ReadinessError, match=r"containerName is tail\. Name one of the pod's containers: node"):
        plan(files, NODES)
    files[0]["spec"]["initContainers"] = [{"name": "tail", "image": "x", "restartPolicy": "Always"}]
    assert plan(files, NODES).checks[0].workload.specifics["log_container"] == "tail"


def test_several_documents_make_one_run():
    made = plan(
        [document(target={"nodeSelector": {"pool": "a"}}), workload_run(target={"nodeNames": ["n1", "n2"]})], NODES
    )
    assert (made.name, made.title, made.nodes, made.other_nodes) == ("gate", "", ["n0", "n1", "n2"], ["n3"])
    assert [(check.entry, check.scope) for check in made.checks] == [
        ("communication/nccl-all-reduce", ["n0", "n2"]),
        ("workloadrun/own", ["n1", "n2"]),
    ]
    elsewhere = [each | {"metadata": {"namespace": name}} for each, name in ((document(), "a"), (workload_run(), "b"))]
    with pytest.raises(ReadinessError, match="name the namespaces a and b"):
        plan(elsewhere, NODES)
    assert plan(elsewhere, NODES, namespace="c").namespace == "c"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"numNodes": 5}, "numNodes is 5, but only 4 nodes can be used"),
        ({"framework": {}}, "spec.framework: give exactly one of torch, mpi and exec"),
        ({"framework": {"torch": {"script": "a", "module": "b"}}}, "exactly one of script and module"),
        ({"framework": {"mpi": {"binary": "b"}}}, "spec.framework.mpi.mpirunPath is required"),
        ({"framework": {"mpi": MPI["mpi"] | {"mpiImplementation": "MPICH"}}}, "mpiImplementation: should be 'OpenMPI'"),
        ({"config": {"inline": {"../a": ""}}}, "not a plain file name"),
        ({"volumes": [{"name": "dshm"}]}, "spec.volumes[0]: name 'dshm' is reserved"),
        ({"volumeMounts": [{"name": "v", "mountPath": "/dev/shm/"}]}, "mountPath '/dev/shm/' is reserved"),
        ({"initContainers": [{"name": "node"}]}, "spec.initContainers[0]: name 'node' is reserved"),
        ({"env": [{"name": "PET_NNODES"}]}, "set by the launcher"),
        ({"orchestration": {"placement": "Unpinned", "testScale": "intra-node"}}, "Unpinned runs one job"),
        ({"orchestration": {"testScale": "diagnose"}}, "spec.orchestration.testScale: should be"),
        ({"goodputMeasurement": {"logProfileRef": "megatron-trainig"}}, "Did you mean 'megatron-training'?"),
        ({"goodputMeasurement": {"logProfileRef": "nccl-bandwidth"}}, "has no pattern trainingStep"),
        ({"resources": {"limits": {"nvidia.com/gpu": 9}}}, "is 9, but the nodes offer 8"),
        ({"resources": {"limits": "much"}}, "limits: should be a mapping"),
        ({"overrides": [{"when": {"expression": "cloud == 'aws'"}}]}, "spec.overrides[0].when.expression"),
        (
            {"overrides": [{"when": {}, "jobTemplate": trainer(imag="x")}]},
            "once applied to jobTemplate: spec.workload.trainJob.trainer.imag",
        ),
        (
            {"overrides": [{"when": {}, "jobTemplatePatch": [{"op": "remove", "path": "/spec/x/y"}]}]},
            "spec.overrides[0].jobTemplatePatch[0]: cannot remove /spec/x/y",
        ),
    ],
)
def test_a_mistake_is_named(spec, words):
    with pytest.raises(ReadinessError, match=re.escape(words)):
        plan(workload_run(**spec), nodes(4))
