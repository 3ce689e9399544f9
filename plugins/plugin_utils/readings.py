"""What the filters for a node's own tools share."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ReadinessError
from ..module_utils.logs.given import log_text
from .catalog import read_standards


def summarised(given: object, taker: str) -> Any:
    try:
        from ..module_utils.checks.inventory import summaries

        summarise = {"parse_nvidia_smi": summaries.of_nvidia_smi, "parse_xid": summaries.of_kernel_log}[taker]
        return summarise(log_text(given, taker), read_standards())
    except ImportError as error:
        raise AnsibleFilterError(f"{taker} needs pydantic on the controller: {error}.") from None
    except ReadinessError as error:
        raise AnsibleFilterError(str(error)) from None
