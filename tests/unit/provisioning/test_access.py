import json
import subprocess

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.access import resolve
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.isolation import tool_environment
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.roles import cluster_of
from ansible_collections.readiness.gpu.plugins.module_utils.provisioning.task import Task
from support import ROOT

AWX = {"K8S_AUTH_HOST": "host.invalid", "K8S_AUTH_API_KEY": "hosts-key", "K8S_AUTH_VERIFY_SSL": "False"}


def kubeconfig(file, name):
    entries = {
        "cluster": {"server": f"https://{name}.invalid", "certificate-authority": "ca.crt"},
        "user": {"token": f"{name}-token"},
        "context": {"cluster": name, "user": name},
    }
    config = {f"{kind}s": [{"name": name, kind: entry}] for kind, entry in entries.items()}
    file.write_text(json.dumps(config | {"current-context": name}))
    return str(file)


def test_a_named_kubeconfig_takes_nothing_from_the_environment(tmp_path):
    found = resolve({"kubeconfig": kubeconfig(tmp_path / "a", "tenant")}, AWX | {"K8S_AUTH_CONTEXT": "host"})
    assert found.cluster == {"server": "https://tenant.invalid", "certificate-authority": str(tmp_path / "ca.crt")}
    assert found.user == {"token": "tenant-token"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_saved_on_windows(tmp_path, encoding):
    file = tmp_path / "a"
    clean = resolve({"kubeconfig": kubeconfig(file, "tenant")}, {})
    file.write_text(yaml.safe_dump(json.loads(file.read_text())), encoding, newline="\r\n")
    assert resolve({"kubeconfig": str(file)}, {}) == clean


def test_a_given_authority_is_verified_whatever_the_kubeconfig_says(tmp_path):
    file = tmp_path / "a"
    kubeconfig(file, "lax")
    file.write_text(file.read_text().replace('"certificate-authority": "ca.crt"', '"insecure-skip-tls-verify": true'))
    found = resolve({}, {"KUBECONFIG": str(file), "K8S_AUTH_SSL_CA_CERT": "/ca.crt"})
    assert found.cluster == {"server": "https://lax.invalid", "certificate-authority": "/ca.crt"}


def test_the_environment_becomes_a_kubeconfig(tmp_path):
    found = resolve({"kubeconfig": ""}, AWX | {"KUBECONFIG": kubeconfig(tmp_path / "a", "other")})
    assert found.cluster == {"server": "https://host.invalid", "insecure-skip-tls-verify": True}
    assert found.secrets == ["hosts-key"]


def test_several_files_merge_and_only_the_chosen_context_is_passed_on(tmp_path):
    environ = {"KUBECONFIG": f"{kubeconfig(tmp_path / 'a', 'first')}:{kubeconfig(tmp_path / 'b', 'second')}"}
    assert resolve({}, environ).context == "first"
    assert "first" not in json.dumps(resolve({"context": "second"}, environ).kubeconfig())
    with pytest.raises(ReadinessError, match=r"no context 'third'\. It has: first, second"):
        resolve({"context": "third"}, environ)


@pytest.mark.parametrize("text", ["users: [{token: hunter2", "- hunter2", "current-context: a\nusers: [hunter2]"])
def test_a_broken_kubeconfig_is_not_quoted(tmp_path, text):
    (tmp_path / "a").write_text(text)
    with pytest.raises(ReadinessError, match="not a valid kubeconfig") as caught:
        resolve({"kubeconfig": str(tmp_path / "a")}, {})
    assert "hunter2" not in str(caught.value)


def test_tools_inherit_no_other_cluster(tmp_path):
    users = AWX | {
        "HELM_KUBETOKEN": "x",
        "KUBECONFIG": "/theirs",
        "K8S_AUTH_KUBECONFIG": "/theirs",
        "HTTPS_PROXY": "kept",
    }
    task = Task("trainer", tmp_path, users, print, named={"kubeconfig": kubeconfig(tmp_path / "a", "tenant")})
    given = tool_environment(task)
    assert "hosts-key" not in str(users | given)
    argv = [ROOT / "plugins/plugin_utils/isolated-python", "-c", "import json, os; print(json.dumps({**os.environ}))"]
    seen = json.loads(subprocess.check_output(argv, env=users | given))
    kept = {"KUBECONFIG": task.kubeconfig, "K8S_AUTH_KUBECONFIG": task.kubeconfig, "HTTPS_PROXY": "kept"}
    assert {name: seen[name] for name in users if name in seen} == kept


def test_which_cluster_a_role_takes():
    earlier = {"vcluster": {"kubeconfig": "tenant"}, "gcp_infrastructure": {"kubeconfig": "gke"}, "kubeconfig": "any"}
    assert cluster_of("trainer", {"kubeconfig": "own"}, earlier)["kubeconfig"] == "own"
    assert cluster_of("trainer", {}, earlier)["kubeconfig"] == "tenant"
    assert cluster_of("trainer", {}, earlier | {"vcluster": {"skipped": True}})["kubeconfig"] == "any"
    host = cluster_of("vcluster", {"kubeconfig": "tenant", "host_kubeconfig": "", "host_context": ""}, earlier)
    assert host["kubeconfig"] == "gke"
