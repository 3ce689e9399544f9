"""What the filters return: a tool's readings as plain data, with what the inventory check makes of them."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...documents.standards import Standards
from ...logs.nvidia_smi import read_report
from ...logs.xid import read_kernel_log
from ...model.assessment import gpu_name
from . import gpu_state


def of_nvidia_smi(text: str, standards: Standards) -> dict[str, Any]:
    driver, gpus = read_report(text)
    findings = [
        {
            "gpu": gpu.index,
            "uuid": gpu.uuid,
            "severity": "failure" if action else "warning",
            "topic": topic,
            "message": f"{gpu_name(gpu.index, gpu.uuid)} {predicate}",
            "action": action,
        }
        for gpu in gpus
        for topic, predicate, action in gpu_state.remarks(gpu, standards.cards)
    ]
    described = [asdict(gpu) | {"unread": gpu_state.unread(gpu)} for gpu in gpus]
    return {"driver": driver, "gpus": described, "findings": findings}


def of_kernel_log(text: str, standards: Standards) -> list[dict[str, Any]]:
    return [
        asdict(xid)
        | standards.xids.of(xid.kind, xid.code, xid.message).model_dump(include={"severity", "meaning", "action"})
        for xid in read_kernel_log(text)
    ]
