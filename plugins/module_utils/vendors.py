"""Who makes the GPUs that can be certified."""

from __future__ import annotations

from typing import Literal

Vendor = Literal["nvidia", "amd"]
