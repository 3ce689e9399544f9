"""Runs the history module on the controller, where the history is."""

from __future__ import annotations

from .analysis import ActionModule as Analysis


class ActionModule(Analysis):
    pass
