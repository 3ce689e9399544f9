"""The parse_nvidia_smi filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils.readings import summarised

DOCUMENTATION = r"""
name: parse_nvidia_smi
short_description: Read and judge the output of nvidia-smi
version_added: 0.1.0
author: The readiness.gpu maintainers
description:
  - Reads the XML of C(nvidia-smi -q -x), or the CSV of C(nvidia-smi --query-gpu=... --format=csv) with its header, with
    or without units.
  - Judges each GPU as the C(preflight/inventory) check does. Idling, a power cap, no ECC, and a narrow PCIe link on a
    card that may have one are no failures.
  - Output that is cut, or of another kind, is an error.
requirements: [pydantic]
options:
  _input:
    description: The output's text.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Find the GPUs that need a reset
  ansible.builtin.assert:
    that:
      - smi.gpus | length == 2 and smi.driver == '580.95.05'
      - smi.findings | selectattr('action', 'eq', 'reset') | map(attribute='gpu') == [1]
  vars:
    smi: "{{ output | readiness.gpu.parse_nvidia_smi }}"
    output: |
      index, name, driver_version, remapped_rows.pending
      0, NVIDIA H100 80GB HBM3, 580.95.05, No
      1, NVIDIA H100 80GB HBM3, 580.95.05, Yes
"""

RETURN = r"""
_value:
  description: What nvidia-smi reported. Whatever it did not give is null.
  type: dict
  contains:
    driver: {description: The driver's version., type: str}
    gpus:
      description:
        - Each with C(index), C(name), C(uuid), C(serial), C(pci), C(vbios), C(memory_mib) and C(mig_enabled).
        - For its link, C(pcie_generation), C(pcie_width), C(pcie_max_width) and C(pcie_replays).
        - For its memory, C(ecc_enabled); C(ecc_corrected) and C(ecc_uncorrected) since the driver was loaded;
          C(lifetime_ecc_corrected), C(lifetime_ecc_uncorrected) and C(lifetime_sram_uncorrected); C(retired_pages),
          C(rows_remapped_corrected), C(rows_remapped_uncorrected), C(repair_pending) and C(beyond_repair).
        - For its state, C(throttle_reasons) (the active ones), C(slowed_microseconds) (by the hardware),
          C(recovery_action), C(lost), C(fabric_state), C(fabric_status) and C(fabric_health).
        - C(errors) maps each reading that gave an error in place of a value to that error.
        - C(unread) lists the groups of readings that could not be judged.
      type: list
      elements: dict
    findings:
      description:
        - Each with C(gpu), C(uuid), C(severity), C(topic), C(message) and C(action).
        - The severity is V(failure) or V(warning).
        - The topic is V(ecc), V(memory), V(pcie), V(throttling), V(fabric), V(recovery) or V(mig).
        - The action is V(reset), V(reboot), V(replace) or V(fix configuration), and null for a warning.
      type: list
      elements: dict
"""


def parse_nvidia_smi(text: object) -> dict[str, Any]:
    return dict(summarised(text, "parse_nvidia_smi"))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"parse_nvidia_smi": parse_nvidia_smi}
