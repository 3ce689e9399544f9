"""The goodput filter."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ReadinessError
from ..module_utils.logs.given import log_text
from ..module_utils.logs.goodput import measure_goodput
from ..module_utils.timestamps import iso_stamp

DOCUMENTATION = r"""
name: goodput
short_description: Measure the share of a training job's time that was useful
version_added: 0.1.0
author: The readiness.gpu maintainers
description:
  - Computes C((t_w - t_ch - t_rm - t_re - t_save) / (t_w - t_re)) over the whole log.
  - Work that had to be done again is lost, whether or not there was a checkpoint.
  - A log without steps or usable times is an error.
requirements: [pydantic, google-re2]
positional: profile, start, end
options:
  _input:
    description: The log's text, or a list with one text for each attempt, oldest first.
    type: raw
    required: true
  profile:
    description: As for P(readiness.gpu.parse_training#filter).
    type: raw
  start:
    description:
      - When the job started, in RFC 3339 or as seconds since 1970. Without a zone it is UTC.
      - By default the log's first time. It may not be after the first step.
    type: raw
  end:
    description: When the job ended, in the same forms; by default the log's last time. Not before the last step.
    type: raw
"""

EXAMPLES = r"""
- name: Charge 20 seconds of start-up to a job of 100
  ansible.builtin.assert:
    that:
      - share.ratio == 0.8 and share.t_rm == 20
      - share.steady_state.ratio == 1
  vars:
    share: "{{ log | readiness.gpu.goodput(start='2026-03-01T10:00:00Z') }}"
    log: |
      [2026-03-01 10:00:20] iteration  1/ 41 | elapsed time per iteration (ms): 9000.0 |
      [2026-03-01 10:01:00] iteration 21/ 41 | elapsed time per iteration (ms): 2000.0 |
      [2026-03-01 10:01:40] iteration 41/ 41 | elapsed time per iteration (ms): 2000.0 |
"""

RETURN = r"""
_value:
  description: The ratio and its terms, which are in seconds and do not overlap.
  type: dict
  contains:
    ratio: {description: From 0 to 1., type: float}
    t_w: {description: From start to end., type: float}
    t_ch: {description: Work lost to interruptions and a stall at the end., type: float}
    t_re: {description: From each interruption to the application's next start., type: float}
    t_rm: {description: From each start to its first step line., type: float}
    t_save: {description: Pauses for checkpoints., type: float}
    interruptions: {description: Restarts and a final stop by a watchdog or a NaN., type: int}
    step_seconds: {description: Mean step time without warm-up; null if every step is warm-up., type: float}
    tflops: {description: Mean TFLOP/s per GPU with warm-up; null if not logged., type: float}
    steady_state:
      description: C(ratio), C(seconds), C(step_seconds) and C(tflops) after warm-up; null if every step is warm-up.
      type: dict
    pauses:
      description: The 200 longest, each with its C(term), and C(start) and C(end) in seconds into the run.
      type: list
    estimated: {description: Whether step lines without times were placed by their durations., type: bool}
"""


def goodput(logs: object, profile: object = None, start: object = None, end: object = None) -> dict[str, Any]:
    try:
        # Here, so that ansible-doc works without the libraries.
        from ..module_utils.logs.training_summary import scan_logs
        from ..plugin_utils.log_profiles import resolve_profile

        texts = [log_text(log, "goodput") for log in (logs if isinstance(logs, list | tuple) else [logs])]
        if not texts:
            raise ReadinessError("goodput takes at least one log, and the list is empty.")
        scan = scan_logs(texts, resolve_profile(profile, texts))
        if len(texts) > 2 and not any("\n" in text for text in texts):
            raise ReadinessError("goodput takes one text for each attempt, not a list of lines. Join them first.")
        return asdict(measure_goodput(scan.attempts, _time(start, "start"), _time(end, "end")))
    except ImportError as error:
        raise AnsibleFilterError(f"goodput needs pydantic and google-re2 on the controller: {error}.") from None
    except ReadinessError as error:
        raise AnsibleFilterError(str(error)) from None


def _time(given: object, name: str) -> float | None:
    if given is None:
        return None
    if re.fullmatch(r"\d{1,11}(\.\d+)?", str(given)):
        return float(str(given))
    if stamp := iso_stamp(str(given)):
        return stamp.time
    raise ReadinessError(
        f"{name}: '{given}' is not a time. Write it like 2026-03-01T10:00:00Z, or as seconds since 1970."
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"goodput": goodput}
