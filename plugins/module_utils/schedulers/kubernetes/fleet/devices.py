"""How a pod asks for devices other than by a resource limit: DRA claims, and GKE's networks."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....model.job import Object


@dataclass(frozen=True)
class Wanted:
    device_class: str
    count: int
    selector: str | None = None  # CEL, which narrows the class


def class_holding(driver: str, classes: Mapping[str, Sequence[str]]) -> str | None:
    """A class that asks for nothing but this driver, and perhaps for RDMA."""
    of_driver = f'device.driver=="{driver}"'
    rdma = f'device.attributes["{driver}"].rdma'
    for name, selectors in sorted(classes.items()):
        terms = {term for each in selectors for term in re.sub(r"\s", "", each).replace("'", '"').split("&&")}
        if of_driver in terms and terms <= {of_driver, rdma, f"{rdma}==true", f"has({rdma})"}:
            return name
    return None


def claim_template(name: str, wanted: Wanted, version: str | None) -> Object:
    terms: Object = {"deviceClassName": wanted.device_class, "allocationMode": "ExactCount", "count": wanted.count}
    if wanted.selector:
        terms["selectors"] = [{"cel": {"expression": wanted.selector}}]
    request = {"name": name} | (terms if version == "v1beta1" else {"exactly": terms})
    return {
        "apiVersion": f"resource.k8s.io/{version or 'v1'}",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name},
        "spec": {"spec": {"devices": {"requests": [request]}}},
    }


def claiming(name: str) -> Object:
    """The part of a pod that takes a claim from the template of that name."""
    container = {"name": "node", "resources": {"claims": [{"name": name}]}}
    return {"spec": {"resourceClaims": [{"name": name, "resourceClaimTemplateName": name}], "containers": [container]}}


def attaching(interfaces: Mapping[str, str]) -> Object:
    """The part of a pod that joins GKE's networks, given by their interface in the pod."""
    listed = [{"interfaceName": name, "network": to} for name, to in {"eth0": "default", **interfaces}.items()]
    annotations = {"networking.gke.io/default-interface": "eth0", "networking.gke.io/interfaces": json.dumps(listed)}
    return {"metadata": {"annotations": annotations}}
