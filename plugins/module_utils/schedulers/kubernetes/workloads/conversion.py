"""Writes a WorkloadRun out as the Workflow that NVCRE makes of it, since users' overrides patch that shape."""

from __future__ import annotations

from ....documents.options import PodOptions
from ....documents.workload_run import CONFIG_PATH, CONFIG_VOLUME, WorkloadRunSpec
from ....model.job import Object
from ...mpirun import mpirun_flags
from ..objects.manifests import TRAINER_API
from ..objects.merging import merge
from ..objects.naming import HOSTFILE, POD_INTERFACE, REPLICATED_JOB
from ..objects.references import referred_to
from ..objects.specifics import CONTAINER
from ..objects.storage import claim, mounted


def as_workflow(spec: WorkloadRunSpec, name: str, processes: int, mpi: list[list[str]], stall: int) -> Object:
    """`mpi` holds the names of the variables, and the platform's flags. `stall` is the stall multiplier."""
    command, args = _command(spec, processes, *mpi)
    nodes = 1 if spec.orchestration.test_scale == "intra-node" else spec.num_nodes
    trainer = {"image": spec.image, "command": command, "args": args, "env": [], "numNodes": nodes}
    runtime_ref = {"kind": "TrainingRuntime", "name": f"{name}-runtime"}
    job: Object = _dumped(spec, "goodput_measurement", "bandwidth_measurement", "thresholds", "workload_metadata")
    job["workload"] = {"trainJob": {"runtimeRef": runtime_ref, "trainer": trainer | {"numProcPerNode": processes}}}
    job |= {"stallMultiplier": stall} if spec.goodput_measurement else {}
    pod, dependencies = _pod(spec, name), []
    if spec.config and spec.config.inline is not None:
        metadata = {"name": f"{name}-config"}
        dependencies.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": spec.config.inline})
    if spec.checkpoint:
        volume = f"{name}-checkpoint-pvc"
        dependencies.append(claim(volume, spec.checkpoint.storage_size, spec.checkpoint.storage_class_name))
        job["checkpoint"] = {"pvcName": volume, "maxRestarts": spec.checkpoint.max_restarts}
        if ("PersistentVolumeClaim", volume) not in referred_to(pod):
            pod = merge(pod, mounted(volume))
    workflow = _dumped(spec, "gang_scheduler") | {"jobTemplate": {"spec": job}, "orchestration": _orchestration(spec)}
    return workflow | {"dependencies": [_runtime(spec, runtime_ref["name"], pod), *dependencies]}


def _dumped(spec: PodOptions, *fields: str) -> Object:
    return spec.model_dump(by_alias=True, exclude_unset=True, include=set(fields))


def _command(spec: WorkloadRunSpec, slots: int, names: list[str], flags: list[str]) -> tuple[list[str], list[str]]:
    framework = spec.framework
    if mpi := framework.mpi:
        return [mpi.mpirun_path], [
            *mpirun_flags(HOSTFILE, POD_INTERFACE, slots, names, flags, mpi.mpi_args),
            mpi.binary,
            *mpi.args,
        ]
    if torch := framework.torch:
        return ["torchrun"], [*(["-m", torch.module] if torch.module else [str(torch.script)]), *torch.args]
    return (framework.exec.command, framework.exec.args) if framework.exec else ([], [])


def _pod(spec: WorkloadRunSpec, name: str) -> Object:
    container = {"name": CONTAINER} | _dumped(spec, "env", "volume_mounts", "resources")
    pod = {"spec": _dumped(spec, "volumes", "init_containers", "image_pull_secrets") | {"containers": [container]}}
    if not spec.config:
        return pod
    source = spec.config.config_map_ref.name if spec.config.config_map_ref else f"{name}-config"
    volume = {"name": CONFIG_VOLUME, "configMap": {"name": source, "defaultMode": 0o755}}
    mount = {"name": CONTAINER, "volumeMounts": [{"name": CONFIG_VOLUME, "mountPath": CONFIG_PATH}]}
    return dict(merge(pod, {"spec": {"volumes": [volume], "containers": [mount]}}))


def _runtime(spec: WorkloadRunSpec, name: str, pod: Object) -> Object:
    pods = {REPLICATED_JOB: pod}
    if spec.framework.mpi:
        pods["launcher"] = {"spec": {"containers": [{"name": CONTAINER}]}}
    jobs = [{"name": job, "template": {"spec": {"template": template}}} for job, template in pods.items()]
    runtime = {
        "mlPolicy": {"mpi" if spec.framework.mpi else "torch": {}},
        "template": {"spec": {"replicatedJobs": jobs}},
    }
    return {"apiVersion": TRAINER_API, "kind": "TrainingRuntime", "metadata": {"name": name}, "spec": runtime}


def _orchestration(spec: WorkloadRunSpec) -> Object:
    given = spec.orchestration
    execution = {"maxConcurrent": given.max_concurrent, "timeoutPerJob": given.timeout_per_job or "24h"}
    topology = {"topology": {"strictDomain": True}} if given.test_scale == "intra-rack" else {}
    rest = {"placement": given.placement, "iterations": given.repeat_count, "execution": execution}
    return _dumped(spec, "target") | topology | rest
