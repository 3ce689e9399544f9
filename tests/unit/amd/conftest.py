import importlib
import sys

import pytest
from support import ROOT
from support.amd import AmdMachine


@pytest.fixture
def probes(monkeypatch):
    """Imports a program of catalog/probes/ as a job on AMD's GPUs would."""
    monkeypatch.syspath_prepend(ROOT / "catalog/probes")
    monkeypatch.setenv("PROBE_VENDOR", "amd")
    yield importlib.import_module
    for file in (ROOT / "catalog/probes").glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture
def machine(probes, tmp_path, monkeypatch, capsys):
    return AmdMachine(tmp_path, monkeypatch, capsys)
