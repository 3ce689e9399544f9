"""Lets Python keep bytecode for the collection's libraries on the controller.

Ansible's own loader compiles every file anew in each playbook, which for this collection takes about a second.
Ansible ships this file to no host.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

_LIBRARIES = (f"{__name__}.module_utils.", f"{__name__}.plugin_utils.")


class _LibraryFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Give plain files to Python's own loader. Packages stay with Ansible's."""
        if not (path and name.startswith(_LIBRARIES)):
            return None
        file = Path(path[0], f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, file) if file.is_file() else None


# Any other loader keeps bytecode already, or is that of ansible-test, which must see each import.
if any(type(finder).__name__ == "_AnsibleCollectionFinder" for finder in sys.meta_path[:1]):
    sys.meta_path.insert(0, _LibraryFinder)
