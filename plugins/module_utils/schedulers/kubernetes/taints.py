"""The taints that keep tenants off a node."""

from __future__ import annotations

UNCERTIFIED_TAINT = "readiness.gpu/uncertified"
QUARANTINED_TAINT = "readiness.gpu/quarantined"
