"""Hands the analysis module the catalog, as the cluster_info action does."""

from __future__ import annotations

from .cluster_info import ActionModule

__all__ = ["ActionModule"]
