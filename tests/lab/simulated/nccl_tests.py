"""An imitation of nccl-tests 2.19: its output, its exit codes, and what faults do to it."""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lab.simulated import nccl_messages as messages
from lab.simulated import nccl_options
from lab.simulated.fabric import Fabric, bus_factor
from lab.simulated.faults import Fault, Planted
from lab.simulated.nccl_messages import Failure
from lab.simulated.nccl_options import TYPE_BYTES, Options
from lab.simulated.program import Exit, Host, Run, not_simulated

GIB = 2**30
MOST_ROWS = 100_000
NOISE = 0.004
BUSES = (0x1B, 0x43, 0x52, 0x61, 0x9D, 0xC3, 0xD1, 0xDF)
WIDTHS = (10, 12, 8, 6, 6, 7, 6, 6, 6, 7, 6, 6, 6)


def _fit(value: float, width: int) -> str:
    """A value too wide for its column loses decimals, then turns to exponent form."""
    for decimals in (2, 1, 0):
        if len(text := f"{value:{width}.{decimals}f}") <= width:
            return text
    return f"{value:{width}.{1 if width >= 7 else 0}e}"


def _titles(*cells: str) -> str:
    return "# " + "  ".join(cell.rjust(width) for cell, width in zip(cells, WIDTHS, strict=True)) + " \n"


COLUMNS = [
    "#\n",
    f"#{'':62}out-of-place{'':23}in-place{'':10}\n",
    _titles("size", "count", "type", "redop", "root", *("time", "algbw", "busbw", "#wrong") * 2),
    _titles("(B)", "(elements)", "", "", "", *("(us)", "(GB/s)", "(GB/s)", "") * 2),
]


