"""Helm's records, and what the roles conclude from them."""

import base64
import gzip
import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning import releases, vcluster_platform
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from support.roles import Objects, settings


def secret(packed):
    data = {"release": base64.b64encode(base64.b64encode(packed)).decode()}
    return {"type": "helm.sh/release.v1", "metadata": {"namespace": "n"}, "data": data}


def record(name, revision=1, status="deployed", version="1.0.0", chart="chart"):
    info = {"status": status, "last_deployed": "2026-01-01T00:00:00.123456789+02:00", "deleted": ""}
    chart = {"metadata": {"name": chart, "version": version}}
    return gzip.compress(json.dumps({"name": name, "version": revision, "info": info, "chart": chart}).encode())


def test_the_newest_revision_counts():
    records = [record("a", 10, "failed"), record("a", 9), record("b", 2, "uninstalled"), record("b", 1, "failed")]
    found = releases.installed(Objects(secrets=map(secret, records)))
    assert [(each.name, each.revision, each.status) for each in found] == [("a", 10, "failed")]


@pytest.mark.parametrize(
    "damaged",
    [b"", b"text", record("x")[:40], record("x")[:10] + b"\xff" * 40, gzip.compress(b"[]"), gzip.compress(b"{}")],
    ids=["empty", "not gzip", "cut", "garbled", "a list", "no fields"],
)
def test_a_damaged_record_hides_no_other(damaged):
    found = releases.installed(Objects(secrets=[secret(damaged), secret(record("a"))]))
    assert [each.name for each in found] == ["a"]


def test_a_newer_platform_is_not_taken_back(tmp_path):
    task = Task("vcluster", tmp_path, {}, print)
    task.client = Objects(secrets=[secret(record("loft", version="4.12.1", chart="vcluster-platform"))])
    with pytest.raises(ReadinessError, match=r"is at 4\.12\.1, .* not taken back to 4\.11\.0"):
        vcluster_platform.to_install(task, settings("vcluster", platform_namespace="n"))
