"""conda-forge's Apptainer, and the image of the nccl-tests stand-in as a sandbox folder for it."""

from pathlib import Path

from lab import tools
from lab.hosts import images
from lab.hosts.cache import cached
from lab.hosts.shell import run

SPECS = ["apptainer==1.4.5"]
PREFIX = "opt/apptainer"
SANDBOX = "/opt/images/nccl-tests"


def _build(out: Path, trees: Path) -> None:
    tools.install(SPECS, out / "program")
    sandbox = out / "sandbox"
    for layer in ("base", "mpi"):
        run("cp", "--archive", "--remove-destination", "--no-target-directory", trees / layer, sandbox)
    images.write_tests(sandbox)


def ensure(trees: Path) -> dict[str, Path]:
    """The folders that a host mounts, by their places there. They are built on first use."""
    recipe = [Path(__file__), Path(images.__file__), images.FILES, trees.name]
    built = cached("apptainer", recipe, lambda out: _build(out, trees))
    return {PREFIX: built / "program", SANDBOX.lstrip("/"): built / "sandbox"}
