"""Reads nvidia-smi's XML (-q -x) and CSV (--query-gpu) into the same description of a GPU."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from xml.etree import ElementTree

from ..errors import ReadinessError
from ..text import without_colour
from .given import opening
from .xid import slot

Readings = Mapping[str, str]  # by the name that --query-gpu has for each
_ABSENT = re.compile(r"(?i)|-|#?N/?A|null|\[.*\]|.*(deprecated|permissions?|not supported|not found)")
_ERROR = re.compile(r"(?i)\berror\b|\bERR!|GPU is lost|GPU requires reset")
_NO_HANDLE = re.compile(
    r"(?m)^.*Unable to determine the device handle for GPU ?(?:(\d{1,3}): )?([0-9a-fA-F]{4,8}:\w\w:\w\w\.\d)?.*$"
)
_COMPLAINT = re.compile(r"(?im)^.*\b(?:error|unable to|failed|corrupted)\b.*$")
_COUNT = re.compile(r"(\d{1,3}(?:[,.' ]\d{3}){1,6}|\d{1,20})(?:[.,]0{1,2})? ?(?:x|MiB|us)?")
_FLAGS = dict.fromkeys(("yes", "enabled", "true", "1"), True) | dict.fromkeys(("no", "disabled", "false", "0"), False)
_PROMPT = re.compile(r"[#$]|```|\S+@[^,]*[#$]( |$)")
_MOST_TITLES = 20
_LOST = re.compile(r"GPU is lost|GPU requires reset")
_REASON = re.compile(r"clocks_(?:event|throttle)_reasons?[._](?!active|supported|counters)(\w+)")
_REASON_BITS = (
    "gpu_idle applications_clocks_setting sw_power_cap hw_slowdown sync_boost sw_thermal_slowdown "
    "hw_thermal_slowdown hw_power_brake_slowdown"
).split()
_SLOWED = "clocks_event_reasons_counters"
# What a sound GPU says of its NVLink fabric. Older drivers give no summary.
_SOUND_FABRIC = {
    "summary": "healthy",
    "bandwidth": "full",
    "route_recovery_in_progress": "false",
    "route_unhealthy": "false",
    "access_timeout_recovery": "false",
    "incorrect_configuration": "none",
}
_PATHS = {
    "name": "product_name",
    "uuid": "uuid",
    "serial": "serial",
    "vbios_version": "vbios_version",
    "memory.total": "fb_memory_usage/total",
    "mig.mode.current": "mig_mode/current_mig",
    "pci.bus_id": "pci/pci_bus_id",
    "pcie.link.gen.max": "pci/pci_gpu_link_info/pcie_gen/max_link_gen",
    "pcie.link.width.current": "pci/pci_gpu_link_info/link_widths/current_link_width",
    "pcie.link.width.max": "pci/pci_gpu_link_info/link_widths/max_link_width",
    "pcie.replays": "pci/replay_counter",
    "gpu_recovery_action": "gpu_recovery_action",
    "reset_status.reset_required": "gpu_reset_status/reset_required",
    "ecc.mode.current": "ecc_mode/current_ecc",
    "ecc.errors.uncorrected.aggregate.sram.thresholdexceeded": "ecc_errors/aggregate/sram_threshold_exceeded",
    "ecc.channel_repair_pending": "ecc_errors/channel_repair_pending",
    "ecc.tpc_repair_pending": "ecc_errors/tpc_repair_pending",
    "ecc.unrepairable_memory": "ecc_errors/unrepairable_memory",
    "retired_pages.single_bit_ecc.count": "retired_pages/multiple_single_bit_retirement/retired_count",
    "retired_pages.double_bit.count": "retired_pages/double_bit_retirement/retired_count",
    "retired_pages.pending": "retired_pages/pending_retirement",
    "retired_pages.blacklist": "retired_pages/pending_blacklist",
    "remapped_rows.correctable": "remapped_rows/remapped_row_corr",
    "remapped_rows.uncorrectable": "remapped_rows/remapped_row_unc",
    "remapped_rows.pending": "remapped_rows/remapped_row_pending",
    "remapped_rows.failure": "remapped_rows/remapped_row_failure",
    "fabric.state": "fabric/state",
    "fabric.status": "fabric/status",
    **{f"fabric.health.{name}": f"fabric/health/{name}" for name in _SOUND_FABRIC},
    f"{_SLOWED}.hw_thermal_slowdown": f"{_SLOWED}/{_SLOWED}_hw_therm_slowdown",
    f"{_SLOWED}.hw_power_brake_slowdown": f"{_SLOWED}/{_SLOWED}_hw_power_brake",
}
_ECC_TAGS = {"corrected": ("single_bit", "correctable"), "uncorrected": ("double_bit", "uncorrectable")}


@dataclass(frozen=True)
class Gpu:
    """None: nvidia-smi did not say."""

    index: int
    name: str | None
    uuid: str | None
    serial: str | None
    pci: str | None
    vbios: str | None
    memory_mib: int | None
    mig_enabled: bool | None
    pcie_generation: int | None  # the highest that the GPU and its slot share
    pcie_width: int | None
    pcie_max_width: int | None
    pcie_replays: int | None
    ecc_enabled: bool | None
    ecc_corrected: int | None  # since the driver was loaded
    ecc_uncorrected: int | None
    lifetime_ecc_corrected: int | None
    lifetime_ecc_uncorrected: int | None
    lifetime_sram_uncorrected: int | None
    retired_pages: int | None
    rows_remapped_corrected: int | None
    rows_remapped_uncorrected: int | None
    repair_pending: bool | None
    beyond_repair: bool | None
    throttle_reasons: list[str] | None
    slowed_microseconds: int | None  # by the hardware's own brakes
    recovery_action: str | None
    fabric_state: str | None
    fabric_status: str | None
    fabric_health: str | None
    lost: bool
    errors: dict[str, str]  # the readings that say "error" in place of a value


def read_report(text: str) -> tuple[str | None, list[Gpu]]:
    """The driver's version, and the GPUs."""
    text = without_colour(text)
    if "<nvidia_smi_log" not in text:
        table, remarks = _NO_HANDLE.sub("", text), "\n".join(each[0] for each in _NO_HANDLE.finditer(text))
        driver, gpus = _read_csv(table) if table.strip() or not remarks else (None, [])
        return driver, with_lost_gpus(gpus, remarks)
    start, closing = text.index("<nvidia_smi_log"), "</nvidia_smi_log>"
    if closing not in text:
        raise ReadinessError("nvidia-smi's XML is cut off before its end.")
    end = text.rindex(closing) + len(closing)
    log = _parsed(text[start:end])  # without the DOCTYPE, and so without entities
    gpus = [_gpu(index, _readings(gpu)) for index, gpu in enumerate(log.findall("gpu"))]
    return (log.findtext("driver_version") or "").strip() or None, with_lost_gpus(gpus, f"{text[:start]}\n{text[end:]}")


