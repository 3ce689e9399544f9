"""The inventory's hosts, reached through Ansible's own connection plugins with each host's own settings."""

from __future__ import annotations

import os
import threading
from functools import cached_property
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.loader import become_loader, connection_loader

from ..module_utils.errors import ReadinessError, UnreachableHostError
from .plain import plain

# Without these, a call to a host that dies would never return. The user's own settings come first, and so win.
_KEEP_ALIVE = "-o ServerAliveInterval=10 -o ServerAliveCountMax=3"


class AnsibleInventory:
    def __init__(self, play_context: Any, task_vars: Any) -> None:
        self._play_context, self._task_vars = play_context, task_vars

    def group(self, name: str) -> list[str]:
        return [str(host) for host in self._task_vars["groups"].get(name, [])]

    def host(self, name: str) -> AnsibleHost | None:
        if name not in self._known:
            return None
        try:
            return AnsibleHost(name, self._task_vars["hostvars"][name], self._play_context)
        except AnsibleError as error:
            raise ReadinessError(f"The connection settings of {name} cannot be used: {error}") from None

    @cached_property
    def _known(self) -> set[str]:
        return set(self.group("all"))


class AnsibleHost:
    """Its variables are all read here, since Ansible's templating works only in the task's own thread."""

    def __init__(self, name: str, variables: Any, play_context: Any) -> None:
        self.name, self._variables, self._lock = name, variables, threading.Lock()
        self._play_context = play_context.copy()
        self._play_context.no_log = True  # at -vvv the plugin would print every answer
        self._play_context.remote_addr = self._value("ansible_host") or name
        becomes = boolean(self._value("ansible_become") or context.CLIARGS.get("become") or False)
        self._read = {
            "ansible_become": becomes,
            "ansible_python_interpreter": self._value("ansible_python_interpreter"),
        }
        self._connections = {as_root: self._connect(as_root) for as_root in {False, becomes}}

    def variable(self, name: str) -> Any:
        return self._read[name] if name in self._read else self._value(name)

    def execute(self, command: str, data: bytes, *, as_root: bool) -> tuple[int, bytes, bytes]:
        connection = self._connections[as_root]
        with self._lock:
            try:
                if as_root:
                    command = connection.become.build_become_command(command, connection._shell)
                code, out, err = connection.exec_command(command, in_data=data, sudoable=as_root)
            except AnsibleError as error:
                said = str(error).strip().rpartition("\n")[2].removeprefix("Failed to connect to the host via ssh: ")
                raise UnreachableHostError(f"{self.name} does not answer ({said.rstrip('.')}).") from None
        return code, out, err

    def _value(self, name: str) -> Any:
        return plain(self._variables[name]) if name in self._variables else None

    def _connect(self, as_root: bool) -> Any:
        kind = self._value("ansible_connection") or context.CLIARGS.get("connection") or constants.DEFAULT_TRANSPORT
        connection = connection_loader.get(kind, self._play_context, ansible_playbook_pid=str(os.getppid()))
        if not connection:
            raise AnsibleError(f"there is no connection plugin '{kind}'.")
        self._configure(connection, "connection", password=self._play_context.password)
        if connection.has_option("ssh_extra_args"):
            connection.set_option("ssh_extra_args", f"{connection.get_option('ssh_extra_args') or ''} {_KEEP_ALIVE}")
        if as_root:
            method = self._value("ansible_become_method") or context.CLIARGS.get("become_method") or "sudo"
            if not (become := become_loader.get(method)):
                raise AnsibleError(f"there is no become plugin '{method}'.")
            self._configure(become, "become", become_pass=self._play_context.become_pass)
            connection.set_become_plugin(become)
        return connection

    def _configure(self, plugin: Any, kind: str, **prompted: str | None) -> None:
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        given = {name: self._value(name) for name in names if name in self._variables}
        plugin.set_options(task_keys={name: value for name, value in prompted.items() if value}, var_options=given)
