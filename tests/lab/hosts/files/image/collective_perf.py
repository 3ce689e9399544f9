#!/usr/bin/python3
"""A CPU stand-in for nccl-tests: runs, times and checks the MPI collective that its file is named after."""

import argparse
import itertools
import math
import os
import re
import socket
import sys
import time
from array import array
from collections.abc import Iterator
from pathlib import Path

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.rank, WORLD.size
HOST = socket.gethostname().partition(".")[0]
# The real tool caps sizes at what the GPU holds. Here every rank of every host draws on one machine's memory.
LARGEST = 64 * 2**20
TYPES = {
    "int8": ("b", MPI.INT8_T),
    "uint8": ("B", MPI.UINT8_T),
    "int32": ("i", MPI.INT32_T),
    "uint32": ("I", MPI.UINT32_T),
    "int64": ("q", MPI.INT64_T),
    "uint64": ("Q", MPI.UINT64_T),
    "float": ("f", MPI.FLOAT),
    "double": ("d", MPI.DOUBLE),
}
OPERATIONS = {"sum": (MPI.SUM, sum), "prod": (MPI.PROD, math.prod), "max": (MPI.MAX, max), "min": (MPI.MIN, min)}


def say(line: str) -> None:
    if RANK == 0:
        print(line, flush=True)


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([KMG]?)B?", text.upper())
    if not match:
        raise ValueError(text)
    return int(float(match[1]) * {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}[match[2]])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-b", "--minbytes", type=size, default=32 * 2**20)
    parser.add_argument("-e", "--maxbytes", type=size, default=32 * 2**20)
    parser.add_argument("-i", "--stepbytes", type=size, default=2**20)
    parser.add_argument("-f", "--stepfactor", type=int, default=1)
    parser.add_argument("-n", "--iters", type=int, default=20)
    parser.add_argument("-w", "--warmup_iters", type=int, default=1)
    parser.add_argument("-N", "--run_cycles", type=int, default=1, help="0 never ends")
    parser.add_argument("-g", "--ngpus", type=int, default=1)
    parser.add_argument("-t", "--nthreads", type=int, default=1)
    parser.add_argument("-c", "--check", type=int, default=1)
    parser.add_argument("-d", "--datatype", choices=[*TYPES, "all"], default="float")
    parser.add_argument("-o", "--op", choices=[*OPERATIONS, "all"], default="sum")
    options = parser.parse_args()
    if options.ngpus != 1 or options.nthreads != 1:
        sys.exit("this CPU stand-in drives one device from each process: use -g 1 -t 1 and start one rank per GPU")
    if options.minbytes > options.maxbytes:
        sys.exit(f"invalid sizes for 'minbytes' and 'maxbytes': {options.minbytes} > {options.maxbytes}")
    if min(options.minbytes, options.stepbytes, options.iters) < 1:
        sys.exit("-b, -i and -n must be at least 1")
    if min(options.warmup_iters, options.run_cycles, options.check) < 0:
        sys.exit("-w, -N and -c cannot be negative")
    return options


