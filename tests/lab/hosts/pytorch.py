"""PyTorch for CPUs. It is large, so all hosts share one folder, which their device plugin mounts into pods."""

from pathlib import Path

from lab import tools
from lab.hosts import images, trees
from lab.hosts.cache import cached
from lab.hosts.shell import run

# The build on OpenBLAS, which is half the size of the one on MKL.
SPECS = ["pytorch 2.10.0.* cpu_generic*", "python 3.13.*"]
PREFIX = images.TORCH_PREFIX
SITE = "lib/python3.13/site-packages"
UNWANTED = ["conda-meta", "include", "share", "lib/*.a", "lib/libprotoc.*", f"{SITE}/pip", f"{SITE}/torch/include"]
# Leaves bytecode for what training imports, which every container would otherwise compile anew.
WARM_UP = "import torch, torch.distributed.run; torch.optim.SGD(torch.nn.Linear(1, 1).parameters()).step()"
TORCHRUN = f"#!/{PREFIX}/bin/python\nfrom torch.distributed.run import main\n\nmain()\n"


def _build(out: Path) -> None:
    prefix = out / PREFIX
    tools.install(SPECS, prefix)
    trees.remove(prefix, [*UNWANTED, "bin/torchrun"])  # its first line names the folder that it was installed in
    images.write(prefix / "bin/torchrun", TORCHRUN, 0o755)
    run(prefix / "bin/python", "-I", "-c", WARM_UP, seconds=600)


def ensure() -> Path:
    """The folder that hosts have at PREFIX, built on first use."""
    return cached("torch", [Path(__file__), PREFIX], _build) / PREFIX
