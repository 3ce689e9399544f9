"""Installs pip into one of ansible-test's environments, which would otherwise fetch get-pip.py from Ansible's site."""

import ensurepip
import runpy
import sys
import sysconfig
from pathlib import Path

# Debian keeps the wheel in a folder of its own.
folders = filter(None, [Path(ensurepip.__file__).with_name("_bundled"), sysconfig.get_config_var("WHEEL_PKG_DIR")])
sys.path.insert(0, str(next((wheel for folder in folders for wheel in Path(folder).glob("pip-*.whl")), "")))
sys.argv[1:] = ["install", "--ignore-installed", *(word for word in sys.argv[1:] if word.startswith("pip=="))]
runpy.run_module("pip", run_name="__main__")
