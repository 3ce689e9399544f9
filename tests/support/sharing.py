"""A pytest plugin that says which tests share a worker, and for how long a lab stays up."""

import pytest

# The group of each shared lab's tests. The real hosts are timed, so their two labs take turns on one worker.
SHARED_LABS = {"pair": "pair", "fleet": "fleet", "hosts_lab": "hosts", "slurm_lab": "hosts"}


def _shared_lab(item):
    used = [*item.fixturenames, *(mark.args[0] for mark in item.iter_markers("lab"))]
    return next((name for name in SHARED_LABS if name in used), None)


def _company(item):
    return item.get_closest_marker("xdist_group").args, _shared_lab(item)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all the tests of a shared lab, or else of a file, in a row, so that each lab starts once."""
    first = {}
    for place, item in enumerate(items):
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(
                pytest.mark.xdist_group(SHARED_LABS.get(_shared_lab(item), f"{item.path.parent.name}-{item.path.stem}"))
            )
        first.setdefault(_company(item), place)
    items.sort(key=lambda item: first[_company(item)])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """An idle lab still takes CPU time, so it ends with its last test, as if that were the last of all."""
    if nextitem and _company(nextitem) != _company(item):
        return item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    return None
