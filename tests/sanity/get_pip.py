"""Installs pip into one of ansible-test's environments, which would otherwise fetch get-pip.py from Ansible's site."""

import ensurepip
import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"), "")))
sys.argv[1:] = ["install", "--ignore-installed", *(word for word in sys.argv[1:] if word.startswith("pip=="))]
runpy.run_module("pip", run_name="__main__")
