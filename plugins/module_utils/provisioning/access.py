"""Reduces the ways of naming a cluster to one self-contained kubeconfig, which every tool is then handed.

kubernetes.core lets K8S_AUTH_* win over a kubeconfig, and command-line tools never see those variables. Either would
send a tenant's work to its host.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client
from ..schedulers.kubernetes.api.connection import Connection, connect
from ..text import decode, normalise

_PATIENCE = 10.0
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_TRUST_FIELDS = ("certificate-authority", "insecure-skip-tls-verify")
_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_VARIABLES = {
    "kubeconfig": ["KUBECONFIG"],
    "context": ["CONTEXT"],
    "host": ["HOST"],
    "api_key": ["API_KEY"],
    "ca_cert": ["CA_CERT", "SSL_CA_CERT"],
    "client_cert": ["CLIENT_CERT", "CERT_FILE"],
    "client_key": ["CLIENT_KEY", "KEY_FILE"],
    "validate_certs": ["VALIDATE_CERTS", "VERIFY_SSL"],
    "proxy": ["PROXY"],
}


@dataclass(frozen=True)
class Access:
    cluster: Object
    user: Object
    context: str
    origin: str

    def kubeconfig(self, name: str = "readiness-gpu") -> Object:
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": self.cluster}],
            "users": [{"name": name, "user": self.user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }

    @property
    def secrets(self) -> list[str]:
        return [self.user[key] for key in ("token", "password", "client-key-data") if self.user.get(key)]

    def client(self) -> Client:
        loaded = connect({"kubeconfig": self.kubeconfig(), "proxy": self.cluster.get("proxy-url")})
        return Client(Connection(loaded.configuration, self.origin), _PATIENCE)


def absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def resolve(given: Mapping[str, Any], environ: Mapping[str, str]) -> Access:
    """A kubeconfig or host that is given is the whole truth. Only without either does the environment count."""
    options = {name: value for name, value in given.items() if value not in (None, "")}
    if not options.keys() & {"kubeconfig", "host"}:
        options = _from_environment(environ) | options
    standalone = options.get("host") and options.keys() & {"api_key", "client_cert"}
    named = options.get("kubeconfig") or environ.get("KUBECONFIG")
    if standalone and not options.keys() & {"kubeconfig", "context"}:
        base = Access({}, {}, "", "host and credentials given directly")
    elif not named and not options.get("context") and _in_a_pod(environ):
        server = f"https://{environ['KUBERNETES_SERVICE_HOST']}:{environ.get('KUBERNETES_SERVICE_PORT', 443)}"
        cluster = {"server": server, "certificate-authority": f"{_SERVICE_ACCOUNT}/ca.crt"}
        base = Access(cluster, {"tokenFile": f"{_SERVICE_ACCOUNT}/token"}, "", "this pod's service account")
    else:
        base = _from_files(named or "~/.kube/config", options.get("context"))
    return _overridden(base, options)


def from_text(text: str, origin: str) -> Access:
    return _select([(text, Path.cwd())], None, origin)


def _in_a_pod(environ: Mapping[str, str]) -> bool:
    return "KUBERNETES_SERVICE_HOST" in environ and not Path("~/.kube/config").expanduser().exists()


def _from_environment(environ: Mapping[str, str]) -> dict[str, Any]:
    return {
        option: value
        for option, names in _VARIABLES.items()
        for name in reversed(names)
        if (value := environ.get(f"K8S_AUTH_{name}"))
    }


def _from_files(paths: str, context: str | None) -> Access:
    files = [file for path in paths.split(os.pathsep) if (file := Path(absolute(path))).is_file()]
    if not files:
        raise ReadinessError(f"No cluster to talk to: kubeconfig {paths} does not exist. Check the path.")
    try:
        texts = [(normalise(decode(file.read_bytes())), file.parent) for file in files]
    except OSError as error:
        raise ReadinessError(f"Cannot read kubeconfig {error.filename}: {error.strerror}.") from None
    return _select(texts, context, f"kubeconfig {paths}")


def _select(texts: list[tuple[str, Path]], context: str | None, origin: str) -> Access:
    """As kubectl merges files: the first to define a name wins."""
    found: dict[tuple[str, str], Object] = {}
    try:
        for text, folder in texts:
            config = yaml.safe_load(text) or {}
            context = context or config.get("current-context")
            for kind in ("cluster", "user", "context"):
                for entry in config.get(f"{kind}s") or []:
                    found.setdefault((kind, entry["name"]), _anchored(entry[kind] or {}, folder))
        if ("context", context) not in found:
            known = ", ".join(name for kind, name in found if kind == "context") or "none"
            raise ReadinessError(f"Cannot use {origin}: it has no context '{context or ''}'. It has: {known}.")
        chosen = found["context", str(context)]
        cluster, user = found["cluster", chosen["cluster"]], found.get(("user", chosen.get("user", "")), {})
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):  # their messages may quote a credential
        raise ReadinessError(f"Cannot use {origin}: it is not a valid kubeconfig.") from None
    return Access(cluster, user, str(context), f"{origin}, context {context}")


def _anchored(entry: Object, folder: Path) -> Object:
    entry = entry | {field: str(folder / entry[field]) for field in _FILE_FIELDS if entry.get(field)}
    if "/" in (command := (entry.get("exec") or {}).get("command", "")):
        entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return entry


def _overridden(base: Access, options: Mapping[str, Any]) -> Access:
    cluster, user = dict(base.cluster), dict(base.user)
    if host := options.get("host"):
        cluster["server"] = host if "://" in host else f"https://{host}"
    if "proxy" in options:
        cluster["proxy-url"] = options["proxy"]
    unverified = str(options.get("validate_certs")).lower() in ("false", "no", "0")
    if unverified or "ca_cert" in options:
        cluster = {key: value for key, value in cluster.items() if not key.startswith(_TRUST_FIELDS)}
        cluster |= (
            {"insecure-skip-tls-verify": True}
            if unverified
            else {"certificate-authority": absolute(options["ca_cert"])}
        )
    if options.keys() & {"api_key", "client_cert"}:
        files = {"client-certificate": options.get("client_cert"), "client-key": options.get("client_key")}
        user = {field: absolute(path) for field, path in files.items() if path}
        user |= {"token": options["api_key"]} if "api_key" in options else {}
    return Access(cluster, user, base.context, base.origin)


def reworded(message: str, variable: str) -> str:
    """The client's advice names certify's variables."""
    message = message.replace(", or certify_ca_cert", "").replace("KUBECONFIG or certify_host", variable)
    return message.replace("KUBECONFIG or certify_kubeconfig", variable)
