"""The modules' options, and the way a call is answered. Only this imports Ansible."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import env_fallback, missing_required_lib
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .errors import ReadinessError
from .text import printable

try:
    from .commands.analyze import analyze
    from .commands.call import Call
    from .commands.certification import certification
    from .commands.history import history
    from .commands.inspect import inspect
    from .commands.measure import measure
    from .commands.verify import verify
except ImportError as error:
    MISSING_LIBRARY: str | None = error.name or str(error)
else:
    MISSING_LIBRARY = None

Options = dict[str, dict[str, Any]]
OUTPUT_DIR = "readiness-report"


def _from_env(*names: str) -> dict[str, Any]:
    return {"fallback": (env_fallback, [f"K8S_AUTH_{name}" for name in names])}


CONNECTION_OPTIONS: Options = {
    "kubeconfig": {"type": "raw", "no_log": False, **_from_env("KUBECONFIG")},
    "context": {"type": "str", **_from_env("CONTEXT")},
    "host": {"type": "str", **_from_env("HOST")},
    "api_key": {"type": "str", "no_log": True, **_from_env("API_KEY")},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"], **_from_env("CA_CERT", "SSL_CA_CERT")},
    "client_cert": {"type": "path", "aliases": ["cert_file"], **_from_env("CLIENT_CERT", "CERT_FILE")},
    "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False, **_from_env("CLIENT_KEY", "KEY_FILE")},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"], **_from_env("VALIDATE_CERTS", "VERIFY_SSL")},
    "proxy": {"type": "str", **_from_env("PROXY")},
}
SHARED_OPTIONS: Options = {"catalog_dir": {"type": "path"}}
SCHEDULER_OPTIONS: Options = {
    name: {"type": "str"} for name in "scheduler login_host state_dir partition reservation account qos".split()
}
HOST_JOB_OPTIONS: Options = SCHEDULER_OPTIONS | {
    "setup": {"type": "str"},
    "container_runtime": {"type": "str"},
    "mounts": {"type": "raw"},
    "sudo": {"type": "bool"},
}
NODE_OPTIONS: Options = {
    "platform": {"type": "str"},
    "rack_label": {"type": "str"},
    "nodes_file": {"type": "path"},
}
RUN_OPTIONS: Options = NODE_OPTIONS | {
    "state": {
        "type": "str",
        "default": "present",
        "choices": ["present", "planned", "reported", "cancelled", "absent"],
    },
    "file": {"type": "path"},
    "definition": {"type": "raw"},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "output_dir": {"type": "path", "default": OUTPUT_DIR},
    "launcher": {"type": "str", "default": "auto"},
    "image_mirror": {"type": "str"},
    "node_health": {"type": "raw"},
    "isolate": {"type": "bool"},
    "time_budget": {"type": "str"},
    "tolerance": {"type": "raw"},
    "baseline": {"type": "path"},
    "history_dir": {"type": "path"},
    "repeat_offender_load": {"type": "str"},
    "pull_timeout": {"type": "str"},
    "start_timeout": {"type": "str"},
    "schedule_timeout": {"type": "str"},
    "queue_timeout": {"type": "str"},
}
_OWN_OPTIONS: dict[str, Options] = {
    "certification": RUN_OPTIONS
    | HOST_JOB_OPTIONS
    | {
        "categories": {"type": "list", "elements": "str"},
        "suite": {"type": "str"},
        "expect": {"type": "dict"},
        "nodes": {"type": "raw"},
        "node_selector": {"type": "raw"},
        "image": {"type": "str"},
        "image_pull_secrets": {"type": "raw", "no_log": False},
        "source_repo": {"type": "str"},
        "priority_class": {"type": "str"},
        "runtime_class": {"type": "str"},
        "tolerations": {"type": "raw"},
        "labels": {"type": "raw"},
        "annotations": {"type": "raw"},
        "queue": {"type": "str"},
        "driver_check": {"type": "bool"},
        "signing_key": {"type": "str", "no_log": True},
        "valid_for": {"type": "str"},
        "_handoff": {"type": "dict"},
    },
    "workload_run": RUN_OPTIONS
    | {"spec": {"type": "dict"}, "image": {"type": "str"}, "command": {"type": "raw"}, "num_nodes": {"type": "int"}},
    "analysis": {name: RUN_OPTIONS[name] for name in ("output_dir", "name", "tolerance")}
    | {"logs": {"type": "path"}, "expect": {"type": "dict"}},
    "history": {name: RUN_OPTIONS[name] for name in ("history_dir", "output_dir")}
    | {"reports": {"type": "list", "elements": "path"}, "simulated": {"type": "bool"}},
    "cluster_info": NODE_OPTIONS
    | SCHEDULER_OPTIONS
    | {"show": {"type": "bool", "default": False}, "expiring_within": {"type": "str", "default": "7d"}},
    "measurement_info": {
        "namespace": {"type": "str", "required": True},
        "selector": {"type": "str", "required": True},
        "log_profile": {"type": "raw"},
        "container": {"type": "str"},
    },
    "certificate_info": HOST_JOB_OPTIONS
    | {
        "certificate": {"type": "path"},
        "public_key": {"type": "str", "no_log": False},
        "evidence_dir": {"type": "path"},
        "allow_simulated": {"type": "bool", "default": False},
        "live": {"type": "bool", "default": False},
        "namespace": {"type": "str"},
    },
}


def _ignore_other_cluster(params: dict[str, Any], given: list[str]) -> None:
    """Beside a kubeconfig that the task names, or under another scheduler, K8S_AUTH_* are another cluster's."""
    elsewhere = "kubeconfig" in given or params.get("scheduler") not in (None, "kubernetes")
    for name, option in CONNECTION_OPTIONS.items() if elsewhere else ():
        if "fallback" in option and {name, *option.get("aliases", [])}.isdisjoint(given):
            params[name] = None


def options_of(module: str) -> Options:
    if module == "history":
        return _OWN_OPTIONS[module]
    return ({} if module == "analysis" else CONNECTION_OPTIONS) | SHARED_OPTIONS | _OWN_OPTIONS[module]


def missing_library() -> str | None:
    return MISSING_LIBRARY and (
        f"{missing_required_lib(MISSING_LIBRARY)} requirements.txt lists what the collection needs."
    )


def answer(module: str, arguments: dict[str, Any], **extras: Any) -> dict[str, Any]:
    """Return the module's reply. `extras` are further fields of the Call."""
    checked = ArgumentSpecValidator(options_of(module)).validate(arguments)
    if message := missing_library() or " ".join(checked.error_messages):
        return {"failed": True, "msg": f"readiness.gpu.{module}: {message}"}
    _ignore_other_cluster(params := dict(checked.validated_parameters), list(arguments))
    call = Call(params, **extras)
    works: dict[str, Callable[[Call], dict[str, Any]]] = {
        "analysis": analyze,
        "history": history,
        "cluster_info": inspect,
        "measurement_info": measure,
        "certificate_info": verify,
    }
    try:
        return works.get(module, certification)(call)
    except ReadinessError as error:
        return {"failed": True, "msg": printable(call.blanked(str(error)))}
