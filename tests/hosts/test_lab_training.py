"""Real torchrun and mpirun jobs on the host tier, by themselves and through the stand-in for Trainer."""

import contextlib

import pytest
from lab import control_plane, hosts, trainer
from lab.api import Api, ApiError
from lab.hosts import volumes
from lab.hosts.layout import Layout
from support.labs import eventually

CORE, JOBS = "/api/v1/namespaces/default", "/apis/batch/v1/namespaces/default/jobs"
TRAINER = "/apis/trainer.kubeflow.org/v1alpha1/namespaces/default"
INDEX = "batch.kubernetes.io/job-completion-index"
ALL_REDUCE = """
import os, pathlib, torch, torch.distributed as dist
dist.init_process_group("gloo")
rank = dist.get_rank()
if os.path.isdir("/shared"):
    pathlib.Path(f"/shared/{rank}").touch()
total = torch.tensor(rank + 1)
dist.all_reduce(total)
print("sum", int(total), "files", *sorted(path.name for path in pathlib.Path("/shared").glob("*")))
dist.destroy_process_group()
"""
TORCHRUN = ["torchrun", "--no-python", "python", "-c", ALL_REDUCE]
# Trainer mounts the key with a mode that ssh refuses, so each pod copies it.
KEYS = "mkdir -p /run/sshd /root/.ssh; install -m 600 /keys/* /root/.ssh/"
SSH = "ssh -o StrictHostKeyChecking=no -o ConnectionAttempts=30"


@pytest.fixture
def api(hosts_lab):
    with control_plane.inside(Layout(hosts_lab).hub):
        yield Api(hosts_lab)


@pytest.fixture(scope="module")
def with_trainer(hosts_lab):
    trainer.install(hosts_lab)
    yield
    trainer.uninstall(hosts_lab)


def container(image, command, gpus=1, **more):
    """One GPU is all that a host has, so pods that ask for one land on different hosts."""
    return {
        "name": "node",
        "image": image,
        "command": command,
        "resources": {"limits": {"nvidia.com/gpu": gpus}},
    } | more


def logs(api, selector, count):
    """Those of the pods, once that many have ended."""

    def ended():
        pods = api.items(f"{CORE}/pods", f"labelSelector={selector}")
        return pods if sum(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods) >= count else None

    return [api.raw("GET", f"{CORE}/pods/{pod['metadata']['name']}/log").decode() for pod in eventually(ended, 240)]


def test_two_pods_reduce_over_gloo_and_share_a_claim(torch_image, api, hosts_lab):
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"job-name": "gloo"}}
    env = [
        {"name": "PET_NNODES", "value": "2"},
        {"name": "PET_MASTER_ADDR", "value": "gloo-0.gloo"},
        {"name": "PET_NODE_RANK", "valueFrom": {"fieldRef": {"fieldPath": f"metadata.annotations['{INDEX}']"}}},
    ]
    main = container(torch_image, TORCHRUN, env=env, volumeMounts=[{"name": "shared", "mountPath": "/shared"}])
    volume = {"name": "shared", "persistentVolumeClaim": {"claimName": "gloo"}}
    pod = {"restartPolicy": "Never", "subdomain": "gloo", "containers": [main], "volumes": [volume]}
    job = {"completionMode": "Indexed", "completions": 2, "parallelism": 2, "template": {"spec": pod}}
    made = {JOBS: job, f"{CORE}/services": service, f"{CORE}/persistentvolumeclaims": claim}
    for path, spec in made.items():
        api.call("POST", path, {"metadata": {"name": "gloo"}, "spec": spec})
    try:
        first, second = logs(api, "job-name%3Dgloo", 2)
        name = api.call("GET", f"{CORE}/persistentvolumeclaims/gloo")["spec"]["volumeName"]
    finally:
        for path in made:
            api.call("DELETE", f"{path}/gloo?propagationPolicy=Background")
    assert "sum 3 files 0 1\n" in first
    assert "sum 3 files 0 1\n" in second
    eventually(lambda: not (volumes.folder(Layout(hosts_lab)) / name).exists())


def replicated(name, main, labelled=True, **more):
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"} if labelled else {}
    pod = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [main]}
    job = {"metadata": {"labels": labels}, "spec": {"backoffLimit": 0, "template": {"spec": pod}}}
    return {"name": name, "template": job, **more}


def submit(api, name, policy, *jobs, **jobset):
    def create(kind, spec, query=""):
        body = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        return api.call("POST", f"{TRAINER}/{kind.lower()}s{query}", body)

    def admitted():
        with contextlib.suppress(ApiError):  # until the webhook has seen the runtime
            return create("TrainJob", trainjob, "?dryRun=All")

    create("TrainingRuntime", {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": jobs, **jobset}}})
    trainjob = {"runtimeRef": {"name": name, "kind": "TrainingRuntime"}, "trainer": {"numNodes": 2}}
    eventually(admitted)
    create("TrainJob", trainjob)


def await_completion(api, name):
    def complete():
        conditions = api.call("GET", f"{TRAINER}/trainjobs/{name}").get("status", {}).get("conditions", [])
        return any((each["type"], each["status"]) == ("Complete", "True") for each in conditions)

    eventually(complete)


@pytest.mark.usefixtures("with_trainer")
def test_a_trainjob_under_the_torch_policy(torch_image, api):
    # The policy says "auto", for which torchrun, finding no real GPU, would start a process for each CPU.
    submit(
        api,
        "torch",
        {"torch": {}},
        replicated("node", container(torch_image, ["torchrun", "--nproc-per-node=1", *TORCHRUN[1:]])),
    )
    assert ["sum 3 files\n" in log for log in logs(api, "job-name%3Dtorch-node-0", 2)] == [True, True]
    await_completion(api, "torch")


@pytest.mark.usefixtures("with_trainer")
def test_a_trainjob_under_the_mpi_policy(api):
    sshd = f"{KEYS}; ssh-keygen -A; exec /usr/sbin/sshd -De"
    worker = container(
        hosts.SSHD_IMAGE, ["sh", "-ec", sshd], readinessProbe={"tcpSocket": {"port": 22}, "periodSeconds": 1}
    )
    mpirun = f"{KEYS}; mpirun --allow-run-as-root --mca plm_rsh_agent '{SSH}' all_reduce_perf_mpi -b 1K -e 1K -n 2"
    launcher = container(hosts.SSHD_IMAGE, ["sh", "-ec", mpirun], gpus=0)
    submit(
        api,
        "mpi",
        {"mpi": {"numProcPerNode": 1, "sshAuthMountPath": "/keys"}},
        replicated("node", worker, labelled=False),
        replicated("launcher", launcher, dependsOn=[{"name": "node", "status": "Ready"}]),
        successPolicy={"operator": "All", "targetReplicatedJobs": ["launcher"]},
    )
    (log,) = logs(api, "job-name%3Dmpi-launcher-0", 1)
    assert "# Out of bounds values : 0 OK" in log
    assert ("mpi-node-0-0" in log, "mpi-node-0-1" in log) == (True, True)
    await_completion(api, "mpi")
