"""The `lab` command."""

import argparse
import contextlib
import fcntl
import importlib
import math
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from lab import LabError, control_plane, processes, trainer
from lab.simulated import faults, hardware, measured, setup

TIERS = ("simulated", "hosts")
FILES = (*control_plane.FILES, setup.FOLDER, "tier")
SIMULATED_ONLY = (
    "gpu",
    "platform",
    "rack_size",
    "network",
    "job_seconds",
    "seed",
    "fault",
    "fabric",
    "unlabelled",
    "ethernet_gbps",
    "other_gpu",
    "other_nodes",
)
FAULT = "TARGET:KIND[=VALUE]"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LabError(message)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be 0 or more")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="lab", description="Test clusters with a real Kubernetes control plane, or real Slurm.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: Callable[[argparse.Namespace], None], text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=text)
        sub.add_argument("directory", metavar="DIR", type=lambda path: Path(path).resolve())
        sub.set_defaults(run=run)
        return sub

    kinds = f"TARGET is a node, a rack or all; KIND is one of {', '.join(faults.KINDS)}"
    up = command("up", _up, "start a cluster and leave DIR/kubeconfig, or with --slurm DIR/inventory.yml")
    up.add_argument("--nodes", type=count, metavar="N", help="required, unless --fabric gives them")
    up.add_argument(
        "--fabric", type=Path, metavar="FILE", help="replay the pairs of a CSV with the columns a, b, busbw"
    )
    up.add_argument("--tier", choices=TIERS, default="simulated")
    up.add_argument("--slurm", action="store_true", help="hosts with Slurm and MPI in place of Kubernetes")
    up.add_argument("--gpus-per-node", type=count, metavar="G", help="default: what such machines have; 1 on hosts")
    up.add_argument("--gpu", choices=hardware.GPUS, help="default: h100")
    up.add_argument("--other-gpu", choices=hardware.GPUS, help="the model in the last nodes of a mixed fleet")
    up.add_argument("--other-nodes", type=count, metavar="N", help="how many have it; default: 1")
    up.add_argument("--platform", choices=hardware.PLATFORMS, help="default: onprem")
    up.add_argument("--rack-size", type=count, metavar="K", help="default: no racks, but 18 for gb200 and gb300")
    up.add_argument("--ethernet-gbps", type=count, metavar="N", help="default: a virtual NIC that tells no speed")
    up.add_argument("--unlabelled", action="store_true", default=None, help="no label shows the racks")
    up.add_argument("--network", choices=hardware.NETWORKS, help="default: rdma")
    up.add_argument("--job-seconds", type=seconds, metavar="S", help="how long a benchmark lasts; default: 0")
    up.add_argument("--seed", type=int, metavar="S", help="of noise and chance faults; default: 0")
    up.add_argument("--fault", action="append", metavar=FAULT, help=kinds)
    version: dict[str, Any] = {"nargs": "?", "choices": trainer.VERSIONS, "metavar": "VERSION"}
    versions = f"{' or '.join(trainer.VERSIONS)}; default: {trainer.DEFAULT}"
    up.add_argument("--trainer", const=trainer.DEFAULT, help=f"add Kubeflow Trainer {versions}", **version)
    add = command("trainer", _trainer, "add Kubeflow Trainer to a running cluster")
    add.add_argument("version", default=trainer.DEFAULT, help=versions, **version)
    command("down", _down, "stop a cluster and remove its files")
    fault = command("fault", _fault, "replace the planted faults; none repairs everything")
    fault.add_argument("faults", nargs="*", metavar=FAULT, help=kinds)
    fault.add_argument("--job-seconds", type=seconds, metavar="S", help="default: as given to `up`")
    run = command("exec", _exec, "run the command after -- in the host tier's network, or on one host")
    run.add_argument("--host", metavar="NAME")
    run.add_argument("--user", metavar="NAME", help="with --host; default: root")
    throttle = command("throttle", _throttle, "limit a host's link in both directions")
    throttle.add_argument("host", metavar="HOST")
    throttle.add_argument("rate", nargs="?", metavar="RATE", help="such as 100mbit; none lifts the limit")
    return parser


def _hosts() -> ModuleType:
    return importlib.import_module("lab.hosts")


def _tier(directory: Path) -> str | None:
    path = directory / "tier"
    tier = path.read_text(errors="replace").strip() if path.is_file() else None
    return tier if tier in TIERS else None


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _remove(directory: Path) -> None:
    tier = _tier(directory)
    if tier is None:
        return
    if tier == "hosts":
        _hosts().down(directory)
    _clear(directory)


