"""The cel filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ReadinessError
from ..plugin_utils.plain import plain

DOCUMENTATION = r"""
name: cel
short_description: Evaluate a CEL expression
version_added: 0.1.0
author: The readiness.gpu maintainers
description:
  - Evaluates an expression of the Common Expression Language as thresholds are evaluated.
    Each keyword argument is a variable.
  - Integers and doubles compare with each other, but do not mix in arithmetic.
requirements: [cel-python]
options:
  _input:
    description: The expression, of at most 2,048 characters.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Hold a measurement against a threshold, and look into a Node
  ansible.builtin.assert:
    that:
      - "'value >= 400' | readiness.gpu.cel(value=487.9)"
      - "'node.spec.taints.exists(t, t.effect == \"NoSchedule\")' | readiness.gpu.cel(node=node)"
  vars:
    node:
      spec:
        taints:
          - {key: nvidia.com/gpu, effect: NoSchedule}
"""

RETURN = r"""
_value:
  description: The expression's value.
  type: raw
"""


def cel(expression: object, /, **variables: Any) -> Any:
    if not isinstance(expression, str):
        raise AnsibleFilterError(f"cel takes an expression as text, not {type(expression).__name__}.")
    try:
        from ..module_utils.cel import evaluate

        return evaluate(plain(expression), plain(variables))
    except ImportError as error:
        raise AnsibleFilterError(f"cel needs cel-python on the controller: {error}.") from None
    except ReadinessError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"cel": cel}
