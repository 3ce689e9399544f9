"""An image with PyTorch for CPUs. It is large, so it is built, and put on the hosts, only when asked for."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import tools
from lab.hosts import images, trees
from lab.hosts.cache import cached
from lab.hosts.layout import Host, Layout
from lab.hosts.shell import run

TORCH_IMAGE = "lab.invalid/torch:1"
# The build on OpenBLAS, which is half the size of the one on MKL.
SPECS = ["pytorch 2.10.0.* cpu_generic*", "python 3.13.*"]
PREFIX = "opt/conda"
SITE = "lib/python3.13/site-packages"
UNWANTED = ["conda-meta", "include", "share", "lib/*.a", "lib/libprotoc.*", f"{SITE}/pip", f"{SITE}/torch/include"]
# Leaves bytecode for what training imports, which every container would otherwise compile anew.
WARM_UP = "import torch, torch.distributed.run; torch.optim.SGD(torch.nn.Linear(1, 1).parameters()).step()"
TORCHRUN = f"#!/{PREFIX}/bin/python\nfrom torch.distributed.run import main\n\nmain()\n"
CTR = "ctr --namespace k8s.io images"


def _build(out: Path, base: Path) -> None:
    layer = out / "torch"
    prefix = layer / PREFIX
    tools.install(SPECS, prefix)
    trees.remove(prefix, [*UNWANTED, "bin/torchrun"])  # its first line names the folder that it was installed in
    images.write(prefix / "bin/torchrun", TORCHRUN, 0o755)
    run(prefix / "bin/python", "-I", "-c", WARM_UP, seconds=600)
    images.archive(out, [base, layer], {TORCH_IMAGE: ([base.name, layer.name], ["bash"])}, f"/{PREFIX}/bin:")


def _import(host: Host, archive: Path) -> None:
    sending = shlex.join(host.over_ssh(f"{CTR} import -"))
    run("sh", "-c", f'{sending} <"$0"', archive, seconds=600)


def ensure(built: Path) -> Path:
    """The directory that holds images.tar and its layer `torch`, built on first use from those trees."""
    recipe = [Path(__file__), Path(images.__file__), built.name]
    return cached("torch", recipe, lambda out: _build(out, built / "base"))


def load(lab: Layout) -> None:
    """Put the image on every host that lacks it."""
    if lacking := [host for host in lab.hosts() if TORCH_IMAGE not in run(*host.over_ssh(f"{CTR} list -q")).split()]:
        archive = ensure(trees.ensure()) / "images.tar"
        with ThreadPoolExecutor(len(lacking)) as pool:
            list(pool.map(lambda host: _import(host, archive), lacking))
