import os
from pathlib import Path

import pytest
from hypothesis import settings
from lab import tools

pytest.register_assert_rewrite("support")

pytest_plugins = ["support.sharing"]

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """All that the tests start collects garbage less often and keeps its bytecode, which trades space for time."""
    bytecode = tools.CACHE / "bytecode"
    bytecode.mkdir(parents=True, exist_ok=True)
    os.environ["READINESS_BYTECODE"] = str(bytecode)
    startup = str(Path(__file__).parent / "support/startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")]))
    os.environ.setdefault("GOGC", "400")
    os.environ.setdefault("GOMAXPROCS", "1")  # Several labs share the cores, so more threads would only spin.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI everything is there, so a skip means that something went missing. Only a GPU may be absent."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI. {report.longrepr[-1]}"
    return report
