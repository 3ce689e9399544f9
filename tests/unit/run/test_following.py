"""Whether the start of a log may have been rotated away before anyone read it."""

import time
from functools import partial
from types import SimpleNamespace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.documents.secrets import Secrets
from ansible_collections.readiness.gpu.plugins.module_utils.engine.evidence import LogReader
from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Profiles, Scans
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import LogState
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.logs import LogSource
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.views import Pod
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.jobs.pod_logs import (
    PodLog,
    lost_start,
)

START = 1767323040
STARTED, FINISHED = "2026-01-02T03:04:00Z", "2026-01-02T03:04:50Z"
EARLY, LATE = b"2026-01-02T03:04:01Z a line\n", b"2026-01-02T03:04:30Z a line\n"


@pytest.mark.parametrize(
    ("readings", "finished", "lost"),
    [
        pytest.param([(1, 50, LATE)], FINISHED, None, id="followed through a silent start"),
        pytest.param([(1, 25, b""), (26, 50, LATE)], FINISHED, None, id="followed, on a second stream"),
        pytest.param([(1, 50, b""), (50, 50, b"")], FINISHED, None, id="followed, and silent throughout"),
        pytest.param([(60, 60, EARLY)], FINISHED, None, id="read late, but whole"),
        pytest.param([(1, 2, EARLY), (60, 60, EARLY + LATE)], FINISHED, None, id="left after its first line"),
        pytest.param([(60, 60, b"")], "2026-01-02T03:04:05Z", None, id="short and silent"),
        pytest.param([(60, 60, LATE)], FINISHED, 30, id="read late"),
        pytest.param([(1, 2, b""), (60, 60, LATE)], FINISHED, 30, id="left before its first line"),
        pytest.param([(60, 60, b"")], FINISHED, 50, id="rotated after its last line"),
        pytest.param([(40, 40, b"")], "", 40, id="emptied while it runs"),
    ],
)
def test_only_an_unwatched_start_counts_as_lost(readings, finished, lost, tmp_path, monkeypatch):
    """A reading is the seconds at which it begins and ends, and what the kubelet serves."""
    clock, state = [START], LogState(Scans(), watched=START)
    monkeypatch.setattr(time, "time", lambda: clock[0])
    for begins, ends, served in readings:

        def blocks(ends=ends, served=served):
            yield from [served] * bool(served)
            clock[0] = START + ends

        clock[0] = START + begins
        client = SimpleNamespace(stream=lambda *_, blocks=blocks, **__: SimpleNamespace(blocks=blocks))
        opening = partial(PodLog, client, LogSource("n", "p", "c"), "n0")
        reader = LogReader(opening, tmp_path / "log", state, Profiles(), Secrets.within([]))
        reader.read()
        state = reader.state
    assert lost_start(state, Pod("p", started=STARTED, finished=finished)) == (lost and (START, START + lost))
