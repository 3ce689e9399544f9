"""What each state of the certification module does."""

from __future__ import annotations

from typing import Any

from ..errors import HeldError, ReadinessError
from ..journal.store import DisplacedError
from ..reports.files import holds_a_running_report
from .call import Call
from .cancel import cancel
from .certify import certify, record_refusal
from .handoff import hand_over
from .plan import preview
from .recheck import recheck
from .report import report


def certification(call: Call) -> dict[str, Any]:
    state = "cancelled" if call.cancelling else call.params["state"]
    running = state == "present" and not call.check_mode
    try:
        return _perform(call, state, running)
    except ReadinessError as error:
        # A running report may be that of the playbook which holds the nodes.
        theirs = isinstance(error, HeldError | DisplacedError) and holds_a_running_report(call.output_dir)
        if running and not call.reported and not theirs:
            record_refusal(call, str(error))
        raise
    except OSError as error:
        raise ReadinessError(
            f"Cannot write to the output folder {call.output_dir}: {error.strerror}. Free some space or change "
            "certify_output_dir. A run that has started is kept in the cluster, and the same command resumes it."
        ) from None


def _perform(call: Call, state: str, running: bool) -> dict[str, Any]:
    if refusal := call.refusal or _misplaced_option(call, running):
        raise ReadinessError(refusal)
    if state == "present" and call.params.get("_handoff"):
        return recheck(call) if call.params["_handoff"].get("step") == "recheck" else hand_over(call)
    if running:
        return certify(call)
    if state in ("present", "planned"):
        return preview(call, write=state == "planned" and not call.check_mode)
    return report(call) if state == "reported" else cancel(call, purge=state == "absent")


def _misplaced_option(call: Call, running: bool) -> str | None:
    if call.nodes is not None and (
        running or call.params.get("_handoff") or call.params["state"] not in ("present", "planned")
    ):
        return "certify_nodes_file serves only for planning and inspecting. Remove it."
    if call.params.get("repeat_offender_load") and not call.history_dir:
        return "certify_repeat_offender_load has no effect without certify_history_dir. Set that, or remove it."
    return None
