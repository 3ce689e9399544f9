"""Whose fault a DCGM error is. The ids are those of dcgm_errors.h in DCGM 4.6.0.

DCGM's own category and severity do not settle it: ECC switched off is filed under memory hardware, and a
narrow PCIe link is rated as configuration.
"""

from __future__ import annotations

import re
from typing import Literal

from .dcgm_results import Message

Cause = Literal["hardware", "configuration", "unknown"]

_HARDWARE_IDS = {
    *(4, 5, 6, 7, 8, 52, 57, 58, 79, 80, 81, 83, 84, 85, 102, 103, 105, 106, 111, 118, 132),  # memory
    *(3, 30, 31, 45, 46, 98, 104, 107, 113, 114, 120),  # PCIe
    *(13, 14, 15, 16, 17, 70, 71, 86, 87, 88, 99, 100, 109, 115, 116, 119, 121),  # NVLink and NVSwitch
    *(10, 40, 41, 42, 43, 50, 62, 63, 110),  # heat, power and speed
    *(9, 33, 34, 35, 36, 38, 39, 95, 125, 126, 127, 128),  # InfoROM, error counters, EUD, recovery needed
}
_CONFIGURATION_IDS = {
    *(18, 20, 22, 23, 24, 25, 26, 28, 29, 89, 90, 96, 124),  # driver, libraries, permissions, environment
    *(48, 55, 60, 61, 68, 72, 74, 78, 82, 117),  # settings, and tests that do not apply
    *(108, 112, 122),  # fabric manager and IMEX
}
_LAST_KNOWN_ID = 132
_HARDWARE_CATEGORIES = range(9, 16)
_ISOLATE, _CONFIGURE = 2, 5  # severities

# DCGM files this under a hardware error's id, though it only says that the test began too early.
_NOT_IDLE = re.compile(r"utili[sz]ation\b.{0,60}\bgreater than|may affect the results", re.IGNORECASE)

# Tables print no ids, so there the words decide.
_GRAVE = re.compile(
    r"double.bit|uncorrectable (?:ECC|memory) error|uncontained|fallen off the bus|faulty memory|NaN-value"
    r"|memory mismatch|miscompare|remapping failed|SRAM Threshold Count exceeded|\bXID (?:48|64|74|79|95|140)\b",
    re.IGNORECASE,
)
_INCONCLUSIVE = re.compile(
    r"internal error|API call|(?:using|calling) (?:CUDA|DCGM|NVML) API|could not query|unable to (?:get|generate)"
    r"|(?:cannot|couldn't) (?:allocate|reliably read)|aborted|CUDA context|\bXID\b|NCCL error|power violation",
    re.IGNORECASE,
)
_CONFIGURATION = re.compile(
    r"persistence mode|(?:deny|black)list|permission|could not be accessed|environment(?:al)? variable"
    r"|(?:NVML|CUDA \w+|open) library|graphics (?:context|process)|devices in /dev|fabric ?manager|\bIMEX\b"
    r"|ECC\b.{0,30}\b(?:not (?:currently|enabled|turned)|pending state)|enforced power limit|host engine"
    r"|\b(?:is|was) skipped|skipping|as root",
    re.IGNORECASE,
)
_HARDWARE = re.compile(
    r"retired page|page retirements\b|remapp|corrupt InfoROM|ECC error|ecc_[sd]be|PCIe.replay|PCI link"
    r"|NvLink.*(?:error|down|are up)|errors on NvSwitch|\bSXID\b|\bBER\b|thermal (?:violation|slowdown)"
    r"|temperature.*exceeded|clocks (?:event|are being throttled)|peer-to-peer test|did not (?:reach|exceed)"
    r"|allowed latency|only achieved|(?:above|below|exceeded) the threshold|recovery action",
    re.IGNORECASE,
)


def was_busy(text: str) -> bool:
    return bool(_NOT_IDLE.search(text)) and not _GRAVE.search(text)


def cause_of(message: Message) -> Cause:
    if was_busy(message.text):
        return "unknown"
    if message.error_id in _CONFIGURATION_IDS:
        return "configuration"
    if message.error_id in _HARDWARE_IDS or _GRAVE.search(message.text):
        return "hardware"
    if message.error_id is not None and message.error_id > _LAST_KNOWN_ID:
        if message.severity == _CONFIGURE:
            return "configuration"
        return "hardware" if message.category in _HARDWARE_CATEGORIES else "unknown"
    if (message.error_id or 0) > 2 or _INCONCLUSIVE.search(message.text):  # 0 to 2 say nothing
        return "unknown"
    if _CONFIGURATION.search(message.text):
        return "configuration"
    return "hardware" if _HARDWARE.search(message.text) else "unknown"


def cause_without_message(test: str, category: str | None, *, on_gpu: bool) -> Cause:
    if _CONFIGURATION.search(test):
        return "configuration"
    exercises_gpu = category in ("Hardware", "Integration", "Stress")
    return "hardware" if on_gpu and exercises_gpu else "unknown"


def is_grave(message: Message) -> bool:
    """Whether the error makes a GPU unfit, whatever status DCGM printed beside it."""
    return cause_of(message) == "hardware" and (message.severity == _ISOLATE or bool(_GRAVE.search(message.text)))
