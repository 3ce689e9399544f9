"""The lab's container images, as one archive in which they share their layers."""

import hashlib
import json
import os
import shutil
import stat
import tarfile
from pathlib import Path

from lab.hosts.cache import cached
from lab.hosts.shell import run

# No registry can ever answer for a name under .invalid.
NCCL_IMAGE = "lab.invalid/nccl-tests:1"
OFFLINE_IMAGE = "lab.invalid/nccl-tests:offline"
SSHD_IMAGE = "lab.invalid/nccl-tests:sshd"
TORCH_IMAGE = "lab.invalid/torch:1"
TORCH_PREFIX = "opt/conda"  # also named in gpu_plugin.py, which mounts it
SANDBOX_IMAGE = "lab.invalid/pause:1"  # also named in files/host/etc/containerd/config.toml

# Each image's layers, lowest first, and its default command.
IMAGES = {
    SANDBOX_IMAGE: (["base"], ["sleep", "infinity"]),
    NCCL_IMAGE: (["base", "mpi", "tests", "repository"], ["bash"]),
    OFFLINE_IMAGE: (["base", "mpi", "tests", "air-gap"], ["bash"]),
    SSHD_IMAGE: (["base", "mpi", "tests", "repository", "sshd"], ["bash"]),
    TORCH_IMAGE: (["base"], ["bash"]),
}
PATH = "/usr/local/mpi/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
FILES = Path(__file__).parent / "files/image"


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def write_tests(layer: Path) -> None:
    """The test programs and Open MPI's commands, where NVIDIA's image has them."""
    write(layer / "etc/openmpi/openmpi-mca-params.conf", (FILES / "openmpi-mca-params.conf").read_text())
    program = (FILES / "collective_perf.py").read_text()
    for collective in ("all_reduce", "all_gather", "alltoall"):
        write(layer / f"usr/local/bin/{collective}_perf_mpi", program, 0o755)
    commands = layer / "usr/local/mpi/bin"
    commands.mkdir(parents=True)
    for name in ("mpirun", "mpiexec", "orted", "orterun", "ompi_info"):
        (commands / name).symlink_to(f"/usr/bin/{name}")


def _repository(layer: Path, debs: Path) -> None:
    """An apt source inside the image, so that installing sshd works without a network."""
    write(layer / "etc/apt/sources.list", "deb [trusted=yes] file:/srv/apt ./\n")
    folder, index = layer / "srv/apt", []
    folder.mkdir(parents=True)
    for deb in sorted(debs.glob("*.deb")):
        name, data = deb.name.partition("_")[0] + ".deb", deb.read_bytes()
        (folder / name).write_bytes(data)
        location = f"Filename: ./{name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
        index.append(run("dpkg-deb", "--field", deb) + location)
    write(folder / "Packages", "\n".join(index))


def _pack(tree: Path, target: Path) -> str:
    """Write an overlay layer as an image layer, and return its digest."""
    with tarfile.open(target, "w", format=tarfile.GNU_FORMAT) as packing:
        for path in sorted(tree.rglob("*")):
            name, status = path.relative_to(tree), path.lstat()
            # The two formats mark deleted files and replaced directories differently.
            if stat.S_ISCHR(status.st_mode) and status.st_rdev == 0:
                packing.addfile(tarfile.TarInfo(str(name.with_name(f".wh.{name.name}"))))
                continue
            packing.add(path, str(name), recursive=False)
            if stat.S_ISDIR(status.st_mode) and "trusted.overlay.opaque" in os.listxattr(path):
                packing.addfile(tarfile.TarInfo(f"{name}/.wh..wh..opq"))
    with target.open("rb") as packed:
        return "sha256:" + hashlib.file_digest(packed, "sha256").hexdigest()


def _archive(out: Path, layers: list[Path]) -> None:
    """Write out/images.tar."""
    parts = out / "parts"
    parts.mkdir()
    digests = {layer.name: _pack(layer, parts / f"{layer.name}.tar") for layer in layers}

    architecture, manifest = run("dpkg", "--print-architecture").strip(), []
    for number, (image, (names, command)) in enumerate(IMAGES.items()):
        first = f"/{TORCH_PREFIX}/bin:" if image == TORCH_IMAGE else ""
        config = {
            "architecture": architecture,
            "os": "linux",
            "config": {"Cmd": command, "Env": [f"PATH={first}{PATH}"]},
            "rootfs": {"type": "layers", "diff_ids": [digests[name] for name in names]},
        }
        write(parts / f"{number}.json", json.dumps(config))
        manifest.append({"Config": f"{number}.json", "RepoTags": [image], "Layers": [f"{name}.tar" for name in names]})
    write(parts / "manifest.json", json.dumps(manifest))
    run("tar", "-C", parts, "-cf", out / "images.tar", *sorted(path.name for path in parts.iterdir()))
    shutil.rmtree(parts)


def _build(out: Path, trees: Path) -> None:
    made = out / "made"
    write_tests(made / "tests")
    _repository(made / "repository", trees / "debs/sshd")
    write(made / "air-gap/etc/apt/sources.list", "deb http://mirror.lab.invalid/debian stable main\n")
    _archive(out, [trees / "base", trees / "mpi", trees / "sshd", *made.iterdir()])
    shutil.rmtree(made)


def ensure(trees: Path) -> Path:
    """The directory that holds images.tar, built on first use."""
    return cached("images", [Path(__file__), FILES, trees.name], lambda out: _build(out, trees))
