"""The parse_xid filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils.readings import summarised

DOCUMENTATION = r"""
name: parse_xid
short_description: Find the NVIDIA driver's Xid errors in a kernel log
version_added: 0.1.0
author: The readiness.gpu maintainers
description:
  - Reads the output of C(dmesg) or C(journalctl -k), or a syslog file, and tells the hardware's errors from those that
    applications cause.
  - A kernel log without Xids, or no text at all, gives an empty list. Text of another kind is an error.
  - An NVSwitch's C(SXid) is listed too. A GPU that has fallen off the bus is listed as Xid 79, also where the driver
    gave no code.
requirements: [pydantic]
options:
  _input:
    description: The log's text.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Keep only what the hardware is to blame for
  ansible.builtin.assert:
    that:
      - faults | map(attribute='pci') == ['0000:3a:00']
      - faults[0].action == 'reboot'
  vars:
    faults: "{{ log | readiness.gpu.parse_xid | selectattr('severity', 'eq', 'hardware') }}"
    log: |
      [ 812.004211] NVRM: Xid (PCI:0000:18:00): 31, pid=4121, name=python, MMU Fault
      [9034.918350] NVRM: Xid (PCI:0000:3a:00): 79, GPU has fallen off the bus.
"""

RETURN = r"""
_value:
  description: One for each error, in the log's order.
  type: list
  elements: dict
  contains:
    kind: {description: V(Xid) for a GPU and V(SXid) for an NVSwitch., type: str}
    code: {description: The Xid's number., type: int}
    pci: {description: "The device's address in lower case and without its function, such as V(0000:3a:00).", type: str}
    severity:
      description: Only V(hardware) fails a node. V(unknown) is a code that the catalog does not list.
      type: str
      choices: [hardware, warning, application, unknown]
    action: {description: "V(reset), V(reboot) or V(replace); null unless the severity is V(hardware).", type: str}
    meaning: {description: What the code stands for., type: str}
    message: {description: The rest of the line., type: str}
"""


def parse_xid(text: object) -> list[dict[str, Any]]:
    return list(summarised(text, "parse_xid"))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"parse_xid": parse_xid}
