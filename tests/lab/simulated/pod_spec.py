"""Reads a pod's spec as the kubelet does: resources, variables, and what its containers can see."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from lab.api import Json
from lab.simulated import images
from lab.simulated.hardware import AMD_RESOURCE, EFA_RESOURCE, GPU_RESOURCE, RDMA_RESOURCE
from lab.simulated.program import Host

SUFFIXES = {"n": Decimal("1e-9"), "u": Decimal("1e-6"), "m": Decimal("1e-3")}
SUFFIXES |= {letter: Decimal(1000**power) for power, letter in enumerate("kMGTPE", 1)}
SUFFIXES |= {f"{letter}i": Decimal(1024**power) for power, letter in enumerate("KMGTPE", 1)}


def amounts(quantities: dict[str, str]) -> Counter[str]:
    """In the kubelet's units: thousandths of a CPU, and ones of the rest."""
    found: Counter[str] = Counter()
    for name, text in quantities.items():
        number = text.rstrip("numkKMGTPEi")
        found[name] = int(Decimal(number) * SUFFIXES.get(text[len(number) :], 1) * (1000 if name == "cpu" else 1))
    return found


def _requested(container: Json) -> Counter[str]:
    return amounts(container.get("resources", {}).get("requests", {}))


def is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def requests(spec: Json) -> Counter[str]:
    """The most that the pod needs at any one time."""
    lasting: Counter[str] = Counter(pods=1)
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", []):
        if is_sidecar(container):
            lasting += _requested(container)
        else:
            peak |= lasting + _requested(container)
    return peak | sum(map(_requested, spec["containers"]), lasting)


def rejection(wanted: Counter[str], used: Counter[str], allocatable: Counter[str]) -> tuple[str, str] | None:
    """The reason and message with which a node turns away a pod that does not fit."""
    for name, amount in wanted.items():
        free = max(0, allocatable[name] - used[name])
        if amount > free and "/" in name and name in allocatable:  # the device manager answers first
            return "UnexpectedAdmissionError", (
                f"Pod was rejected: Allocate failed due to requested number of devices unavailable for {name}. "
                f"Requested: {amount}, Available: {free}, which is unexpected"
            )
    for name, amount in wanted.items():
        if amount > allocatable[name] - used[name]:
            return f"OutOf{name}", (
                f"Pod was rejected: Node didn't have enough resource: {name}, "
                f"requested: {amount}, used: {used[name]}, capacity: {allocatable[name]}"
            )
    return None


def mounted_objects(spec: Json) -> Iterator[tuple[str, str, str, list[str]]]:
    """Volume, kind, name and keys of each ConfigMap and Secret that the pod cannot start without."""
    containers = (*spec.get("initContainers", []), *spec["containers"])
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts", [])}
    for volume in spec.get("volumes", []):
        # The token volume's ConfigMap always arrives, and fetching it for every pod would only cost time.
        if volume["name"] not in mounted or volume["name"].startswith("kube-api-access-"):
            continue
        for source in volume.get("projected", {}).get("sources") or [volume]:
            for kind in ("configMap", "secret"):
                if (ref := source.get(kind)) and not ref.get("optional"):
                    keys = [item["key"] for item in ref.get("items", [])]
                    yield volume["name"], kind.lower(), ref.get("name") or ref.get("secretName", ""), keys


def claimed_volumes(pod: Json) -> Iterator[tuple[str, str]]:
    """Each volume that is a PersistentVolumeClaim, with the claim's name."""
    for volume in pod["spec"].get("volumes", []):
        if "persistentVolumeClaim" in volume:
            yield volume["name"], volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield volume["name"], f"{pod['metadata']['name']}-{volume['name']}"


def places(container: Json, claims: dict[str, str]) -> dict[str, str | None]:
    """What each mount shows: a folder of a claim, or None for what ends with the pod."""
    return {
        mount["mountPath"]: f"{claims[name]}/{mount.get('subPath', '')}" if (name := mount["name"]) in claims else None
        for mount in container.get("volumeMounts", [])
    }


