"""Asks the cluster for what its Node objects do not tell. It changes nothing, and makes do without permission."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from ....model.job import Object
from ..api.client import Client
from ..api.refusals import ApiError
from .survey import Survey, installs_gib_plugin, read_device_classes, read_networks, read_slices, read_tcpxo_plugins

T = TypeVar("T")

_DRA_VERSIONS = ("v1", "v1beta2", "v1beta1")


def survey(client: Client) -> Survey:
    """One request on a cluster that has neither DRA, Multus nor GKE's networking."""
    groups = _unless_refused(lambda: client.get("/apis")["groups"])
    if groups is None:
        return Survey()
    served = {version["groupVersion"] for group in groups for version in group["versions"]}

    def listed(api: str, resource: str, read: Callable[[Iterable[Object]], T]) -> T | None:
        return _unless_refused(lambda: read(client.items(f"/apis/{api}/{resource}") if api in served else []))

    dra = next((version for version in _DRA_VERSIONS if f"resource.k8s.io/{version}" in served), None)
    on_gke = any(group["name"] == "networking.gke.io" for group in groups)
    devices = listed(f"resource.k8s.io/{dra}", "resourceslices", read_slices)
    installers: list[Object] | None = listed("apps/v1", "namespaces/kube-system/daemonsets", list) if on_gke else None
    return Survey(
        devices=devices,
        dra_version=dra,
        compute_domains="resource.nvidia.com/v1beta1" in served,
        tcpxo_plugins=None if installers is None else read_tcpxo_plugins(installers),
        networks=listed("k8s.cni.cncf.io/v1", "network-attachment-definitions", read_networks),
        device_classes=listed(f"resource.k8s.io/{dra}", "deviceclasses", read_device_classes) if devices else None,
        gib_plugin=None if installers is None else installs_gib_plugin(installers),
    )


def _unless_refused(ask: Callable[[], T]) -> T | None:
    try:
        return ask()
    except ApiError as error:
        if error.status in (403, 404):
            return None
        raise
