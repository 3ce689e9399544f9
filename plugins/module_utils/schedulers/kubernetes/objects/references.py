"""Follows an object's new name into whatever refers to it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ....model.job import Object

# A field that holds a name, or a mapping with one -> the kind that it names.
_NAMING = {
    "claimName": "PersistentVolumeClaim",
    "resourceClaimName": "ResourceClaim",
    "resourceClaimTemplateName": "ResourceClaimTemplate",
    "resourceClaimTemplate": "ResourceClaimTemplate",
    "configMap": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
}
Names = Mapping[tuple[str, str], str]  # a kind and a name -> the new name


def made_by(objects: Iterable[Object]) -> list[tuple[str, str]]:
    """The objects' kinds and names, with the claim templates that the DRA driver makes for ComputeDomains."""
    made = []
    for each in objects:
        made.append((each["kind"], each["metadata"]["name"]))
        if each["kind"] == "ComputeDomain":
            made += referred_to(each)
    return made


def referred_to(data: Any, field: str = "") -> list[tuple[str, str]]:
    name = data.get("name") if isinstance(data, dict) else data
    if field in _NAMING and isinstance(name, str):
        return [(_NAMING[field], name)]
    inner = data.items() if isinstance(data, dict) else [("", item) for item in data] if isinstance(data, list) else []
    return [found for key, value in inner for found in referred_to(value, key)]


def renamed(data: Any, names: Names, field: str = "") -> Any:
    if isinstance(data, str):
        return names.get((_NAMING.get(field, ""), data), data)
    if isinstance(data, list):
        return [renamed(item, names) for item in data]
    if isinstance(data, dict):
        return {key: renamed(value, names, field if key == "name" else key) for key, value in data.items()}
    return data