def with_lost_gpus(gpus: list[Gpu], remarks: str) -> list[Gpu]:
    """`remarks` are what nvidia-smi printed around its report, which leaves out a GPU that does not answer."""
    _refuse_complaints(_NO_HANDLE.sub("", remarks))
    gpus = list(gpus)
    for number, address in dict.fromkeys(_NO_HANDLE.findall(remarks)):
        listed = next((gpu for gpu in gpus if address and slot(gpu.pci or "") == slot(address)), None)
        if listed:
            gpus[gpus.index(listed)] = replace(listed, lost=True)
            continue
        taken = {gpu.index for gpu in gpus}
        index = int(number) if number else min(set(range(len(gpus) + 1)) - taken)
        gpus.append(replace(_gpu(index, {"pci.bus_id": address}), lost=True))
    return sorted(gpus, key=lambda gpu: gpu.index)


def _refuse_complaints(text: str) -> None:
    if complaint := _COMPLAINT.search(text):
        raise ReadinessError(f"nvidia-smi's report may be incomplete: it also says {complaint[0].strip()[:120]!r}.")


def read_element(index: int, xml: str) -> Gpu:
    return _gpu(index, _readings(_parsed(xml)))


def _parsed(xml: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        raise ReadinessError(f"nvidia-smi's XML is damaged, or is more than one report: {error}.") from None


def _readings(gpu: ElementTree.Element) -> Readings:
    def total(path: str, prefixes: tuple[str, ...]) -> str:
        cells = {each.tag: each.text or "" for each in gpu.findall(path) if each.tag.startswith(prefixes)}
        count = _sum(*(_number(cells, tag) for tag in cells))
        return next(filter(_ERROR.search, cells.values()), "" if count is None else str(count))

    readings = {name: gpu.findtext(path) or "" for name, path in _PATHS.items()}
    judged = [gpu.find(path) for path in _PATHS.values()] + gpu.findall("ecc_errors//*")
    readings |= {
        each.tag: each.text for each in gpu.iter() if each.text and _ERROR.search(each.text) and each not in judged
    }
    readings |= {each.tag: each.text or "" for each in gpu.findall("*/*") if _REASON.fullmatch(each.tag)}
    for span in ("volatile", "aggregate"):
        for kind, (old, new) in _ECC_TAGS.items():
            name, path = f"ecc.errors.{kind}.{span}", f"ecc_errors/{span}"
            readings[f"{name}.sram"] = total(f"{path}/*", (f"sram_{new}",))
            both = total(f"{path}/*", (f"sram_{new}", f"dram_{new}"))
            readings[f"{name}.total"] = both or gpu.findtext(f"{path}/{old}/total") or ""
    return readings


def _read_csv(text: str) -> tuple[str | None, list[Gpu]]:
    names, rows = _table(text)
    if not rows:
        raise ReadinessError("nvidia-smi's CSV has a header and no GPU.")
    gpus: dict[object, Gpu] = {}
    driver = None
    for number, row in enumerate(rows):
        if len(row) != len(names):
            raise ReadinessError(f"Row {number + 1} of nvidia-smi's CSV has {len(row)} cells, not {len(names)}.")
        readings = dict(zip(names, row, strict=True))
        index, driver = _number(readings, "index"), _text(readings.get("driver_version")) or driver
        # With --loop a GPU recurs, and its last row counts.
        key = tuple(filter(None, (_text(readings.get(name)) for name in ("index", "uuid", "pci.bus_id")))) or number
        place = gpus[key].index if key in gpus else len(gpus)
        gpus[key] = _gpu(place if index is None else index, readings)
    return driver, list(gpus.values())


def _table(text: str) -> tuple[list[str], list[list[str]]]:
    """The columns' names, and the rows. A title or a shell's prompt may stand around them."""
    lines = [line for line in text.split("\n") if line.strip(' \t,;|"') and not _PROMPT.match(line)]
    for start, line in enumerate(lines[:_MOST_TITLES]):
        delimiter = max(",;\t|", key=line.count)
        try:
            header, *rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        except csv.Error:
            break
        names = [re.sub(r"\s*\[.*\]", "", cell).strip().lower() for cell in header]
        known = {*_PATHS, "driver_version"}.intersection(names)
        # Any table may have a column called name.
        foreign = known == {"name"} and any("." not in name for name in set(names) - {"name", "index", "timestamp"})
        if known and not foreign and not any(" " in name for name in names):
            _refuse_complaints("\n".join(lines[:start]))
            return names, [row for row in rows if row != header]
    raise ReadinessError(
        "This is not the output of `nvidia-smi -q -x`, nor of `nvidia-smi --query-gpu=name,... --format=csv` "
        f"with its header: {opening(text)}."
    )


def _text(cell: str | None) -> str | None:
    cell = (cell or "").strip()
    return None if _ABSENT.fullmatch(cell) or _ERROR.search(cell) else cell


def _number(readings: Readings, name: str) -> int | None:
    """A reading that cannot be understood must not pass for one that is absent."""
    if (cell := _text(readings.get(name))) is None:
        return None
    if not (found := _COUNT.fullmatch(cell)):
        raise ReadinessError(f"nvidia-smi's {name} is {cell[:40]!r}, which is not a count.")
    return int(re.sub(r"\D", "", found[1]))


def _flag(readings: Readings, name: str) -> bool | None:
    if (cell := _text(readings.get(name))) is None:
        return None
    if cell.lower() not in _FLAGS:
        raise ReadinessError(f"nvidia-smi's {name} is {cell[:40]!r}, which is neither yes nor no.")
    return _FLAGS[cell.lower()]


def _sum(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _reasons(readings: Readings) -> list[str] | None:
    each = {found[1]: _text(cell) for name, cell in readings.items() if (found := _REASON.fullmatch(name))}
    active = [name for name, state in each.items() if (state or "").lower() == "active"]
    for kind in ("event", "throttle"):
        if mask := re.fullmatch(r"0x[0-9a-fA-F]+", readings.get(f"clocks_{kind}_reasons.active", "").strip()):
            return sorted({*active, *(name for bit, name in enumerate(_REASON_BITS) if int(mask[0], 16) >> bit & 1)})
    return sorted(active) if any(each.values()) else None


def _fabric_health(readings: Readings) -> str | None:
    said = {name: cell for name in _SOUND_FABRIC if (cell := _text(readings.get(f"fabric.health.{name}")))}
    bad = [
        cell if name == "summary" else f"{name} {cell}"
        for name, cell in said.items()
        if cell.lower() != _SOUND_FABRIC[name]
    ]
    return ", ".join(bad) or ("Healthy" if said else None)


def _gpu(index: int, readings: Readings) -> Gpu:
    def text(name: str) -> str | None:
        return _text(readings.get(name))

    def number(*names: str) -> int | None:
        return _sum(*(_number(readings, name) for name in names))

    def flag(*names: str) -> bool | None:
        known = {_flag(readings, name) for name in names} - {None}
        return any(known) if known else None

    def errors(kind: str) -> int | None:
        name = f"ecc.errors.{kind}"
        total = number(f"{name}.total")
        return number(f"{name}.dram", f"{name}.sram") if total is None else total

    sram = "ecc.errors.uncorrected.aggregate.sram"
    return Gpu(
        index=index,
        name=text("name"),
        uuid=text("uuid"),
        serial=text("serial"),
        pci=text("pci.bus_id"),
        vbios=text("vbios_version"),
        memory_mib=number("memory.total"),
        mig_enabled=flag("mig.mode.current"),
        pcie_generation=number("pcie.link.gen.max"),
        pcie_width=number("pcie.link.width.current"),
        pcie_max_width=number("pcie.link.width.max"),
        pcie_replays=number("pcie.replays"),
        ecc_enabled=flag("ecc.mode.current"),
        ecc_corrected=errors("corrected.volatile"),
        ecc_uncorrected=errors("uncorrected.volatile"),
        lifetime_ecc_corrected=errors("corrected.aggregate"),
        lifetime_ecc_uncorrected=errors("uncorrected.aggregate"),
        lifetime_sram_uncorrected=number(sram),
        retired_pages=number("retired_pages.single_bit_ecc.count", "retired_pages.double_bit.count"),
        rows_remapped_corrected=number("remapped_rows.correctable"),
        rows_remapped_uncorrected=number("remapped_rows.uncorrectable"),
        repair_pending=flag(
            *("remapped_rows.pending", "retired_pages.pending", "retired_pages.blacklist"),
            *("ecc.channel_repair_pending", "ecc.tpc_repair_pending"),
        ),
        beyond_repair=flag("remapped_rows.failure", "ecc.unrepairable_memory", f"{sram}.thresholdexceeded"),
        throttle_reasons=_reasons(readings),
        slowed_microseconds=number(f"{_SLOWED}.hw_thermal_slowdown", f"{_SLOWED}.hw_power_brake_slowdown"),
        recovery_action="Reset" if flag("reset_status.reset_required") else text("gpu_recovery_action"),
        fabric_state=text("fabric.state"),
        fabric_status=text("fabric.status"),
        fabric_health=_fabric_health(readings),
        lost=any(map(_LOST.search, readings.values())),
        errors={name: cell.strip() for name, cell in readings.items() if _ERROR.search(cell)},
    )