class Collective:
    """One size of one collective: what this rank sends, and what it must then hold."""

    reduces = False
    checked_in_place = True
    bus_factor = (RANKS - 1) / RANKS

    def __init__(self, nbytes: int, datatype: str, operation: str) -> None:
        self.code, self.datatype = TYPES[datatype]
        self.operation = operation
        width = array(self.code).itemsize
        # A rank's share is a whole number of 16-byte blocks.
        self.count = nbytes // width if self.reduces else nbytes // RANKS // 16 * 16 // width
        self.sent, self.expected = self.values()
        self.nbytes = len(self.expected) * width
        self.received = self.blank()

    def values(self) -> tuple[array, array]:
        raise NotImplementedError

    def call(self, sent: object, received: object) -> None:
        raise NotImplementedError

    def repeat(self, pattern: list[int]) -> array:
        return (array(self.code, pattern) * (self.count // len(pattern) + 1))[: self.count]

    def shares(self, labels: list[int]) -> array:
        """A run of `count` values for each label, which differ by label and by position and are never 0."""
        joined = array(self.code)
        for label in labels:
            joined += self.repeat([1 + (label + index) % 127 for index in range(127)])
        return joined

    def blank(self) -> array:
        return array(self.code, [0]) * len(self.expected)

    def reset(self, in_place: bool) -> None:
        self.received = self.sent[:] if in_place else self.blank()

    def run(self, in_place: bool) -> None:
        self.call(MPI.IN_PLACE if in_place else [self.sent, self.datatype], [self.received, self.datatype])

    def wrong(self) -> int:
        if self.received.tobytes() == self.expected.tobytes():
            return 0
        return sum(got != wanted for got, wanted in zip(self.received, self.expected, strict=True))


class AllReduce(Collective):
    reduces = True
    bus_factor = 2 * (RANKS - 1) / RANKS

    def values(self) -> tuple[array, array]:
        # The ranks take turns to stand out, so that each decides some results and none of them overflows.
        usual = 9 if self.operation == "min" else 1
        columns = [
            [2 + index % 7 if index % RANKS == rank else usual for rank in range(RANKS)] for index in range(7 * RANKS)
        ]
        combine = OPERATIONS[self.operation][1]
        return self.repeat([column[RANK] for column in columns]), self.repeat([combine(column) for column in columns])

    def call(self, sent: object, received: object) -> None:
        # A blocking call would spin while it waits for a slow link.
        request = WORLD.Iallreduce(sent, received, OPERATIONS[self.operation][0])
        while not request.Test():
            time.sleep(0.0005)


class AllGather(Collective):
    def values(self) -> tuple[array, array]:
        return self.shares([RANK]), self.shares(list(range(RANKS)))

    def reset(self, in_place: bool) -> None:
        self.received = self.blank()
        if in_place:
            self.received[RANK * self.count : (RANK + 1) * self.count] = self.sent

    def call(self, sent: object, received: object) -> None:
        WORLD.Allgather(sent, received)


class AllToAll(Collective):
    checked_in_place = False  # as in the real tool

    def values(self) -> tuple[array, array]:
        peers = range(RANKS)
        return self.shares([RANK * RANKS + to for to in peers]), self.shares([by * RANKS + RANK for by in peers])

    def call(self, sent: object, received: object) -> None:
        WORLD.Alltoall(sent, received)


COLLECTIVES = {"all_reduce_perf_mpi": AllReduce, "all_gather_perf_mpi": AllGather, "alltoall_perf_mpi": AllToAll}


def figure(value: float, width: int) -> str:
    """Two decimals, or as much as the column has room for."""
    fitting = (text for decimals in (2, 1, 0) if len(text := f"{value:{width}.{decimals}f}") <= width)
    return next(fitting, f"{value:{width}.{width - 6}e}")


def measure(collective: Collective, in_place: bool, options: argparse.Namespace) -> tuple[str, float, int]:
    """Half a row of the table, its bus bandwidth, and the wrong values of all ranks."""
    collective.reset(in_place)
    WORLD.Barrier()
    started = MPI.Wtime()
    for _ in range(options.iters):
        collective.run(in_place)
    seconds = WORLD.allreduce(MPI.Wtime() - started) / RANKS / options.iters

    checks = options.check if collective.checked_in_place or not in_place else 0
    wrong = 0
    for _ in range(checks):
        collective.reset(in_place)
        collective.run(in_place)
        wrong = max(wrong, WORLD.allreduce(collective.wrong()))
    algorithm = collective.nbytes / seconds / 1e9
    bus = algorithm * collective.bus_factor
    verdict = f"{wrong:6g}" if checks else "  N/A"
    return f"  {figure(seconds * 1e6, 7)}  {figure(algorithm, 6)}  {figure(bus, 6)}  {verdict}", bus, wrong


def sizes(options: argparse.Namespace, factor: int) -> Iterator[int]:
    nbytes = options.minbytes
    while nbytes <= options.maxbytes:
        yield nbytes
        nbytes = nbytes * factor if factor > 1 else nbytes + options.stepbytes


def sweep(
    kind: type[Collective], datatype: str, operation: str, options: argparse.Namespace
) -> Iterator[tuple[float, int]]:
    """Print the rows of one type and operation, yielding each half's bus bandwidth and wrong values."""
    for nbytes in sizes(options, 2) if options.warmup_iters else ():
        collective = kind(nbytes, datatype, operation)
        for _ in range(options.warmup_iters):
            collective.run(in_place=False)
    for cycle in range(options.run_cycles) if options.run_cycles else itertools.count():
        time.sleep(1 if cycle else 0)  # A real test keeps GPUs busy, and not the cores that all the hosts share.
        for nbytes in sizes(options, options.stepfactor):
            collective = kind(nbytes, datatype, operation)
            row = f"{collective.nbytes:12}  {collective.count:12}  {datatype:>8}  {operation:>6}  {-1:6}"
            for in_place in (False, True):
                half, bus, wrong = measure(collective, in_place, options)
                row += half
                yield bus, wrong
            say(row)


def introduce(name: str, options: argparse.Namespace) -> None:
    step = f"{options.stepfactor}(factor)" if options.stepfactor > 1 else f"{options.stepbytes}(bytes)"
    say("# nccl-tests version 2.19.6 nccl-headers=0 nccl-library=0")  # that version's format, and no NCCL
    say(f"# Collective test starting: {name}")
    say(
        f"# nThread 1 nGpus 1 minBytes {options.minbytes} maxBytes {options.maxbytes} step: {step}"
        f" warmup iters: {options.warmup_iters} iters: {options.iters} agg iters: 1"
        f" validation: {options.check} graph: 0 unalign: 0"
    )
    say("#\n# Using devices")
    places = WORLD.allgather((HOST, os.getpid()))
    devices = [[host for host, _ in places[:rank]].count(places[rank][0]) for rank in range(RANKS)]
    for rank, ((host, pid), device) in enumerate(zip(places, devices, strict=True)):
        where = f"Pid {pid:6} on {host:>10} device {device:2} [0000:{device:02x}:00]"
        say(f"#  Rank {rank:2} Group  0 {where} CPU stand-in")
    if options.maxbytes > LARGEST:
        options.minbytes, options.maxbytes = min(options.minbytes, LARGEST), LARGEST
        say(f"#\n# Reducing maxBytes to {LARGEST} due to memory limitation")
    # Each rank answers for its own environment, but rank 0 prints, so that lines never mix.
    for rank, level in enumerate(WORLD.allgather(os.environ.get("NCCL_DEBUG", "").upper())):
        if level in ("INFO", "TRACE"):
            host, pid = places[rank]
            say(f"{host}:{pid}:{pid} [{devices[rank]}] NCCL INFO Using network Socket")

    say(f"#\n#{'':62}out-of-place{'':23}in-place{'':10}")
    for first, half in (
        (("size", "count", "type", "redop", "root"), ("time", "algbw", "busbw", "#wrong")),
        (("(B)", "(elements)", "", "", ""), ("(us)", "(GB/s)", "(GB/s)", "")),
    ):
        say("# {:>10}  {:>12}  {:>8}  {:>6}  {:>6}".format(*first) + "  {:>7}  {:>6}  {:>6}  {:>6}".format(*half) * 2)


def main() -> int:
    name = Path(sys.argv[0]).name
    kind, options = COLLECTIVES[name], parse_arguments()
    introduce(name, options)
    datatypes = list(TYPES) if options.datatype == "all" else [options.datatype]
    operations = list(OPERATIONS) if options.op == "all" else [options.op]
    total, halves, failed = 0.0, 0, 0
    for datatype, operation in itertools.product(datatypes, operations if kind.reduces else ["none"]):
        for bus, wrong in sweep(kind, datatype, operation, options):
            total, halves = total + bus, halves + 1
            failed += RANKS if wrong else 0  # the real footer counts failed checks once for each process
    say(f"# Out of bounds values : {failed} {'FAILED' if failed else 'OK'}")
    say(f"# Avg bus bandwidth    : {total / halves:g} ")
    say(f"#\n# Collective test concluded: {name}\n")
    WORLD.Barrier()  # mpirun ends every rank as soon as one fails
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
