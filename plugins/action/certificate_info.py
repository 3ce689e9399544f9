"""Hands the certificate_info module the certificate and the key."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import ReadinessError
from .certification import ActionModule as Certification


class ActionModule(Certification):
    def attach_files(self, arguments: dict[str, Any], extras: dict[str, Any]) -> None:
        if not {"certificate", "public_key"} <= arguments.keys():
            raise ReadinessError("Give verify_certificate and verify_public_key.")
        arguments["public_key"] = self.read_key(arguments.pop("public_key"), "verify_public_key")
        extras["certificate"] = self.read_file(arguments["certificate"], "verify_certificate")
        arguments["certificate"] = str(self.find_file(arguments["certificate"]))
        super().attach_files(arguments, extras)
