"""Reads nccl-tests output line by line, in memory that does not grow with the log."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..text import without_colour
from .nccl_rows import Columns, Row, RowJoiner, finite

_MPI_TAG = re.compile(r"\[[^\s\[\]]*\d,\d+\]<std(?:out|err)>:")
_SOURCE_TAG = re.compile(r"(?<!N/)[A-Za-z_]\w{0,60}\(\), [\w./]+:\d+,")  # debug builds put one before each piece
_MESSAGE_ORIGIN = re.compile(r":\d+:\d+ \[-?\d+\] ")
_MESSAGE_TIME = re.compile(r"\[\d{4}-\d\d-\d\d[^\]]*\] ?$")
_FAILURE = re.compile(r"(?:: | pid \d+: )Test (?:(?:NCCL |CUDA |HIP )?failure|timeout)")
_SETTINGS = re.compile(r"nThread \d+ nGpus \d+ minBytes (\d+) maxBytes (\d+) step: (\d+)\((factor|bytes)\)")
_RANK = re.compile(r"#\s+Rank\s+(\d+)\s+(?:Group\s+\d+\s+)?Pid\s+\d+\s+on\s+(\S+)\s+device")
_COLLECTIVE = re.compile(r"Collective test starting: (\S+)")
_OUT_OF_BOUNDS = re.compile(r"Out of bounds values\s*:\s*(\d+)\s+(OK|FAILED)")
_AVERAGE = re.compile(r"Avg bus bandwidth\s*:\s*(-?(?:\d+(?:\.\d*)?(?:e[-+]\d+)?|inf|nan))\s*(FAILED)?")
_REDUCED = re.compile(r"Reducing maxBytes to (\d+)")
_VALIDATION_OFF = re.compile(r"validation: 0\b")
_NETWORK_HINT = re.compile(r"via NET/([^/]+)/|NET/(IB|Socket)\w* ?: ?(?:Using|Got completion)")
_LINK_LAYER = re.compile(r"\]\S+:\d+/(IB|RoCE)\b")
_PEER = re.compile(r"Got (?:completion|CQE).*? from peer ([\w.:-]+)\S*<\d+>(?! with status=(?:0|IBV_WC_SUCCESS)\b)")
_NIC = re.compile(r"Got (?:completion|CQE).* hca (\w+)|(\w+):\d+ (?:Got (?:non-fatal )?)?async (?:fatal )?event")
_WHOLE_INFO = re.compile(rf"(?:{_MPI_TAG.pattern} ?)?(?:\[[-\d :.]+\] ?)?[\w.-]+:\d+:\d+ \[-?\d+\] NCCL INFO ")
_DIGITS = re.compile(r"\d+")
_MOST_REMEMBERED = 20
_LONGEST_LINE = 4096


@dataclass
class SizeTotal:
    rows: int = 0
    algbw: float = 0.0
    busbw: float = 0.0
    busbw_in_place: float = 0.0

    def mean(self, size: int) -> Bandwidth:
        # Rounded, or the mean of ten rows of 0.55 would miss "value >= 0.55".
        algbw, busbw, in_place = (round(sum_ / self.rows, 6) for sum_ in (self.algbw, self.busbw, self.busbw_in_place))
        return Bandwidth(size, algbw, busbw, in_place, self.rows)


@dataclass(frozen=True)
class Sweep:
    min_bytes: int
    max_bytes: int
    step: int
    multiplies: bool


@dataclass(frozen=True)
class Bandwidth:
    """Means over the rows of one message size, in GB/s."""

    size_bytes: int
    algbw: float
    busbw: float
    busbw_in_place: float
    samples: int


@dataclass
class NcclScan:
    """What a log has shown so far. Plain data, so that the journal can hold it in mid-log."""

    recognised: bool = False
    collective: str | None = None
    sweep: Sweep | None = None
    memory_cap: int | None = None
    validated: bool = True
    ranks: set[int] = field(default_factory=set)
    hosts: dict[str, int] = field(default_factory=dict)  # host -> its lines in the device list
    sizes: dict[int, SizeTotal] = field(default_factory=dict)
    rows: int = 0
    wrong: int = 0
    out_of_bounds: int | None = None
    failed_footer: bool = False
    average_busbw: float | None = None
    announced: int = 0
    headers: int = 0
    tables: int = 0
    checks: int = 0
    footers: int = 0
    networks: list[str] = field(default_factory=list)
    hinted_networks: list[str] = field(default_factory=list)
    link_layers: list[str] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)
    nics: list[str] = field(default_factory=list)  # that reported an error
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    joiner: RowJoiner = field(default_factory=RowJoiner)

    @property
    def runs(self) -> int:
        return max(self.announced, self.headers, self.tables)

    @property
    def complete(self) -> bool:
        return 0 < self.runs <= min(self.checks, self.footers)

    @property
    def transports(self) -> list[str]:
        return sorted(self.networks or self.hinted_networks)

    def bandwidths(self) -> list[Bandwidth]:
        """By rising message size."""
        return [total.mean(size) for size, total in sorted(self.sizes.items())]

    def feed(self, line: str) -> Row | None:
        """Takes the next line, and returns the row that it completes, if any."""
        line = without_colour(line[:_LONGEST_LINE])
        if "]<std" in line:
            line = _MPI_TAG.sub(" ", line)
        if "(), " in line:
            line = _SOURCE_TAG.sub(" ", line)
        before = self._message(line)
        if before is None and "#" in line:
            self._comment(line)
        if before == "":
            return None
        row = self.joiner.feed(line if before is None else before, cut=before is not None)
        if row:
            self.add(row)
        return row

    def add(self, row: Row) -> None:
        self.recognised = True
        if self.footers >= self.runs:  # no header announced this row's run
            self.tables = self.footers + 1
        total = self.sizes.setdefault(row.size_bytes, SizeTotal())
        self.rows += 1
        total.rows += 1
        total.algbw += row.out_of_place.algbw
        total.busbw += row.out_of_place.busbw
        total.busbw_in_place += row.in_place.busbw
        self.wrong += (row.out_of_place.wrong or 0) + (row.in_place.wrong or 0)
        self.validated &= row.out_of_place.wrong is not None

    def _message(self, line: str) -> str | None:
        """Reads a message of NCCL or a failure of the test, and returns what stood before it on the line."""
        if (start := line.find("NCCL INFO ")) >= 0:
            if "NET/" in line or "Using network" in line:
                self._network(line[start + len("NCCL INFO ") :])
            origin = _MESSAGE_ORIGIN.search(line)
        elif (start := line.find("NCCL WARN ")) >= 0:
            self._network(line[start:])
            _remember_kind(self.warnings, line[start:])
            origin = _MESSAGE_ORIGIN.search(line)
        elif (start := line.find("NCCL TRACE ")) >= 0:
            origin = _MESSAGE_ORIGIN.search(line)
        elif origin := _FAILURE.search(line):
            _remember_kind(self.failures, line)
        elif (start := line.find("NCCL version ")) < 0:
            if "RLIMIT_MEMLOCK" in line:
                _remember_kind(self.warnings, line)
            return None
        self.recognised = True
        return self._without_host(line[: origin.start()]) if origin else line[:start]

    def _without_host(self, text: str) -> str:
        """A message's host name is glued to the row that it cuts, and may itself begin with digits."""
        word = text.rpartition(" ")[2]
        if len(word) == len(text):
            return ""
        if stamp := _MESSAGE_TIME.search(text.removesuffix(word)):
            return text[: stamp.start()]
        # No column is wider than 12 characters, so the name starts within that reach.
        return text.removesuffix(next((word[skip:] for skip in range(13) if word[skip:] in self.hosts), ""))

    def _network(self, message: str) -> None:
        if message.startswith("Using network "):
            _remember(self.networks, message.removeprefix("Using network ").strip())
        elif hint := _NETWORK_HINT.search(message):
            _remember(self.hinted_networks, hint[1] or hint[2])
            for layer in _LINK_LAYER.findall(message):
                _remember(self.link_layers, layer)
        if peer := _PEER.search(message):
            _remember(self.peers, peer[1])
        if nic := _NIC.search(message):
            _remember(self.nics, nic[1] or nic[2])

    def _comment(self, line: str) -> None:
        if match := _RANK.search(line):
            self.ranks.add(int(match[1]))
            self.hosts[match[2]] = self.hosts.get(match[2], 0) + 1
        elif match := _SETTINGS.search(line):
            self.headers += 1
            self.sweep = Sweep(int(match[1]), int(match[2]), int(match[3]), match[4] == "factor")
            self.validated &= not _VALIDATION_OFF.search(line)
        elif "algbw" in line and "busbw" in line:
            self.tables += 1
            self.joiner.columns = Columns.from_header(line)
        elif match := _COLLECTIVE.search(line):
            self.announced += 1
            self.collective = match[1]
        elif match := _REDUCED.search(line):
            self.memory_cap = int(match[1])
        elif match := _OUT_OF_BOUNDS.search(line):
            self.checks += 1
            self.out_of_bounds = int(match[1])
            self.failed_footer |= match[2] == "FAILED" or self.out_of_bounds > 0
            self.joiner.head = None
        elif match := _AVERAGE.search(line):
            self.footers += 1
            self.average_busbw = finite(match[1])
            if match[2]:
                _remember_kind(self.failures, line)
        elif "ccl-tests version" not in line:
            return
        self.recognised = True


def is_chatter(line: str) -> bool:
    """An INFO message on a line of its own, in which no number matters."""
    return bool(_WHOLE_INFO.match(line)) and "Got " not in line and "async" not in line


def _remember(values: list[str], value: str) -> None:
    if value not in values and len(values) < _MOST_REMEMBERED:
        values.append(value)


def _remember_kind(lines: list[str], line: str) -> None:
    """Every rank repeats a message with its own numbers; one of each kind is enough."""
    line = line.strip()[:400]
    kind = _DIGITS.sub("", line)
    if len(lines) < _MOST_REMEMBERED and all(_DIGITS.sub("", known) != kind for known in lines):
        lines.append(line)