class Benchmark:
    """One communicator's sweep, with `processes` on each host."""

    def __init__(self, planted: Planted, options: Options, hosts: list[Host], processes: int, dice: random.Random):
        self.planted, self.options, self.hosts, self.dice = planted, options, hosts, dice
        self.fabric = Fabric(planted, hosts, processes * options.gpus, options.collective)
        self.nodes = {host.node for host in hosts}
        self.corrupt = bool(planted.met_by(self.nodes, "corrupt"))
        self.bandwidths: list[float] = []
        self.wrong = 0
        self.rccl = bool(planted.cluster.model.amd_device)

    def _banner(self) -> list[str]:
        number, size = self.options.number, self.options.size
        step = f"{number('stepfactor')}(factor)" if number("stepfactor") > 1 else f"{size('stepbytes')}(bytes)"
        nvidia = "# nccl-tests version 2.19.6 nccl-headers=22803 nccl-library=22803"
        return [
            *([] if self.rccl else [nvidia]),
            f"# Collective test starting: {self.options.program}",
            f"# nThread {number('nthreads')} nGpus {number('ngpus')} minBytes {size('minbytes')} "
            f"maxBytes {size('maxbytes')} step: {step} warmup iters: {number('warmup_iters')} "
            f"iters: {number('iters')} agg iters: {number('agg_iters')} validation: {number('check')} "
            f"graph: {number('cudagraph')} unalign: {number('unalign')}",
            "#",
            *(["rccl-tests: Version develop:5272cd1"] if self.rccl else []),
            "# Using devices",
        ]

    def _devices(self) -> Iterator[str]:
        per_host, per_process = self.fabric.per_host, self.options.gpus
        for index, host in enumerate(self.hosts):
            if host.gpus == 0:
                lines = [f"{host.name}: Test CUDA failure util.cu:672 'no CUDA-capable device is detected'"]
            elif host.gpus < per_host:
                wanted = (host.gpus // per_process + 1) * per_process
                lines = [
                    f"Invalid number of GPUs: {wanted} requested but only {host.gpus} were found.",
                    "Please check the number of processes and GPUs per process.",
                ]
            else:
                for device in range(per_host):
                    yield (
                        f"#  Rank {index * per_host + device:2} Group  0 "
                        f"Pid {messages.FIRST_PID + device // per_process:6} on {host.name:>10} device {device:2} "
                        f"[{device // 8:04x}:{BUSES[device % 8]:02x}:00] {self.planted.cluster.model.name}"
                    )
                continue
            lines.append(messages.unwinding(host)[0].rstrip("\n"))
            rank = (index * per_host + host.gpus) // per_process
            raise Exit(5 if host.gpus else 2, *self._banner(), *lines, rank=rank)

    def _memory_cap(self) -> int:
        total = (self.planted.cluster.model.memory_mib - 520) * 2**20  # CUDA sees less than nvidia-smi
        reserved = min(-(-total // (16 * GIB)), 4) * GIB
        return (total - reserved - GIB) // (3 if self.options.number("check") else 2)

    def _sizes(self) -> Iterator[int]:
        largest = min(self.options.size("maxbytes"), self._memory_cap())
        size, factor = min(self.options.size("minbytes"), largest), self.options.number("stepfactor")
        step = self.options.size("stepbytes")
        while size <= largest:
            yield size
            size = size * factor if factor > 1 else size + step

    def _half(self, size: int, checked: bool) -> str:
        time = self.fabric.microseconds(size) * self.dice.uniform(1 - NOISE, 1 + NOISE)
        algbw = size / time / 1e3
        busbw = algbw * bus_factor(self.options.collective, self.fabric.ranks)
        self.bandwidths.append(busbw)
        wrong = self.dice.randint(1, 1 + size // 2**20) if self.corrupt and checked and size else 0
        self.wrong += bool(wrong)
        return f"  {_fit(time, 7)}  {_fit(algbw, 6)}  {_fit(busbw, 6)}  " + (f"{wrong:6g}" if checked else "   N/A")

    def _row(self, asked: int) -> str:
        collective, kind = self.options.collective, self.options.values["datatype"]
        width, operation = TYPE_BYTES[kind], self.options.values["op"]
        count = asked // width
        size = count * width
        if collective != "all_reduce":  # each rank's share is a multiple of 16 bytes
            count = count // self.fabric.ranks & -(16 // width)
            size, operation = count * width * self.fabric.ranks, "none"
        checked = self.options.number("check") > 0
        halves = self._half(size, checked) + self._half(size, checked and collective != "alltoall")
        return f"{size:12}  {count:12}  {kind:>8}  {operation:>6}  {-1:6}{halves}\n"

    def _rows(self) -> list[str]:
        cycles = max(1, self.options.number("run_cycles"))
        sizes = list(itertools.islice(self._sizes(), MOST_ROWS + 1))
        if len(sizes) * cycles > MOST_ROWS:
            raise not_simulated(f"a sweep of more than {MOST_ROWS} rows")
        return [self._row(size) for _ in range(cycles) for size in sizes]

    def _footer(self) -> tuple[list[str], int]:
        average, verdict = sum(self.bandwidths) / len(self.bandwidths), ""
        if least := re.match(r"\d+\.?\d*", self.hosts[0].env.get("NCCL_TESTS_MIN_BW", "")):
            verdict = "FAILED" if average < 0.9 * float(least[0]) else "OK"
        asterisks = "# Errors with asterisks indicate errors that have exceeded the maximum threshold.\n"
        lines = [
            *([asterisks] if self.rccl else []),
            f"# Out of bounds values : {self.wrong} {'FAILED' if self.wrong else 'OK'}\n",
            f"# Avg bus bandwidth    : {average:g} {verdict}\n",
            "#\n",
            f"# Collective test concluded: {self.options.program}\n",
            "#\n",
            "\n",
        ]
        return lines, 7 if self.wrong or verdict == "FAILED" else 0

    def _symptoms(self, fault: Fault) -> list[Failure]:
        racks = self.planted.cluster.racks
        if behind := [host for host in self.hosts if racks[host.node] == fault.target]:
            outside = [host for host in self.hosts if racks[host.node] != fault.target]
            return [messages.lost_peer(self.dice.choice(outside), self.dice.choice(behind), self.fabric.rdma)]
        if fault.kind != "transient":
            return [messages.gpu_error(host) for host in self.hosts if fault.target in (host.node, "all")]
        if len(self.hosts) == 1:
            return [messages.gpu_error(self.hosts[0])]
        reporter, peer = self.dice.sample(self.hosts, 2)
        return [messages.lost_peer(reporter, peer, self.fabric.rdma)]

    def _failed(self, run: Run, failures: list[Failure]) -> Run:
        rank = self.hosts.index(failures[0].host) * self.fabric.per_host // self.options.gpus
        tail = [line for failure in failures for line in failure.lines]
        return replace(run, tail=tail, code=failures[0].code, failed_rank=rank)

    def run(self) -> Run:
        head = [f"{line}\n" for line in (*self._banner(), *self._devices())]
        if self.options.size("maxbytes") > self._memory_cap():
            head += ["#\n", f"# Reducing maxBytes to {self._memory_cap()} due to memory limitation\n"]
        head += messages.startup(self.fabric)
        if failures := list(messages.setup_failures(self.fabric)):
            return self._failed(Run(head), failures)
        head += COLUMNS
        rows, seconds = self._rows(), self.planted.cluster.job_seconds
        cut = Run(head, rows[: self.dice.randrange(len(rows))], seconds=seconds, code=None)
        for fault in self.planted.met_by(self.nodes, "crash", "flaky", "transient"):
            if fault.kind == "crash" or self.dice.random() < fault.number:
                return self._failed(cut, self._symptoms(fault))
        if self.planted.met_by(self.nodes, "hang"):
            if (limit := self.options.number("timeout")) > 0:
                return self._failed(replace(cut, rows=[], seconds=limit), [messages.timed_out(self.hosts[0], limit)])
            return cut
        if self.options.number("run_cycles") < 1:
            return Run(head, rows, seconds=max(seconds, 1), code=None, repeats=True)
        footer, code = self._footer()
        return Run(head, rows, footer, seconds, code)


def replay(fault: Fault, seconds: float) -> Run:
    try:
        with Path(fault.value).open(encoding="utf-8", errors="surrogateescape", newline="\n") as recording:
            return Run(rows=list(recording), seconds=seconds, verbatim=True)
    except OSError as error:
        raise Exit(1, f"lab: cannot replay: {error}") from None


def _lone_runs(planted: Planted, options: Options, hosts: list[Host], processes: int, dice: random.Random) -> Run:
    """Built without MPI, each process believes that it is alone, and their output interleaves."""
    runs = [Benchmark(planted, options, [host], 1, dice).run() for host in hosts for _ in range(processes)]

    def mixed(part: str) -> list[str]:
        together = itertools.zip_longest(*(getattr(run, part) for run in runs))
        return [line for lines in together for line in lines if line]

    rank = next((rank for rank, run in enumerate(runs) if run.code != 0), 0)
    return replace(runs[rank], head=mixed("head"), rows=mixed("rows"), tail=mixed("tail"), failed_rank=rank)


def run(planted: Planted, argv: list[str], hosts: list[Host], processes: int, dice: random.Random) -> Run:
    """Start `processes` copies of the nccl-tests command `argv` on each host."""
    try:
        if recordings := planted.met_by({host.node for host in hosts}, "replay"):
            return replay(recordings[0], planted.cluster.job_seconds)
        options = nccl_options.parse(argv)
        for name in ("NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK"):
            if any(name in host.env for host in hosts):
                raise not_simulated(name)
        # A pod's log holds both streams, so messages that go to either one still appear in it.
        if any(host.env.get("NCCL_DEBUG_FILE", "/dev/stdout") not in ("/dev/stdout", "/dev/stderr") for host in hosts):
            raise not_simulated("NCCL_DEBUG_FILE naming a file")
        if options.has_mpi:
            return Benchmark(planted, options, hosts, processes, dice).run()
        return _lone_runs(planted, options, hosts, processes, dice)
    except Exit as stop:
        return stop.run
