"""A kubeconfig for the tenant, with a token that expires."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import yaml

from ....documents.handoff_policy import Policy
from ....errors import ReadinessError
from ....model.job import Object
from ....reports.files import write
from ....units import parse_duration
from ..api.client import Client, url
from ..api.editing import update
from ..api.refusals import ApiError
from . import confinement, tenant_address
from .confinement import ADMISSION, MARK, RBAC

# The account is outside the tenant's namespace, where a pod could mount a token of it that is renewed for ever.
_NAMESPACE, _NAME, _ACCOUNT = "kube-system", tenant_address.NAME, confinement.NAME
_COLLECTIONS = {
    "Namespace": url("namespaces"),
    "ClusterRole": f"/apis/{RBAC}/v1/clusterroles",
    "ValidatingAdmissionPolicy": f"/apis/{ADMISSION}/v1/validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": f"/apis/{ADMISSION}/v1/validatingadmissionpolicybindings",
}
_POLICY_SECONDS = 30
_SHORTEST_TOKEN = 600


def permissions(policy: Policy) -> dict[str, list[str]]:
    needs = {f"clusterrolebindings.{RBAC}": ["get", "create", "delete"]}
    if policy.tenant_role:
        return needs
    made = ["namespaces", f"validatingadmissionpolicies.{ADMISSION}", f"validatingadmissionpolicybindings.{ADMISSION}"]
    needs |= {f"rolebindings.{RBAC}": ["get", "create", "delete"], "secrets": ["create"]}
    needs |= {f"clusterroles.{RBAC}": ["get", "create", "update", "escalate", "bind"]}
    return needs | {resource: ["get", "create", "update"] for resource in made}


def require_room(client: Client, policy: Policy) -> None:
    """That the kubeconfig can be issued, and that doing so takes over nothing of anyone else's."""
    if (file := _file(policy)).exists() and not _is_a_tenant_s(file):
        raise ReadinessError(f"handoff_tenant_kubeconfig: {file} exists, and is no tenant's kubeconfig. Name another.")
    # The tenant's account does not exist yet. Another's token is sent only where our own credentials go anyway.
    token = "" if policy.tenant_server else _token(client, "default", _SHORTEST_TOKEN)["token"]
    tenant_address.working_cluster(client, policy.tenant_server or client.server, token, say=lambda _: None)
    if policy.tenant_role:
        if not client.find(f"{_COLLECTIONS['ClusterRole']}/{policy.tenant_role}"):
            raise ReadinessError(f"handoff_tenant_role: the cluster has no ClusterRole '{policy.tenant_role}'.")
        return
    if not client.find(_COLLECTIONS["ValidatingAdmissionPolicy"]):
        raise ReadinessError("Confining a tenant takes Kubernetes 1.30 or later. Upgrade, or set handoff_tenant_role.")
    found = client.find(url("namespaces", name=_namespace(policy)))
    if found and not MARK.items() <= (found["metadata"].get("labels") or {}).items():
        raise ReadinessError(
            f"Namespace {_namespace(policy)} exists, and a tenant there would gain its service accounts' rights. "
            "Name a new one with handoff_tenant_namespace."
        )


def issue(client: Client, policy: Policy, say: Callable[[str], object]) -> tuple[Path, str]:
    """The file, and when its token expires: the server may grant less than was asked."""
    metadata = {"name": _ACCOUNT, "namespace": _NAMESPACE, "labels": MARK}
    client.ensure({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    namespace = "" if policy.tenant_role else _confine(client, _namespace(policy))
    _bind(client, f"/apis/{RBAC}/v1/clusterrolebindings", policy.tenant_role or confinement.NODE_READER)
    granted = _token(client, _ACCOUNT, round(parse_duration(policy.tenant_lifetime)))
    cluster = tenant_address.working_cluster(client, policy.tenant_server or client.server, granted["token"], say)
    config = tenant_address.kubeconfig(cluster, granted["token"], namespace)
    file = _file(policy)
    try:
        write(file, yaml.safe_dump(config), 0o600)
    except OSError as error:
        raise ReadinessError(f"handoff_tenant_kubeconfig: cannot write {file}: {error.strerror}.") from None
    return file, granted["expirationTimestamp"]


def _token(client: Client, account: str, seconds: int) -> Object:
    address = f"{url('serviceaccounts', _NAMESPACE, account)}/token"
    granted: Object = client.request("POST", address, body={"spec": {"expirationSeconds": seconds}})["status"]
    return granted


def _file(policy: Policy) -> Path:
    return Path(policy.tenant_kubeconfig).expanduser().absolute()


def _namespace(policy: Policy) -> str:
    return policy.tenant_namespace or _NAME


def _is_a_tenant_s(file: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, yaml.YAMLError, KeyError, TypeError):
        config = yaml.safe_load(file.read_text())
        return config is None or [user["name"] for user in config["users"]] == [_NAME]
    return False


def _confine(client: Client, namespace: str) -> str:
    for manifest in (*confinement.admission(), confinement.namespace(namespace), *confinement.roles()):
        _apply(client, manifest)
    _await_admission(client, namespace)
    _bind(client, f"/apis/{RBAC}/v1/namespaces/{namespace}/rolebindings", confinement.WORKLOADS)
    return namespace


def _apply(client: Client, manifest: Object) -> None:
    def restore(found: Object) -> None:
        found["metadata"].setdefault("labels", {}).update(manifest["metadata"]["labels"])
        found.update({part: manifest[part] for part in ("spec", "rules") if part in manifest})

    collection = _COLLECTIONS[manifest["kind"]]
    if not _create(client, collection, manifest):
        update(client, f"{collection}/{manifest['metadata']['name']}", restore)


def _create(client: Client, collection: str, manifest: Object) -> bool:
    try:
        client.request("POST", collection, body=manifest)
    except ApiError as error:
        if error.status != 409:
            raise
        return False
    return True


def _await_admission(client: Client, namespace: str) -> None:
    """The API server takes a moment to put a new policy in force, and the tenant gets no rights before that."""
    metadata = {
        "name": "probe",
        "namespace": namespace,
        "annotations": {"kubernetes.io/service-account.name": "default"},
    }
    secret = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": metadata}
    give_up_at = time.monotonic() + _POLICY_SECONDS
    while time.monotonic() < give_up_at:
        try:
            client.create(secret, dry_run=True)
        except ApiError as error:
            if confinement.NAME in error.said:
                return
            raise
        time.sleep(0.25)
    raise ReadinessError(f"The API server does not enforce the policy {confinement.NAME}, so no kubeconfig is issued.")


def _bind(client: Client, collection: str, role: str) -> None:
    wanted = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    if (client.find(f"{collection}/{_ACCOUNT}") or {}).get("roleRef") != wanted:
        client.delete(f"{collection}/{_ACCOUNT}")  # a binding's role cannot be changed
        subjects = [{"kind": "ServiceAccount", "name": _ACCOUNT, "namespace": _NAMESPACE}]
        _create(
            client,
            collection,
            {"metadata": {"name": _ACCOUNT, "labels": MARK}, "roleRef": wanted, "subjects": subjects},
        )