def _clear(directory: Path) -> None:
    processes.stop_all(directory)
    for path in (directory / name for name in FILES):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _starter(args: argparse.Namespace) -> Callable[[], None]:
    """Check the arguments before anything is touched."""
    given = {name: value for name in SIMULATED_ONLY if (value := getattr(args, name)) is not None}
    if args.tier == "hosts" and given:
        raise LabError(f"--{next(iter(given)).replace('_', '-')} is only for the simulated tier")
    if not args.nodes and not args.fabric:
        raise LabError("the following arguments are required: --nodes")
    if args.slurm and (args.tier != "hosts" or args.trainer):
        raise LabError("--slurm needs --tier hosts, and has no Kubernetes for --trainer")
    if args.tier == "hosts":
        return partial(_hosts().up, args.directory, args.nodes, args.gpus_per_node or 1, slurm=args.slurm)
    planted = given.pop("fault", [])
    model = hardware.GPUS[args.gpu or hardware.Cluster.gpu]
    if model.rack_nvlink:
        given.setdefault("rack_size", hardware.NVLINK_RACK)
    nodes = args.nodes
    if args.fabric:
        given["fabric"] = measured.read(args.fabric)
        nodes = len(given["fabric"])
        if args.nodes not in (None, nodes) or "rack_size" in given:
            raise LabError(
                f"--fabric gives {nodes} nodes and no racks, so leave out --nodes, --rack-size and NVL72 GPUs"
            )
    cluster = hardware.Cluster(nodes=nodes, gpus_per_node=args.gpus_per_node or model.per_node, **given)
    return partial(setup.up, args.directory, cluster, [faults.parse(text, cluster) for text in planted])


def _up(args: argparse.Namespace) -> None:
    directory, start = args.directory, _starter(args)
    directory.mkdir(parents=True, exist_ok=True)
    with _locked(directory):
        if processes.running(directory):
            raise LabError(f"a lab is already running in {directory}")
        _remove(directory)  # what a reboot left behind
        if taken := [name for name in FILES if os.path.lexists(directory / name)]:
            raise LabError(f"{directory / taken[0]} is in the way, and no lab made it")
        started = False
        try:
            (directory / "tier").write_text(f"{args.tier}\n")
            start()
            started = True
            if args.trainer:
                trainer.install(directory, args.trainer)
        except BaseException:
            for number in STOP_SIGNALS:  # a second Ctrl-C must not cut the clean-up short
                signal.signal(number, signal.SIG_IGN)
            (_remove if started else _clear)(directory)  # a host tier that failed to start has undone its own part
            raise
    variable, file = ("ANSIBLE_INVENTORY", "inventory.yml") if args.slurm else ("KUBECONFIG", "kubeconfig")
    print(f"export {variable}={directory / file}")


def _down(args: argparse.Namespace) -> None:
    if args.directory.is_dir():
        with _locked(args.directory):
            _remove(args.directory)


def _fault(args: argparse.Namespace) -> None:
    if _tier(args.directory) != "simulated":
        raise LabError(f"no simulated lab is running in {args.directory}")
    with _locked(args.directory):
        setup.replant(args.directory, args.faults, args.job_seconds)


def _trainer(args: argparse.Namespace) -> None:
    if _tier(args.directory) is None:
        raise LabError(f"no lab is running in {args.directory}")
    with _locked(args.directory):
        trainer.install(args.directory, args.version)


def _throttle(args: argparse.Namespace) -> None:
    if _tier(args.directory) != "hosts":
        raise LabError(f"no lab of hosts is running in {args.directory}")
    _hosts().throttle(args.directory, args.host, args.rate)


def _exec(args: argparse.Namespace) -> None:
    if _tier(args.directory) != "hosts":
        raise LabError(f"no lab of hosts is running in {args.directory}")
    if not args.rest:
        raise LabError("give the command after --")
    if args.user and not args.host:
        raise LabError("--user needs --host")
    argv = _hosts().command(args.directory, args.host, args.rest, args.user or "root")
    os.execvp(argv[0], argv)


def _parse(argv: list[str]) -> argparse.Namespace:
    split = argv.index("--") if argv[:1] == ["exec"] and "--" in argv else len(argv)
    args, extra = _parser().parse_known_args(argv[:split])
    args.rest = argv[split + 1 :]
    if args.command == "fault":  # argparse drops positionals that follow an option
        args.faults += extra
    elif extra:
        raise LabError(f"unrecognized arguments: {' '.join(extra)}")
    return args


def main(argv: list[str]) -> int:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        args = _parse(argv)
        args.run(args)
    except (LabError, OSError) as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("lab: interrupted", file=sys.stderr)
        return 130
    return 0
