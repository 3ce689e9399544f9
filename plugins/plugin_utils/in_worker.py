"""Gives code in the task's own worker the task's environment."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from .plain import plain


@contextlib.contextmanager
def environment(wanted: Mapping[str, str]) -> Iterator[None]:
    usual = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(wanted)
        yield
    finally:
        os.environ.clear()
        os.environ.update(usual)


def task_environment(action: Any) -> dict[str, str]:
    """Ours, with the task's `environment` over it."""
    own: dict[str, Any] = {}
    action._compute_environment_string(own)
    return dict(os.environ) | {key: str(value) for key, value in plain(own).items()}
