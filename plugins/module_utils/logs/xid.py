"""Reads the NVIDIA drivers' errors in a kernel log: a GPU's Xids, an NVSwitch's SXids, and a GPU that left the bus."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from ..errors import ReadinessError
from ..text import without_colour
from .given import opening

_OFF_THE_BUS = 79
_ADDRESS = r"[0-9a-fA-F]{4,8}:\w\w:\w\w"
_XID = re.compile(rf"\b(S?Xid) \((?:PCI:)?({_ADDRESS})(?:\.\d)?[^)]{{0,40}}\): (\d{{1,6}})\b,?\s*(.*)")
_ANY_XID = re.compile(r"NVRM: Xid|\bSXid\b")
_NAMED_GPU = re.compile(rf"NVRM: .*?GPU (?:at )?(?:PCI:)?({_ADDRESS})")
_INTRODUCED = re.compile(rf"NVRM: GPU at PCI:({_ADDRESS}): (GPU-[0-9a-fA-F-]{{36}})")
_SERIAL = re.compile(r"NVRM: GPU Board Serial Number: (\d{6,20})\b")
_FALLEN = re.compile(r"NVRM: (.*fallen off the bus.*)")
_SXID_DETAIL = re.compile(r"Severity \d|Data \{")
_OTHER_ERROR = re.compile(r"(?i)(?:NVRM|nvidia-nvswitch\d*|nvidia-nvlink): .*(?:error|fail|fatal)")
# How dmesg with its options, journalctl and /dev/kmsg mark a line, or the driver does.
_KERNEL = re.compile(
    r"(?m)^\s*(?:<\d+>)?\[[ <+]*(?:\d+\.\d+|\w{3} \w{3} +\d+ [\d:]{8} \d{4}|\w{3} ?\d+ \d\d:\d\d)[ <>\d.]*\]"
    r"|\bkern *: ?(?:emerg|alert|crit|err|warn|warning|notice|info|debug) *: |^\d{4}-\d\d-\d\dT[\d:]{8},\d{6}[-+]"
    r"|^\d+,\d+,\d+,[-c+]|\bkernel: |NVRM: |\bSXid \(|^-- No entries --"
)


@dataclass(frozen=True)
class Xid:
    code: int
    pci: str
    message: str
    kind: Literal["Xid", "SXid"] = "Xid"


@dataclass
class KernelErrors:
    """Each by the position of its line."""

    xids: dict[int, Xid] = field(default_factory=dict)
    cut: dict[int, str] = field(default_factory=dict)  # lines of an Xid that cannot be read
    others: dict[int, str] = field(default_factory=dict)  # errors that have no code


def slot(address: str) -> str:
    """A PCI address as Xid lines give it: a domain of four digits, and no function."""
    return address.lower().partition(".")[0][-10:]


def read_errors(lines: Iterable[str]) -> KernelErrors:
    found, gpu = KernelErrors(), ""
    latest: dict[str, tuple[int, int]] = {}  # by address: the code of its last event, and that event's position
    for position, line in enumerate(lines):
        # The driver may name a GPU on one line, and say on a later one that it has fallen off the bus.
        gpu = slot(named[1]) if (named := _NAMED_GPU.search(line)) else gpu
        xid, repeats = _event(line, gpu)
        if not xid:
            if _ANY_XID.search(line):
                found.cut[position] = line.strip()
            elif error := _OTHER_ERROR.search(line):
                found.others[position] = error[0].strip()
            continue
        code, at = latest.get(xid.pci, (0, 0))
        if not (repeats and code == xid.code and position - at <= 4):
            found.xids[position], latest[xid.pci] = xid, (xid.code, position)
    return found


def read_identities(lines: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each slot's UUID and serial number. The driver logs them before a GPU's first Xid, on two lines in a row."""
    found = {}
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        if gpu := _INTRODUCED.search(line):
            serial = _SERIAL.search(following)
            found[slot(gpu[1])] = gpu[2], serial[1] if serial else ""
    return found


def _event(line: str, gpu: str) -> tuple[Xid | None, bool]:
    """The line's event, and whether the driver prints such a line to add to the one before it."""
    if coded := _XID.search(line):
        xid = Xid(int(coded[3]), slot(coded[2]), coded[4].strip(), "SXid" if coded[1] == "SXid" else "Xid")
        return xid, xid.kind == "SXid" and bool(_SXID_DETAIL.match(xid.message))
    fallen = _FALLEN.search(line)
    return (Xid(_OFF_THE_BUS, gpu, fallen[1].strip()) if fallen else None), True


def read_kernel_log(text: str) -> list[Xid]:
    """No text is no Xid, as when grep finds none."""
    text = without_colour(text)
    if text.strip() and not _KERNEL.search(text):
        raise ReadinessError(f"This is not a kernel log, such as dmesg or journalctl -k prints: {opening(text)}.")
    found = read_errors(text.split("\n"))
    if cut := next(iter(found.cut.values()), None):
        raise ReadinessError(f"An Xid line is cut, or in an unknown format: {cut[:120]!r}.")
    return list(found.xids.values())
