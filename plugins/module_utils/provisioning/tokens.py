"""Bootstrap tokens, made through the API as kubeadm and `vcluster token create` make them."""

from __future__ import annotations

import hashlib
import re
import secrets
import string
import time
from dataclasses import dataclass

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ..errors import ReadinessError
from ..model.job import Object
from ..schedulers.kubernetes.api.client import Client, url
from ..units import format_time, parse_duration
from .authorities import cluster_authority
from .values import at

_SCRIPT_ENDPOINT = "vcluster.loft.sh/join-script-endpoint"
_LONGEST = 24 * 3600


@dataclass(frozen=True)
class Target:
    """What a joining host must know of the cluster. None of it is secret."""

    endpoint: str
    ca_cert: str
    script_endpoint: str  # empty unless a vCluster names one
    networks: dict[str, str]


def target(client: Client, endpoint: str = "") -> Target:
    config = client.find(url("configmaps", "kube-system", "kubeadm-config")) or {}
    cluster = yaml.safe_load(at(config, "data.ClusterConfiguration", "")) or {}
    endpoint = endpoint or cluster.get("controlPlaneEndpoint") or (_advertised(client) if config else "")
    if not endpoint:
        raise ReadinessError(
            f"Hosts cannot join {client.target}: its ConfigMap kube-system/kubeadm-config "
            f"{'names no endpoint' if config else 'is missing'}. Is this the kubeadm cluster, or the tenant with "
            "Private Nodes, rather than its host?"
        )
    script = at(config, "metadata.annotations", {}).get(_SCRIPT_ENDPOINT, "")
    if script and not script.startswith("https://"):
        raise ReadinessError(f"The cluster's {_SCRIPT_ENDPOINT} is {script}. A token is sent over https only.")
    networks = {kind: at(cluster, f"networking.{kind}Subnet") for kind in ("pod", "service")}
    ca_cert = cluster_authority(client)
    return Target(endpoint, ca_cert, script, {kind: cidr for kind, cidr in networks.items() if cidr})


def ca_hashes(pem: str) -> list[str]:
    """kubeadm pins the public key, not the certificate."""
    keys = [certificate.public_key() for certificate in x509.load_pem_x509_certificates(pem.encode())]
    encoded = [key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for key in keys]
    return [f"sha256:{hashlib.sha256(key).hexdigest()}" for key in encoded]


def create(client: Client, ttl: str, endpoint: str, *, check_mode: bool) -> Object:
    try:
        seconds = parse_duration(ttl)
    except ValueError as error:
        raise ReadinessError(f"ttl: {error}.") from None
    if seconds > _LONGEST:
        raise ReadinessError(f"ttl: {ttl} is more than 24h. Whoever has the token can add a node until it expires.")
    found, expires = target(client, endpoint), format_time(time.time() + seconds)
    public = {
        "changed": True,
        "endpoint": found.endpoint,
        "ca_cert_hashes": ca_hashes(found.ca_cert),
        "expires": expires,
    }
    if check_mode:
        return public
    identifier, secret = _random(6), _random(16)
    labels = {"vcluster.loft.sh/token": "true", "vcluster.loft.sh/token-node-type": "worker"}
    client.ensure(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"name": f"bootstrap-token-{identifier}", "namespace": "kube-system", "labels": labels},
            "stringData": {
                "token-id": identifier,
                "token-secret": secret,
                "usage-bootstrap-signing": "true",
                "usage-bootstrap-authentication": "true",
                "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
                "description": "Made by readiness.gpu for joining nodes",
                "expiration": expires,
            },
        }
    )
    base = found.script_endpoint.rstrip("/") or f"https://{found.endpoint}"
    return public | {"id": identifier, "token": f"{identifier}.{secret}", "script_url": f"{base}/node/join"}


def revoke(client: Client, identifier: str, *, check_mode: bool) -> Object:
    if not re.fullmatch(r"[a-z0-9]{6}", identifier):
        raise ReadinessError("id must be the six characters before a token's dot.")
    address = url("secrets", "kube-system", f"bootstrap-token-{identifier}")
    exists = client.find(address) is not None
    if exists and not check_mode:
        client.delete(address)
    return {"changed": exists, "id": identifier}


def _random(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))


def _advertised(client: Client) -> str:
    """A cluster with one control plane node usually has no controlPlaneEndpoint."""
    info = client.find(url("configmaps", "kube-public", "cluster-info")) or {}
    clusters = (yaml.safe_load(at(info, "data.kubeconfig", "")) or {}).get("clusters") or [{}]
    return str(at(clusters[0], "cluster.server", "")).removeprefix("https://")
