"""Training jobs on the simulated tier, with what they need around them: claims, ComputeDomains and a scheduler."""

import pytest
from support.labs import eventually, simulated

CORE, JOBS = "/api/v1/namespaces/default", "/apis/batch/v1/namespaces/default/jobs"
DOMAINS = "/apis/resource.nvidia.com/v1beta1/namespaces/default/computedomains"
TEMPLATES = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates"
INDEX = "batch.kubernetes.io/job-completion-index"
MEGATRON = (
    "torchrun pretrain_gpt.py --num-layers 4 --hidden-size 512 --num-attention-heads 8 --seq-length 512 "
    "--max-position-embeddings 512 --micro-batch-size 1 --train-iters 10 --log-interval 1 "
    "--save /work/ckpt --load /work/ckpt --save-interval 4"
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with simulated(tmp_path_factory.mktemp("nvl"), "--nodes 2 --gpu gb200 --network efa --platform aws") as cluster:
        service = {"clusterIP": "None", "selector": {"app": "train"}}
        cluster.api.call("POST", f"{CORE}/services", {"metadata": {"name": "train"}, "spec": service})
        yield cluster


def container(name, command, gpus=4, **env):
    env = {"NCCL_DEBUG": "INFO", "PET_NNODES": "2", "PET_NPROC_PER_NODE": "auto", "NCCL_NET_PLUGIN": "ofi"} | env
    rank = {"name": "PET_NODE_RANK", "valueFrom": {"fieldRef": {"fieldPath": f"metadata.annotations['{INDEX}']"}}}
    return {
        "name": "main",
        "image": "registry.example/nvidia/pytorch:26.03-py3",
        "command": ["/bin/sh", "/scripts/start.sh", *command.split()],
        "env": [rank, *({"name": k, "value": v} for k, v in ({"PET_MASTER_ADDR": f"{name}-0.train"} | env).items())],
        "resources": {"limits": {"nvidia.com/gpu": gpus, "vpc.amazonaws.com/efa": gpus}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }


def start(lab, name, main, volumes=(), **more):
    volumes = [{"name": "shm", "emptyDir": {"medium": "Memory"}}, *volumes]
    pod = {"restartPolicy": "Never", "subdomain": "train", "containers": [main], "volumes": volumes, **more}
    # With a limit for each index, the Job controller leaves a failed pod's peers to end by themselves.
    spec = {"completionMode": "Indexed", "completions": 2, "parallelism": 2, "backoffLimitPerIndex": 0}
    template = {"metadata": {"labels": {"app": "train"}}, "spec": pod}
    lab.api.call("POST", JOBS, {"metadata": {"name": name}, "spec": spec | {"template": template}})


def pods(lab, name, *phases):
    """Both pods of the job, by index, once they are in these phases."""

    def arrived():
        found = lab.api.items(f"{CORE}/pods", f"labelSelector=job-name%3D{name}")
        return found if [pod["status"]["phase"] for pod in found] == list(phases) else None

    return [f"{CORE}/pods/{pod['metadata']['name']}" for pod in eventually(arrived)]


def log(lab, pod):
    return lab.api.raw("GET", f"{pod}/log?container=main").decode()


def test_training_in_a_compute_domain_resumes_from_its_claim(lab):
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Ti"}}}
    lab.api.call("POST", f"{CORE}/persistentvolumeclaims", {"metadata": {"name": "work"}, "spec": claim})
    domain = {"numNodes": 0, "channel": {"resourceClaimTemplate": {"name": "channel"}}}
    head = {"apiVersion": "resource.nvidia.com/v1beta1", "kind": "ComputeDomain", "metadata": {"name": "domain"}}
    lab.api.call("POST", DOMAINS, head | {"spec": domain})
    lab.fault("gpu-0001:crash-once")
    logs = []
    for name, phase in (("first", "Failed"), ("second", "Succeeded")):
        main = container(name, MEGATRON, NCCL_MNNVL_ENABLE="1")
        main["resources"]["claims"] = [{"name": "imex"}]
        main["volumeMounts"].append({"name": "work", "mountPath": "/work"})
        helper = {"name": "fetch", "image": "tools", "command": ["/bin/sh", "/scripts/fetch.sh"]}
        start(
            lab,
            name,
            main,
            [{"name": "work", "persistentVolumeClaim": {"claimName": "work"}}],
            resourceClaims=[{"name": "imex", "resourceClaimTemplateName": "channel"}],
            initContainers=[helper, helper | {"name": "sidecar", "restartPolicy": "Always"}],
            schedulerName="kai-scheduler",
        )
        logs += [log(lab, pod) for pod in pods(lab, name, phase, phase)]
    assert "via P2P/MNNVL" in logs[0]
    assert "loading distributed checkpoint from /work/ckpt at iteration 4" in logs[2]
    assert logs[3].count("| consumed samples") == 6

    lab.api.call("DELETE", f"{JOBS}?propagationPolicy=Background")
    lab.api.call("DELETE", f"{DOMAINS}/domain")
    lab.api.call("DELETE", f"{CORE}/persistentvolumeclaims/work")
    eventually(lambda: not any(map(lab.api.items, (DOMAINS, TEMPLATES, "/api/v1/persistentvolumes"))))


def test_a_hung_job_dies_of_a_lost_peer(lab):
    lab.fault("all:hang")
    start(lab, "hung", container("hung", MEGATRON, NCCL_MNNVL_ENABLE="0"))
    first, last = pods(lab, "hung", "Running", "Running")
    eventually(lambda: "iteration        5/" in log(lab, last))
    assert "Using network Libfabric" in log(lab, last)
    lab.api.call("DELETE", first)
    assert b"remote process exited" in b"".join(lab.api.stream(f"{last}/log?follow=true"))
    lab.fault()


def test_a_master_without_a_name_is_never_found(lab):
    start(lab, "astray", container("astray", "torchrun train.py", gpus=0, PET_MASTER_ADDR="astray-0.other"))
    _, last = pods(lab, "astray", "Running", "Running")
    assert "(astray-0.other, 29500) cannot be retrieved" in eventually(lambda: log(lab, last))


def test_other_programs_run_on_every_pod(lab):
    start(lab, "script", container("script", "/bin/bash /config/train.sh"))
    start(lab, "gemm", {"name": "main", "image": "cutlass-gemm:1", "resources": {"limits": {"nvidia.com/gpu": 4}}})
    script, gemm = ([log(lab, pod) for pod in pods(lab, name, *["Succeeded"] * 2)] for name in ("script", "gemm"))
    assert script == ["lab: /bin/bash /config/train.sh is not simulated, and is taken to succeed\n"] * 2
    assert [text.count("NVCRE_ROW") for text in gemm] == [240, 240]
