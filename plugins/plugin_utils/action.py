"""What the actions share. Each reads the controller's files, and runs its module's code in the task's own worker."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.ansible_glue import answer, options_of
from ..module_utils.credentials import without_credentials
from ..module_utils.errors import ReadinessError
from ..module_utils.text import decode
from . import in_worker
from .catalog import read_catalog
from .inventory import AnsibleInventory
from .plain import plain
from .role_variables import check_variables, role_of

display = Display()
_LARGEST_FILE = 256 << 20  # thousands of saved nodes fit


class Interrupted(BaseException):
    """Ends the call where it is, which the journal makes safe."""


class ClusterAction(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _supports_async = False

    def arguments(self) -> dict[str, Any]:
        """The task's arguments as plain data. An empty one is unset, as role defaults and surveys give them."""
        return {name: value for name, value in plain(self._task.args).items() if value not in (None, "", [], {})}

    def extras(self) -> dict[str, Any]:
        return {"catalog_data": read_catalog()}

    def check_role(self, arguments: dict[str, Any], task_vars: Any) -> None:
        if role := role_of(self._task):
            others = ["handoff"] if "_handoff" in arguments else ["analyze"] if self.module == "analysis" else []
            others = ["recheck"] if arguments.get("_handoff", {}).get("step") == "recheck" else others
            check_variables(self, task_vars, [role, *others, *(["certify"] if role == "history" else [])])

    @property
    def module(self) -> str:
        return str(self._task.resolved_action.rpartition(".")[2])

    def prepared(self, arguments: dict[str, Any], extras: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        """The arguments to call the module with. It is told of a refusal, since it must replace an earlier report."""
        options = options_of(self.module)
        try:
            self.check_role(arguments, task_vars)
            self.attach_files(arguments, extras)
            checked = ArgumentSpecValidator(options).validate(arguments)
            if checked.error_messages:
                raise ReadinessError(f"readiness.gpu.{self.module}: {' '.join(checked.error_messages)}")
        except ReadinessError as error:
            extras["refusal"] = str(error)
            kept = {
                name: arguments.get(name) for name in ("output_dir", "name", "namespace", "state") if name in options
            }
            return {
                name: value
                for name, value in kept.items()
                if isinstance(value, str) and value in options[name].get("choices", [value])
            }
        return arguments

    def find_file(self, name: str) -> Path:
        file = Path(name).expanduser()
        return (file if file.exists() else Path(self._find_needle("files", name))).absolute()

    def read_file(self, name: str, variable: str) -> str:
        """Read here and passed as text, so that Ansible never templates a user's document."""
        file = Path(name).expanduser()
        try:
            with self.find_file(name).open("rb") as stream:
                if len(data := stream.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
                    raise ReadinessError(f"{variable}: {file.absolute()} is over 256 MiB. Check the path.")
            return decode(data)
        except AnsibleError:
            raise ReadinessError(f"{variable}: there is no file {file.absolute()}. Check the path.") from None
        except OSError as error:
            raise ReadinessError(f"{variable}: cannot read {file.absolute()}: {error.strerror}.") from None

    def read_key(self, given: str, variable: str) -> str:
        """The key itself, or a path to it, which may be vaulted. What is neither may be a secret, so is not quoted."""
        if "-----BEGIN" in given or given.startswith(("ssh-ed25519 ", "ecdsa-sha2-")):
            return given
        try:
            return decode(self._loader._get_file_contents(str(self.find_file(given)))[0]) or " "
        except (AnsibleError, OSError, ValueError):
            raise ReadinessError(f"{variable} is neither a key in PEM nor the path of a readable file.") from None

    def attach_files(self, arguments: dict[str, Any], extras: dict[str, Any]) -> None:
        if "nodes_file" in arguments:
            extras["nodes"] = self.read_file(arguments["nodes_file"], "certify_nodes_file")
        if "catalog_dir" in arguments:
            folder = Path(arguments["catalog_dir"]).expanduser().absolute()
            found = [file.relative_to(folder) for file in sorted(folder.rglob("*.y*ml"))]
            # Editors and ConfigMap mounts leave hidden copies about.
            visible = [file for file in found if not any(part.startswith(".") for part in file.parts)]
            if not visible:
                raise ReadinessError(f"certify_catalog_dir: there is no YAML file under {folder}. Check the path.")
            extras["user_catalog"] = {
                file.as_posix(): self.read_file(str(folder / file), "certify_catalog_dir") for file in visible
            }

    def call_module(self, arguments: dict[str, Any], extras: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        if self._connection.transport.rpartition(".")[2] != "local" or self._connection.become:
            raise ReadinessError(
                f"readiness.gpu.{self.module} works on the controller, as the playbook's own user. Run it in a play "
                "on localhost, or with delegate_to: localhost, and without become."
            )
        playbook = os.getppid()

        def check_in() -> None:
            if os.getppid() != playbook:
                raise Interrupted

        # A worker ends without the handlers by which libraries remove their temporary files, keys among them.
        tempfile.tempdir = constants.DEFAULT_LOCAL_TMP
        own = {
            "show": display.display,
            "check_in": check_in,
            "inventory": AnsibleInventory(self._play_context, task_vars),
        }
        with in_worker.environment(in_worker.task_environment(self)):
            reply = answer(self.module, arguments, check_mode=self._task.check_mode, **extras, **own)
        if text := reply.pop("_text", ""):
            display.display(f"\n{text}")
        return reply

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self.act(task_vars)
        except ReadinessError as error:
            return {"failed": True, "msg": without_credentials(str(error))}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self, task_vars: Any) -> dict[str, Any]:
        raise NotImplementedError