def claim_templates(spec: Json, container: Json) -> list[str]:
    """A container gets the devices of only those of its pod's claims that it names itself."""
    named = {claim["name"] for claim in container.get("resources", {}).get("claims", [])}
    claims = spec.get("resourceClaims", [])
    return [claim.get("resourceClaimTemplateName", "") for claim in claims if claim["name"] in named]


def config_map_at(spec: Json, container: Json, folder: str) -> str | None:
    """The name of the ConfigMap that the container finds there."""
    mounted = {mount["name"] for mount in container.get("volumeMounts", []) if mount["mountPath"] == folder}
    return next(
        (v["configMap"]["name"] for v in spec.get("volumes", []) if v["name"] in mounted and "configMap" in v), None
    )


def dns_names(pod: Json) -> list[str]:
    """What it is called within its namespace, once a headless Service has its subdomain's name."""
    spec = pod["spec"]
    if not spec.get("hostname") or not spec.get("subdomain"):
        return []
    labels = [spec["hostname"], spec["subdomain"], pod["metadata"]["namespace"], "svc", "cluster.local"]
    return [".".join(labels[:count]) for count in range(2, 6)]


def expand(text: str, env: dict[str, str]) -> str:
    """$(NAME) becomes its value, if it has one, and $$ becomes $."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda found: "$" if found[0] == "$$" else env.get(found[1], found[0]), text)


def field_value(pod: Json, path: str, address: str) -> str:
    """The downward API."""
    if found := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
        return str(pod["metadata"].get(found[1], {}).get(found[2], ""))
    section, _, name = path.partition(".")
    if section == "status":
        return address if name.startswith("podIP") else "127.0.0.1"
    return str(pod[section].get(name, ""))


def argv(container: Json, env: dict[str, str]) -> list[str]:
    words = [expand(word, env) for word in container.get("command", []) + container.get("args", [])]
    return ([] if container.get("command") else images.entry_point(container["image"])) + words or ["entrypoint"]


def host(pod: Json, container: Json, env: dict[str, str], address: str, network: str) -> Host:
    spec, security, wanted = pod["spec"], container.get("securityContext", {}), _requested(container)
    volumes = {volume["name"]: volume for volume in spec.get("volumes", [])}
    mounts = {mount["mountPath"].rstrip("/"): volumes[mount["name"]] for mount in container.get("volumeMounts", [])}

    def from_node(path: str) -> bool:
        return any(mounts.get(at, {}).get("hostPath", {}).get("path", "").rstrip("/") == at for at in (path, "/dev"))

    privileged = bool(security.get("privileged"))
    added = {name.removeprefix("CAP_") for name in security.get("capabilities", {}).get("add", [])}
    in_memory = mounts.get("/dev/shm", {}).get("emptyDir", {}).get("medium") == "Memory"
    root = not security.get("runAsUser", spec.get("securityContext", {}).get("runAsUser"))
    nics = {
        "rdma": wanted[RDMA_RESOURCE] > 0 or (privileged and from_node("/dev/infiniband")),
        "efa": wanted[EFA_RESOURCE] > 0 and images.loads_efa_plugin(container["image"], env),
    }
    return Host(
        node=spec["nodeName"],
        name=spec["nodeName"] if spec.get("hostNetwork") else spec.get("hostname") or pod["metadata"]["name"][:63],
        address=address,
        env=env,
        gpus=wanted[GPU_RESOURCE] + wanted[AMD_RESOURCE],
        sees_nics=nics.get(network, False),
        # Added capabilities do not survive the change to another user.
        locks_memory=root and (privileged or bool(added & {"IPC_LOCK", "ALL"})),
        has_shm=in_memory or from_node("/dev/shm") or bool(spec.get("hostIPC")),
        root=root,
        reads_kernel_log=root and (privileged or bool(added & {"SYSLOG", "ALL"})),
        on_host_network=bool(spec.get("hostNetwork")),
    )
