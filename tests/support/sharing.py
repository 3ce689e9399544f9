"""A pytest plugin that says which tests share a worker, and which may share the machine."""

import fcntl
import os
from pathlib import Path

import pytest

SHARED_LABS = ("pair", "fleet", "hosts_lab", "slurm_lab")


def _is_quiet(item):
    return item.get_closest_marker("quiet") is not None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all the tests of a shared lab, or else of a file, so that each lab starts once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            shared = [name for name in SHARED_LABS if name in item.fixturenames]
            item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.path.stem))
    items.sort(key=_is_quiet)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """A quiet test waits until no other worker is in a test, and then keeps them all out."""
    if not hasattr(item.config, "workerinput"):
        return (yield)
    common_folder = os.open(Path(item.config.option.basetemp).parent, os.O_RDONLY)
    try:
        fcntl.flock(common_folder, fcntl.LOCK_EX if _is_quiet(item) else fcntl.LOCK_SH)
        return (yield)
    finally:
        os.close(common_folder)
