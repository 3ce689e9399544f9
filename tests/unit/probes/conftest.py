import sys

import pytest
from support import ROOT
from support.machine import Machine


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "catalog/probes")
    yield Machine(tmp_path, monkeypatch, capsys)
    for file in (ROOT / "catalog/probes").glob("*.py"):
        sys.modules.pop(file.stem, None)
