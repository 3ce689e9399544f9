"""Joins and resets a host. The token is in no argument, and on disk only in a private folder under /run."""

from __future__ import annotations

import contextlib
import json
import re
import ssl
import tempfile
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any

from ansible.module_utils.urls import Request, make_context

from ..errors import ReadinessError
from .machine import CONTAINERD, Machine, containerd_config, runtime

Params = Mapping[str, Any]
_SOCKET = "unix:///run/containerd/containerd.sock"


def configuration(params: Params, kubeadm_version: str) -> dict[str, Any]:
    modern = [int(number) for number in re.findall(r"\d+", kubeadm_version)[:2]] >= [1, 31]
    arguments = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in params["kubelet_args"].items()
    }
    token = {
        "apiServerEndpoint": params["endpoint"],
        "token": params["token"],
        "caCertHashes": params["ca_cert_hashes"],
    }
    return {
        "apiVersion": f"kubeadm.k8s.io/{'v1beta4' if modern else 'v1beta3'}",
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": token},
        "nodeRegistration": {
            "name": params["name"],
            "criSocket": _SOCKET,
            "taints": [{"key": "readiness.gpu/uncertified", "effect": "NoSchedule"}] if params["uncertified"] else [],
            "kubeletExtraArgs": [{"name": k, "value": v} for k, v in arguments.items()] if modern else arguments,
            "ignorePreflightErrors": params["ignore_preflight_errors"],
        },
    }


def join(machine: Machine, params: Params) -> list[str]:
    """Returns warnings. After a failure the host is as clean as before, so the next try needs no reset."""
    script = _script(params) if params["method"] == "vcluster" else ""
    if params["reset"]:
        _reset(machine, params, script)
    before = machine.read(CONTAINERD) if containerd_config(machine)["has_nvidia_settings"] else ""
    earlier_runtime = runtime(machine)
    try:
        if script:
            # Left to itself, the script resets the host first.
            _run_script(machine, params, script, "--node-name", params["name"], "--skip-reset", *params["script_args"])
        else:
            text = json.dumps(configuration(params, machine.run("kubeadm", "version", "--output=short")))
            with _private(machine, text) as file:
                machine.run("kubeadm", "join", f"--config={file}", seconds=params["seconds"])
        if not machine.read("etc/kubernetes/kubelet.conf"):
            raise ReadinessError("It ended without an error, but left no /etc/kubernetes/kubelet.conf.")
    except ReadinessError as error:
        log = machine.run("journalctl", "--unit=kubelet", "--lines=200", "--no-pager", "--output=cat", check=False)
        complaints = [line[:300] for line in log.splitlines() if re.match(r"E\d{4} |Error", line)][-3:]
        _kubeadm_reset(machine, check=False)
        said = "\nThe kubelet last said:\n" + "\n".join(complaints) if complaints else ""
        raise ReadinessError(f"{params['name']} could not join. {error}{said}\nThe attempt was undone.") from None
    finally:
        overwritten = before and machine.read(CONTAINERD) != before
        if overwritten:
            machine.write(CONTAINERD, before)
        # The script installs its own containerd and shim, but leaves one that runs already running.
        if overwritten or (earlier_runtime and runtime(machine) != earlier_runtime):
            machine.run("systemctl", "daemon-reload")
            machine.run("systemctl", "restart", "containerd")
    return [f"The join script rewrote /{CONTAINERD}. NVIDIA's settings were put back."] if overwritten else []


def reset(machine: Machine, params: Params) -> list[str]:
    _reset(machine, params, _script(params) if params["method"] == "vcluster" else "")
    return []


def _reset(machine: Machine, params: Params, script: str) -> None:
    if script:
        _run_script(machine, params, script, "--reset-only")
    else:
        _kubeadm_reset(machine, check=True)
    for link in ("cni0", "flannel.1"):  # they keep the old pod range, and the next cluster's pods then get no address
        machine.run("ip", "link", "delete", link, check=False)


def _kubeadm_reset(machine: Machine, *, check: bool) -> None:
    machine.run("kubeadm", "reset", "--force", f"--cri-socket={_SOCKET}", seconds=600, check=check)


def _script(params: Params) -> str:
    """Whole before it runs: `curl | sh` succeeds when the download fails."""
    tls = make_context(validate_certs=params["validate_certs"])
    tls.load_verify_locations(cadata=params["ca_cert"])
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # kubeadm's older certificates lack key identifiers.
    try:
        reply = Request(context=tls, timeout=60).get(f"{params['script_url']}?token={params['token']}")
        text: str = reply.read().decode(errors="replace")
    except (OSError, HTTPException) as error:  # The module masks the token in this message.
        hint = (
            " Trust its certificate there, or turn node_join_validate_certs off." if "CERTIFICATE" in str(error) else ""
        )
        raise ReadinessError(
            f"{params['name']} cannot get the join script from {params['script_url']}: {error}.{hint}"
        ) from None
    if "kubeadm" not in text or text.lstrip().startswith("<"):
        raise ReadinessError(f"What {params['script_url']} sent to {params['name']} is not a join script.")
    return text


def _run_script(machine: Machine, params: Params, script: str, *flags: str) -> None:
    with _private(machine, script) as file:
        machine.run("sh", str(file), *flags, seconds=params["seconds"])


@contextlib.contextmanager
def _private(machine: Machine, text: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="readiness-gpu-", dir=machine.root / "run") as folder:
        file = Path(folder, "join")
        file.write_text(text)
        yield file
