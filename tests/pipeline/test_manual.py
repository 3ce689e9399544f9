"""Follows the manual from the first run onwards, and compares the output that it shows."""

import subprocess

from support import ROOT
from support.manual import Command, Shell, tour
from support.playbooks import environment


def test_the_tour(tmp_path):
    shell = Shell(tmp_path, environment(HOME=tmp_path))
    try:
        for command in tour():
            shell.run(command)
    finally:
        subprocess.run([ROOT / "tests/lab/lab", "down", tmp_path / "practice"], capture_output=True, check=False)


def test_the_readme_s_demo_and_requirements(tmp_path):
    shell = Shell(tmp_path, environment(HOME=tmp_path))
    shell.run(Command("make demo", 0, "Planted: gpu-0005. Found: gpu-0005."))
    shell.run(Command("source .venv/bin/activate; pip install -r requirements.txt --no-index", 0, ""))
