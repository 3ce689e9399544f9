"""What --limit means to a playbook that works on localhost. Ansible would skip its play, and exit with 0."""

from __future__ import annotations

from pathlib import Path
from typing import Any


def is_limited(variables: Any) -> bool:
    return variables.get("ansible_limit") not in (None, "", "localhost")


def replace_result(variables: Any, templar: Any, message: str) -> None:
    """A report of a run that is under way stays, since it claims nothing."""
    # Imported here, so that provisioning does not wait for all that certifying needs.
    from ..module_utils.ansible_glue import OUTPUT_DIR, missing_library

    if missing_library() or variables.get("ansible_check_mode"):
        return
    from ..module_utils.model.plan import Plan
    from ..module_utils.reports.files import holds_a_running_report, write_refusal

    folder = Path(str(templar.template(variables.get("certify_output_dir")) or OUTPUT_DIR)).expanduser()
    if folder.is_dir() and not holds_a_running_report(folder):
        write_refusal(folder, message, Plan("", ""))
