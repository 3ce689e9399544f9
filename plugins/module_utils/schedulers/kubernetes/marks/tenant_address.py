"""Tries the address in a tenant's kubeconfig as the tenant will, and finds the certificates that it must trust."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from ....errors import ReadinessError
from ....model.job import Object
from ..api.client import Client, url
from ..api.connection import connect
from ..api.refusals import ApiError, UnreachableError

NAME = "tenant"
_PLATFORM_PROXY = re.compile(r"/kubernetes/project/[^/]+/virtualcluster/")
_UNVERIFIED: Object = {"insecure-skip-tls-verify": True}


def kubeconfig(cluster: Object, token: str, namespace: str = "") -> Object:
    context = {"cluster": NAME, "user": NAME} | ({"namespace": namespace} if namespace else {})
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": NAME,
        "clusters": [{"name": NAME, "cluster": cluster}],
        "users": [{"name": NAME, "user": {"token": token} if token else {}}],
        "contexts": [{"name": NAME, "context": context}],
    }


def working_cluster(client: Client, server: str, token: str, say: Callable[[str], object]) -> Object:
    """A kubeconfig's cluster entry with which the token logs in. Without a token, only the certificate is tried."""
    trouble = ""
    for trust in _trust_choices(client, server):
        cluster = {"server": server} | trust
        try:
            Client(connect({"kubeconfig": kubeconfig(cluster, token)}), patience=0).get("/api")
        except ApiError as error:
            if token:
                raise _refused(server, error) from None
        except UnreachableError as error:
            trouble = str(error)
            if "TLS failed" in trouble:
                continue
            # The address may be one that only the tenant's own network reaches.
            say(f"The tenant's kubeconfig was not tried, since {server} does not answer from here")
        if trust == _UNVERIFIED:
            say(f"The tenant's kubeconfig does not verify the certificate of {server}, as ours does not")
        return cluster
    raise ReadinessError(
        f"A tenant could not verify the certificate of {server}: neither the cluster's authority nor a public one "
        f"has signed it for that name. Set handoff_tenant_server to an address that the certificate names. {trouble}"
    )


def _trust_choices(client: Client, server: str) -> list[Object]:
    """The likeliest first. A proxy has a certificate of its own, and an empty choice means the public authorities."""
    ours = [_pinned(Path(client.authority).read_bytes())] if client.authority else []
    if server == client.server and client.verifies:
        return ours or [{}]
    with contextlib.suppress(ApiError):  # a handoff is not asked to have the right to read it
        own = client.get(url("configmaps", "kube-system", "kube-root-ca.crt"))
        ours.append(_pinned(own["data"]["ca.crt"].encode()))
    return [*ours, {}, *([_UNVERIFIED] if server == client.server else [])]


def _pinned(pem: bytes) -> Object:
    return {"certificate-authority-data": base64.b64encode(pem).decode()}


def _refused(server: str, error: ApiError) -> ReadinessError:
    if _PLATFORM_PROXY.search(server):
        return ReadinessError(
            f"A tenant could not log in: vCluster Platform refuses the cluster's own tokens at {server} "
            f"({error.said}). Turn on forwardToken for this tenant, as the role vcluster does, or set "
            "handoff_tenant_server to an address that leads straight to its API server."
        )
    return ReadinessError(
        f"A tenant could not log in: {server} refuses the cluster's own tokens ({error.said}). Set "
        "handoff_tenant_server to an address that leads straight to this cluster's API server."
    )
