"""The work of the analysis module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..analysis.outcome import NAME, Analysis, analyse
from ..analysis.reading import read_logs
from ..documents.request import read_settings
from ..errors import ReadinessError, counted
from ..model.plan import Plan
from ..reports.files import write, write_reports
from .call import Call
from .certify import record_refusal


def analyze(call: Call) -> dict[str, Any]:
    try:
        analysis = _analysed(call)
    except ReadinessError as error:
        if not call.check_mode:
            record_refusal(call, str(error), Plan(NAME, ""))
        raise
    try:
        changed = not call.check_mode and _write(analysis, call.output_dir)
    except OSError as error:
        raise ReadinessError(
            f"Cannot write to the output folder {call.output_dir}: {error.strerror}. Change certify_output_dir."
        ) from None
    return call.reply(analysis.outcome, changed=changed)


def _analysed(call: Call) -> Analysis:
    if call.refusal:
        raise ReadinessError(call.refusal)
    settings = read_settings(call.params, call.catalog)
    if not call.params.get("logs"):
        raise ReadinessError("Set analyze_logs to a folder of nccl-tests logs.")
    folder = Path(call.params["logs"]).expanduser().absolute()
    if not folder.is_dir():
        raise ReadinessError(f"analyze_logs: {folder} is not a folder. Check the path.")
    logs = read_logs(folder, call.output_dir)
    if not logs.runs:
        why = logs.unusable[0] if logs.unusable else f"It holds {counted(len(logs.other_files), 'other file')}."
        raise ReadinessError(f"analyze_logs: there is no usable log of nccl-tests under {folder}. {why}")
    return analyse(logs, settings, call.catalog)


def _write(analysis: Analysis, folder: Path) -> bool:
    changes = [write(folder / path, text) for path, text in analysis.evidence.items()]
    return write_reports(analysis.outcome, folder) or any(changes)
