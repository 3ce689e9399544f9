"""The flags of sbatch and srun for a job. No I/O."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ...errors import ReadinessError
from ...model.plan import Check
from ...vendors import Vendor

# PMIx would otherwise share memory with a slurmd of another version.
PMIX_IN_A_CONTAINER = {"PMIX_MCA_gds": "hash"}
_PASSED_ON = {"x": 1, "bind-to": 1, "allow-run-as-root": 0}  # mpirun's flags that srun's defaults stand for


def onto_slurm_nodes(names: Sequence[str], gpus: int) -> list[str]:
    """`gpus` is 0 where Slurm does not manage them."""
    return [f"--nodes={len(names)}", f"--nodelist={','.join(names)}", *([f"--gres=gpu:{gpus}"] if gpus else [])]


def srun_variables(check: Check) -> dict[str, str]:
    """Return the variables that stand for the flags of its entry's mpirun, since srun starts the ranks."""
    if check.workload.start != "mpi":
        return {}
    # MPI only starts the ranks and swaps a few bytes. Keeping it on TCP leaves the fabric to NCCL.
    variables, words = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}, check.workload.mpirun[1:]
    while words:
        flag = words[0].lstrip("-")
        if flag == "mca" and len(words) > 2:
            variables[f"OMPI_MCA_{words[1]}"] = words[2]
        elif flag == "x" and "=" in "".join(words[1:2]):
            variables.update([words[1].partition("=")[::2]])
        elif flag not in _PASSED_ON or (flag == "bind-to" and words[1:2] != ["none"]):
            raise ReadinessError(
                f"{check.entry}: mpirun's {shlex.join(words[:2])} cannot be honoured with certify_scheduler=slurm, "
                "where srun starts the ranks. Remove it."
            )
        words = words[1 + _PASSED_ON.get(flag, 2) :]
    return variables


def srun(check: Check, nodes: int, gpus: int) -> list[str]:
    """Return the start of the step's command line."""
    mpi = check.workload.start == "mpi"
    return [
        *("srun", f"--nodes={nodes}", f"--ntasks-per-node={check.workload.processes if mpi else 1}"),
        *([f"--gres=gpu:{gpus}"] if gpus else []),
        *(f"--mpi={'pmix' if mpi else 'none'}", "--cpu-bind=none", "--kill-on-bad-exit=1", "--wait=0", "--export=ALL"),
    ]


def pyxis_flags(image: str, mounts: Sequence[str]) -> list[str]:
    registry, slash, rest = image.partition("/")
    named = slash and registry and ("." in registry or ":" in registry or registry == "localhost")
    paired = [mount if ":" in mount else f"{mount}:{mount}" for mount in mounts]
    return [
        f"--container-image={f'{registry}#{rest}' if named else image}",
        f"--container-mounts={','.join(paired)}",
        "--no-container-mount-home",
    ]


def apptainer_command(file: str, mounts: Sequence[str], vendor: Vendor) -> list[str]:
    gpus = "--rocm" if vendor == "amd" else "--nv"
    return ["apptainer", "exec", gpus, "--no-home", "--bind", ",".join(mounts), file]
