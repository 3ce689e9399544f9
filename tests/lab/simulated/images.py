"""The little that the lab knows of real images, which it tells apart by name."""

import re

from lab.simulated.gemm import ENTRY_POINT

PRELOADED_IMAGE = "registry.example/research/trainer:1.4"
AWS, NGC = re.compile(r"hpc-cloud/nccl-tests|-efa\d"), re.compile(r"nvidia/pytorch[:@]")
ROCM, ROCE = re.compile(r"(^|/)rocm/"), re.compile(r"rocm/roce-workload[:@]")


def entry_point(image: str) -> list[str]:
    if "cutlass-gemm" in image:
        return [ENTRY_POINT]
    return ["/pause"] if re.search(r"(^|/)pause([:@]|$)", image) else []


def variables(image: str) -> dict[str, str]:
    """NVIDIA's images have had CUDA 13 since 25.08."""
    release = re.search(r"nvidia/pytorch:(\d\d\.\d\d)", image)
    return {"CUDA_VERSION": "13.0.0.044" if release[1] >= "25.08" else "12.9.1.010"} if release else {}


def loads_efa_plugin(image: str, env: dict[str, str]) -> bool:
    """In AWS's image it has NCCL's default name. NGC's renamed it at some time between 25.11 and 26.02."""
    if not NGC.search(image):
        return bool(AWS.search(image))
    release = image.rpartition(":")[2][:5]
    needed = {"aws-ofi"} if release <= "25.11" else {"ofi"} if release >= "26.02" else {"aws-ofi", "ofi"}
    return needed <= set(env.get("NCCL_NET_PLUGIN", "").split(","))


def lacking(image: str, benchmark: list[str]) -> str | None:
    """The program of an nccl-tests command that is only in the other maker's image."""
    if ROCM.search(image):
        others = r"(?!/root/)" if ROCE.search(image) else ""
        absent = rf"{others}(/\S*/mpirun|\S*_perf(_mpi)?)"
    elif AWS.search(image):
        absent = r"/usr/local/mpi/bin/mpirun|(/usr/local/bin/)?\w+_perf_mpi|/usr/local/bin/\w+_perf"
    elif NGC.search(image):
        absent = r"/opt/amazon/openmpi/bin/mpirun|/opt/nccl-tests/build/\w+_perf"
    else:
        return None
    return next((word for word in benchmark if re.fullmatch(absent, word)), None)


def suits(image: str, *, amd: bool) -> bool:
    """Return whether its GPU libraries, if the lab knows them, are those of this maker."""
    return not (NGC.search(image) or AWS.search(image)) if amd else not ROCM.search(image)
