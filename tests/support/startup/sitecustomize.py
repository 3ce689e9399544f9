"""Every Python that a test starts loads this. Most live for seconds, and would spend a tenth of that on garbage."""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)  # The collections at exit then have nothing to look at.
