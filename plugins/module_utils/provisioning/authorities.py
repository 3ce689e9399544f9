"""A cluster's certificate authority, which tells it from every other cluster."""

from __future__ import annotations

from ..schedulers.kubernetes.api.client import Client, url


def cluster_authority(client: Client) -> str:
    return str(client.get(url("configmaps", "kube-system", "kube-root-ca.crt"))["data"]["ca.crt"])


def certificates(pem: str) -> set[str]:
    """Each one of a bundle, however its lines are wrapped."""
    return {"".join(part.split()) for part in pem.split("-----END CERTIFICATE-----") if part.strip()}
