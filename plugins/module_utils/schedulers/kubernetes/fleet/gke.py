"""The extra networks of a GKE node, each of which is one NIC."""

from __future__ import annotations

import json
from collections.abc import Mapping

NETWORK_PREFIX = "networking.gke.io.networks/"


def is_nic(resource: str) -> bool:
    """GKE also advertises the pod network, and the addresses of each network."""
    return resource != f"{NETWORK_PREFIX}default" and not resource.endswith(".IP")


def in_host_order(annotations: Mapping[str, str]) -> tuple[str, ...]:
    """The networks' resources, by the number of the host's interface; none if the node does not say."""
    try:
        interfaces = {nic["birthIP"]: nic["birthName"] for nic in json.loads(annotations["networking.gke.io/nic-info"])}
        attached = json.loads(annotations["networking.gke.io/north-interfaces"])
        names = {each["network"]: interfaces[each["ipAddress"]] for each in attached}
        return tuple(NETWORK_PREFIX + network for network in sorted(names, key=lambda n: (len(names[n]), names[n])))
    except (KeyError, TypeError, ValueError):
        return ()
