"""Every scheduler hands over a log with an RFC 3339 time before each line."""

from __future__ import annotations

import re

_STAMP = re.compile(rb"\n\d{4}-\d\d-\d\dT[-+:.\dZ]+ ?")


def unstamped(block: bytes) -> bytes:
    return _STAMP.sub(b"\n", b"\n" + block)[1:]
