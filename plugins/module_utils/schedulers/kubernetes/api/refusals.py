"""Why a request to the API server failed, and the fix."""

from __future__ import annotations

import json
import re
from typing import Any

import urllib3

from ....errors import ReadinessError, SetupError

_NO_ROLE = re.compile(r'User ".*" cannot ')


class ApiError(SetupError):
    """The server answered, and said no."""

    def __init__(self, status: int, said: str, token: str = "") -> None:
        super().__init__(f"The API server refused a request: {said.rstrip('.')}. {advice(status, said)}".strip())
        self.status = status
        self.said = said
        self.token = token  # to go on with a list whose own has expired

    @property
    def ends_the_run(self) -> bool:
        return self.status != 401  # fresh credentials can still resume it

    @property
    def is_about_the_caller(self) -> bool:
        return self.status == 401 or (self.status == 403 and bool(_NO_ROLE.search(self.said)))


class UnreachableError(ReadinessError):
    """The server did not answer, or could not."""


def advice(status: int | None, said: str) -> str:
    """The fix for a refusal, whether it came as a reply or in an event."""
    if "violates PodSecurity" in said:
        return (
            "The checks run as root with IPC_LOCK, so they need the Pod Security level 'privileged'. Set "
            "certify_namespace to a new namespace, which is then made with that level, or label this one "
            "pod-security.kubernetes.io/enforce=privileged yourself."
        )
    if "must specify" in said and "quota" in said:
        return "Add a LimitRange with generous defaults, or set certify_namespace to a namespace without this quota."
    if "quota" in said:
        return "Raise the ResourceQuota, lower maxConcurrent, or set certify_namespace to a namespace without one."
    if "being terminated" in said:
        return "Wait until the namespace is gone, or set certify_namespace to another."
    if "backoffLimitPerIndex" in said:
        return "The cluster needs Kubernetes 1.29 or later."
    if status == 401:
        return "The credentials are wrong or have expired: renew the kubeconfig or the token."
    if _NO_ROLE.search(said):
        return "Grant that permission, or use other credentials."
    return "Check the cluster's admission policies for this namespace." if status in (None, 400, 403, 422) else ""


def refusal_in(response: Any) -> ApiError:
    try:
        status = json.loads(response.data)
        return ApiError(response.status, str(status["message"]), (status.get("metadata") or {}).get("continue", ""))
    except (ValueError, KeyError, TypeError):
        said = f"HTTP {response.status} {' '.join(response.data[:200].decode(errors='replace').split())}"
        return ApiError(response.status, said.strip())


def network_trouble(error: Exception) -> str:
    if isinstance(error, urllib3.exceptions.SSLError):
        return f"TLS failed ({error}). Check the kubeconfig's certificates, or certify_ca_cert."
    cause = getattr(error.__cause__, "strerror", None) or ("timed out" if "timed out" in str(error) else str(error))
    return f"{cause}. Check that the cluster is up, and that KUBECONFIG or certify_host points to it."
