"""The command line of nccl-tests."""

import getopt
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from lab.simulated.program import Exit, not_simulated

# NVIDIA's images have two builds side by side; AWS's and AMD's have one, with MPI.
BINARY = re.compile(
    r"(/usr/local/bin/)?(all_reduce|all_gather|alltoall)_perf(_mpi)?"
    r"|(/opt/nccl-tests|/root/rccl-tests)/build/(all_reduce|all_gather|alltoall)_perf"
)
# Letter, long name and default.
FLAGS = {
    "t": ("nthreads", "1"),
    "g": ("ngpus", "1"),
    "b": ("minbytes", "32M"),
    "e": ("maxbytes", "32M"),
    "i": ("stepbytes", "1M"),
    "f": ("stepfactor", "1"),
    "n": ("iters", "20"),
    "m": ("agg_iters", "1"),
    "w": ("warmup_iters", "1"),
    "N": ("run_cycles", "1"),
    "p": ("parallel_init", "0"),
    "c": ("check", "1"),
    "o": ("op", "sum"),
    "d": ("datatype", "float"),
    "r": ("root", "0"),
    "z": ("blocking", "0"),
    "y": ("stream_null", "0"),
    "T": ("timeout", "0"),
    "G": ("cudagraph", "0"),
    "C": ("report_cputime", "0"),
    "S": ("report_timestamps", "0"),
    "J": ("output_file", ""),
    "a": ("average", "1"),
    "R": ("local_register", "0"),
    "x": ("cta_policy", "-1"),
    "D": ("device_implementation", "0"),
    "V": ("device_cta_count", "16"),
    "M": ("memory", "0"),
    "u": ("unalign", "0"),
    "I": ("per_iter_timing", "0"),
    "K": ("per_iter_skip", "0"),
}
CHANGE_THE_OUTPUT = "pzCSJDMIK"
TYPE_BYTES = {"half": 2, "bfloat16": 2, "float": 4, "double": 8, "f8e4m3": 1, "f8e5m2": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 32, 64)
}
OPERATIONS = ("sum", "prod", "min", "max", "avg", "mulsum")


@dataclass(frozen=True)
class Options:
    path: str
    values: dict[str, str]  # by long name

    @property
    def program(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def collective(self) -> str:
        return self.program.partition("_perf")[0]

    @property
    def has_mpi(self) -> bool:
        return self.path.endswith("_mpi") or self.path.startswith(("/opt/", "/root/"))

    @property
    def gpus(self) -> int:
        """Of one process."""
        return self.number("nthreads") * self.number("ngpus")

    def number(self, name: str) -> int:
        """As strtol reads it: nonsense is 0."""
        digits = re.match(r"\s*[-+]?\d+", self.values[name])
        return int(digits[0]) if digits else 0

    def size(self, name: str) -> int:
        found = re.match(r"\s*(\d+\.?\d*)\s*([KMG]|$)", self.values[name].upper())
        if not found:
            raise Exit(255, f"invalid size specified for '{name.replace('stepbytes', 'stepBytes')}'")
        return int(float(found[1]) * {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}[found[2]])


def _usage(path: str, *complaint: str) -> Exit:
    """The real tool exits 0 here, even after a bad flag."""
    flags = [f"\t[-{letter},--{name} <value>] " for letter, (name, _) in FLAGS.items()]
    return Exit(0, *complaint, f"USAGE: {PurePosixPath(path).name} ", *flags, "\t[-h,--help]")


def _complaint(error: getopt.GetoptError) -> str:
    if "requires argument" in error.msg:
        return f"option requires an argument -- '{error.opt}'"
    return f"unrecognized option '--{error.opt}'" if "--" in error.msg else f"invalid option -- '{error.opt}'"


def parse(argv: list[str]) -> Options:
    path, values = argv[0], dict(FLAGS.values())
    try:
        short, long = "h" + "".join(f"{letter}:" for letter in FLAGS), ["help", *(f"{name}=" for name in values)]
        given, _ = getopt.gnu_getopt(argv[1:], short, long)
    except getopt.GetoptError as error:
        raise _usage(path, f"{path}: {_complaint(error)}", "invalid option '?'") from None
    for flag, value in given:
        if flag in ("-h", "--help"):
            raise _usage(path)
        values[flag[2:] or FLAGS[flag[1]][0]] = value
    options = Options(path, values)
    smallest, largest, _ = map(options.size, ("minbytes", "maxbytes", "stepbytes"))
    if smallest > largest:
        raise Exit(255, f"invalid sizes for 'minbytes' and 'maxbytes': {smallest} > {largest}")
    for letter in CHANGE_THE_OUTPUT:
        if values[FLAGS[letter][0]] != FLAGS[letter][1]:
            raise not_simulated(f"the option -{letter} of nccl-tests")
    if values["datatype"] not in TYPE_BYTES or values["op"] not in OPERATIONS:
        raise not_simulated(f"-d {values['datatype']} -o {values['op']}")
    if min(map(options.number, ("nthreads", "ngpus", "iters"))) < 1:
        raise not_simulated("a run without GPUs or iterations")
    return options
