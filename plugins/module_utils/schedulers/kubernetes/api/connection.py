"""Finds the cluster and the credentials, by kubernetes.core's option names."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubernetes import config
from kubernetes.client import Configuration

from ....errors import ReadinessError

_OVERRIDES = {
    "host": "host",
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "validate_certs": "verify_ssl",
    "proxy": "proxy",
}


@dataclass(frozen=True)
class Connection:
    configuration: Any
    origin: str
    reload: Callable[[], Connection] | None = None

    @property
    def target(self) -> str:
        return f"{self.configuration.host} ({self.origin})"


def connect(params: Mapping[str, Any]) -> Connection:
    configuration = Configuration()
    configuration.ssl_ca_cert = None
    # A host with credentials of its own must not pick up those of whichever kubeconfig is lying around.
    standalone = params.get("host") and (params.get("api_key") or params.get("client_cert"))
    if standalone and not params.get("kubeconfig") and not params.get("context"):
        origin = "host and credentials given directly"
    else:
        origin = _load(configuration, params.get("kubeconfig"), params.get("context") or None)
    for option, attribute in _OVERRIDES.items():
        if params.get(option) not in (None, ""):
            setattr(configuration, attribute, params[option])
    if params.get("api_key"):
        configuration.refresh_api_key_hook = None
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {params['api_key']}")
        if not params.get("client_cert"):  # the server would prefer a kubeconfig's certificate to the token
            configuration.cert_file = configuration.key_file = None
    configuration.host = configuration.host.rstrip("/")
    if "://" not in configuration.host:
        configuration.host = f"https://{configuration.host}"

    def reload() -> Connection:
        if (fresh := connect(params)).configuration.host != configuration.host:  # its current context was switched
            return Connection(configuration, origin)
        return fresh

    return Connection(configuration, origin, None if params.get("api_key") else reload)


def _load(configuration: Any, kubeconfig: str | Mapping[str, Any] | None, context: str | None) -> str:
    named = kubeconfig or os.environ.get("KUBECONFIG")
    where = "the given kubeconfig" if isinstance(named, Mapping) else f"kubeconfig {named or '~/.kube/config'}"
    try:
        if isinstance(named, Mapping):
            config.load_kube_config_from_dict(json.loads(json.dumps(named)), context, configuration, False)
            return f"{where}, context {context or named.get('current-context')}"
        paths = named or "~/.kube/config"
        if any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep)):
            config.load_kube_config(paths, context, configuration, persist_config=False)
            return f"{where}, context {context or config.list_kube_config_contexts(paths)[1]['name']}"
        # Last, and only if nothing was named: in a CI pod, this is rarely the cluster that the user means.
        if not named and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(configuration)
            return "this pod's service account"
    except Exception as error:  # the library lets YAML, type and OS errors through
        # A YAML error quotes the line, which may be a credential.
        cause = error if isinstance(error, config.ConfigException | OSError) else "it is not a valid kubeconfig"
        raise ReadinessError(f"Cannot use {where}: {str(cause).rstrip('.')}. Check the file and the context.") from None
    raise ReadinessError(f"No cluster to talk to: {where} does not exist. Set KUBECONFIG or certify_kubeconfig.")
