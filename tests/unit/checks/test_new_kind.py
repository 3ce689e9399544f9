"""A new kind of check is one folder and a catalog entry. This one runs to its report on plain hosts."""

import sys

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils import checks
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import all_kinds
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.transport import LocalHost
from support import DATA
from support.builders import document
from support.calling import Caller
from support.playbooks import verdicts

ADDED = DATA / "new-kind"


class Workstations(Caller):
    """Each is this machine under another name."""

    def __init__(self, folder):
        self.output, self.state, self.inventory = folder / "out", folder / "state", self

    def group(self, name):
        return ["a", "b", "c"]

    def host(self, name):
        return LocalHost(name, {"ansible_python_interpreter": sys.executable, "readiness_simulated_gpus": 1})

    def connection(self, params):
        return {"scheduler": "ssh", "state_dir": str(self.state)}


@pytest.fixture
def entries(monkeypatch):
    monkeypatch.setattr(checks, "__path__", [*checks.__path__, str(ADDED / "checks")])
    all_kinds.cache_clear()
    yield {"checks/host/fans.yml": (ADDED / "catalog/checks/host/fans.yml").read_text()}
    all_kinds.cache_clear()


def test_it_is_planned_run_read_judged_stored_and_reported(entries, tmp_path):
    cluster = Workstations(tmp_path)
    asked = document({"domain": "host", "variant": "fans", "options": {"settings": {"stuck": "b"}}})
    cluster.call(asked, user_catalog=entries)
    report = cluster.report
    assert verdicts(report) == {"a": "passed", "b": "failed", "c": "passed"}
    figures = [(each["value"], each["limit"]) for each in report["categories"][0]["measurements"]]
    assert sorted(figures) == [(0, "value >= 3000"), (9000, "value >= 3000"), (9000, "value >= 3000")]
    cluster.output = tmp_path / "again"
    cluster.call(state="reported", name="gate")
    assert cluster.report["categories"] == report["categories"]


def test_its_own_options_are_checked(entries, tmp_path):
    asked = document({"domain": "host", "variant": "fans", "options": {"settings": {"stick": "b"}}})
    with pytest.raises(ReadinessError, match=r"settings\.stick has no effect on host/fans\. Did you mean 'stuck'"):
        Workstations(tmp_path).call(asked, user_catalog=entries)
    entries["checks/host/fans.yml"] = entries["checks/host/fans.yml"].replace("3000", "fast")
    with pytest.raises(ReadinessError, match="leastRpm"):
        Workstations(tmp_path).call(asked, user_catalog=entries)
