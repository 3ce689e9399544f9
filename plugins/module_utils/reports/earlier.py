"""Names the folder into which a run's reports move when a later run replaces them."""

from __future__ import annotations

import re
import time

EARLIER = "earlier"


def kept_in(run_id: str, ended: float) -> str:
    """Below the output folder. It follows from the run alone, so that a later report can point at it."""
    when = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(ended))
    return f"{EARLIER}/" + "-".join(filter(None, (when, re.sub(r"\W", "", run_id))))
