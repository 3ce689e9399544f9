"""Reads a TrainJob and its runtime down to one pod, which either launcher can then start."""

from __future__ import annotations

from dataclasses import dataclass

from ....documents.job import TrainJob
from ....documents.model import validate
from ....documents.runtime import PodTemplate, RuntimeSpec
from ....errors import ReadinessError
from ....model.job import Object, Start
from ..fleet.nodes import GPU_RESOURCES, count_gpus
from ..objects.merging import merge
from ..objects.naming import HOSTFILE
from ..objects.specifics import CONTAINER

_SSH_VOLUME = "mpi-ssh-auth"
# The run gives these itself.
_POD_FIELDS = ("restartPolicy", "subdomain", "hostname")
_SSHD_FIELDS = ("command", "args", "readinessProbe", "livenessProbe", "startupProbe")


@dataclass(frozen=True)
class Lowered:
    image: str
    start: Start
    command: list[str]
    env: dict[str, str]  # with an empty value for each that the pod takes from elsewhere, to keep their order
    nodes: int
    gpus: int | None  # None: not stated
    processes: int | None
    pod: Object


def lower(job: TrainJob, runtime: Object, place: str) -> Lowered:
    patched = merge(runtime.get("spec") or {}, *(patch.training_runtime_spec for patch in job.runtime_patches))
    spec = validate(RuntimeSpec, patched, f"{place}: {runtime['kind']} {runtime['metadata']['name']}, under spec")
    policy, trainer = spec.ml_policy, job.trainer
    pods = {each.name: each.template.spec.template for each in spec.template.spec.replicated_jobs}
    pod = _pod(pods, mpi=policy.mpi is not None, place=place)
    stated = trainer.model_dump(by_alias=True, exclude_unset=True, include={"image", "command", "args", "env"})
    # Under MPI they are the launcher's, unless they hold GPUs.
    resources = trainer.resources_per_node.dumped() if trainer.resources_per_node else {}
    if resources and (not policy.mpi or gpus_in(resources) is not None):
        stated["resources"] = resources
    pod = merge(pod, {"spec": {"containers": [{"name": CONTAINER} | stated]}})
    main = _main(pod)
    if not main.get("image"):
        raise ReadinessError(f"{place}: neither the TrainJob's trainer nor its runtime names an image.")
    if policy.mpi and not main.get("command"):
        raise ReadinessError(f"{place}: trainer.command is required with an MPI runtime.")
    gpus = gpus_in(main.get("resources", {}))
    counts = (trainer.num_proc_per_node, *(each.num_proc_per_node for each in (policy.mpi, policy.torch) if each))
    processes = next((int(text) for text in counts if text and text.isdecimal()), None)
    env = {each["name"]: each.get("value", "") for each in main.get("env", [])}
    rest = {
        "name": CONTAINER,
        "image": None,
        "command": None,
        "args": None if main.get("command") else main.get("args"),
        "resources": {
            side: dict.fromkeys(GPU_RESOURCES.values())
            for side in ("limits", "requests")
            if side in main.get("resources", {})
        },
    }
    token = {"spec": {"automountServiceAccountToken": True}} if "serviceAccountName" in pod["spec"] else {}
    pod = merge(token, pod, {"spec": dict.fromkeys(_POD_FIELDS) | {"containers": [rest]}})
    _main(pod)["env"] = [each for each in main.get("env", []) if "valueFrom" in each]
    return Lowered(
        image=main["image"],
        start="mpi" if policy.mpi else "each",
        command=[*main["command"], *main.get("args", [])] if main.get("command") else [],
        env=env,
        nodes=trainer.num_nodes or policy.num_nodes,
        gpus=gpus,
        processes=processes,
        pod=pod,
    )


def trainer_mpi_env(slots: int) -> dict[str, str]:
    """What Trainer tells a launcher, for commands that rely on it."""
    settings = {"default_hostfile": HOSTFILE, "keep_fqdn_hostnames": "true", "set_default_slots": str(slots)}
    return {f"OMPI_MCA_orte_{name}": value for name, value in settings.items()}


def _pod(pods: dict[str, PodTemplate], *, mpi: bool, place: str) -> Object:
    launcher = pods.pop("launcher", None) if mpi else None
    if len(pods) != 1:
        raise ReadinessError(
            f"{place}: its runtime has the replicated jobs {', '.join(pods) or 'none'}. Give it one, and under MPI "
            "also a launcher; an initializer's work belongs in an init container."
        )
    pod = next(iter(pods.values())).dumped()
    if not mpi:
        return pod
    worker = _main(pod)
    if (words := [*worker.get("command", []), *worker.get("args", [])]) and not any("sshd" in word for word in words):
        raise ReadinessError(f"{place}: under MPI the workers run sshd, so their own command cannot run. Remove it.")
    pod = merge(_without_ssh(pod), {"spec": {"containers": [{"name": CONTAINER} | dict.fromkeys(_SSHD_FIELDS)]}})
    if not launcher:
        return dict(pod)
    # The first worker is the launcher too, so every pod gets what the launcher's command needs.
    first = _without_ssh(launcher.dumped())
    container = {key: value for key, value in _main(first).items() if key in ("command", "args", "env", "volumeMounts")}
    needs = {key: value for key, value in first["spec"].items() if key in ("volumes", "initContainers")}
    return dict(merge(pod, {"spec": needs | {"containers": [{"name": CONTAINER} | container]}}))


def _without_ssh(pod: Object) -> Object:
    """The run brings its own keys, so what handles Trainer's goes."""

    def handles_keys(mount: Object) -> bool:
        return bool(mount["name"] == _SSH_VOLUME or mount["mountPath"].startswith("/root/.ssh"))

    def cleaned(container: Object) -> Object:
        return container | {"volumeMounts": [m for m in container.get("volumeMounts", []) if not handles_keys(m)]}

    spec = pod["spec"]
    init = [each for each in spec.get("initContainers", []) if not any(map(handles_keys, each.get("volumeMounts", [])))]
    return pod | {"spec": spec | {"initContainers": init, "containers": list(map(cleaned, spec["containers"]))}}


def _main(pod: Object) -> Object:
    containers: list[Object] = pod["spec"]["containers"]
    return next(each for each in containers if each["name"] == CONTAINER)


def gpus_in(resources: Object) -> int | None:
    amounts = (resources.get("requests") or {}) | (resources.get("limits") or {})
    return count_gpus(amounts) if amounts.keys() & GPU_RESOURCES.values() else None
