"""Resuming a log, skimming it and noticing what rotation took, however it arrives."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.logs.stamps import unstamped
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import Cursor
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api import logs
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.logs import Reading
from hypothesis import given
from hypothesis import strategies as st

EPOCH = 1767323040  # 2026-01-02T03:04:00Z


def stamped(seconds):
    return [f"2026-01-02T04:04:{second:02}.{n:03}456789+01:00 {n}\n".encode() for n, second in enumerate(seconds)]


def read(cursor, served, size=1, *, whole=True):
    """As the kubelet serves them: from the cursor's second on."""
    served = [line for line in served if EPOCH + int(line[17:19]) >= cursor.second]
    reading = Reading(cursor)
    new = [reading.split(b"".join(served[at : at + size]))[1] for at in range(0, len(served), size)]
    if whole:
        reading.end()
    return [int(word) for word in unstamped(b"".join(new)).split()]


SECONDS = st.lists(st.integers(0, 4), min_size=1, max_size=30).map(sorted)


@pytest.mark.parametrize("large", [0, 1 << 14])
@given(SECONDS, st.lists(st.integers(0, 30), max_size=6), st.integers(1, 9))
def test_however_the_stream_is_cut_each_line_is_new_once(large, seconds, cuts, size):
    cursor, log = Cursor(), stamped(seconds)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_LARGE", large)
        seen = [line for cut in cuts for line in read(cursor, log[:cut], size, whole=False)]
        assert (seen + read(cursor, log, size), cursor.gaps) == (list(range(len(log))), [])


@given(SECONDS, st.integers(1, 30), st.integers(0, 30), st.integers(1, 9))
def test_after_a_rotation_no_line_comes_twice_and_none_is_lost_in_silence(seconds, done, rotated, size):
    cursor, log = Cursor(), stamped(seconds)
    seen = read(cursor, log[:done], size) + read(cursor, log[rotated:], size)
    assert seen == [number for number in range(len(log)) if number < done or number >= rotated]
    assert bool(cursor.gaps) == (rotated >= min(done, len(log)))


def test_a_line_without_a_time_is_kept():
    assert unstamped(Reading(Cursor()).split(b"no stamp\n" + stamped([1])[0])[1]) == b"no stamp\n0\n"
