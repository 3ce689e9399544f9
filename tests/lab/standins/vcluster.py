"""Stands in for vcluster 0.36. Its chart goes into the host with real Helm; the tenant is another lab's API server."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import yaml

from lab import tools
from lab.api import Json
from lab.standins import platform
from lab.standins.command_line import Flags, fail, parse
from lab.standins.site import Site, apply, find, run_idle

COMMANDS = {
    "create": "driver= project= chart-version= local-chart-dir= values= add connect upgrade",
    "delete": "driver= ignore-not-found",
    "platform add vcluster": "project=",
    "platform connect vcluster": "project= print background-proxy",
    "platform destroy": "non-interactive ignore-not-found",
}
ADDONS = [
    ("kube-system", "coredns"),
    ("kube-system", "konnectivity-agent"),
    ("local-path-storage", "local-path-provisioner"),
]
KUBEADM_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
PLATFORM_SECRET = "vcluster-platform-api-key"


def _helm(*arguments: str) -> str:
    done = subprocess.run([tools.BIN / "helm", *arguments], capture_output=True, text=True)
    if done.returncode:
        fail(f"fatal error executing helm: {done.stderr}")
    return done.stdout


def _login(site: Site, flags: Flags) -> Json | None:
    login, state = json.loads(Path(flags["config"]).read_text()).get("platform", {}), site.read()
    known = login.get("host") == f"https://{state['platform']}" and login.get("accesskey") in state["access_keys"]
    return login if known else None


def _need_login(site: Site, flags: Flags) -> Json:
    return _login(site, flags) or fail("fatal seems like you are not logged in")


def _need_licence(site: Site, flags: Flags) -> None:
    _need_login(site, flags)
    if not site.read()["activated"]:
        fail("fatal apply platform secret: license limits are exceeded")


def _service_uid(site: Site, namespace: str, name: str) -> str:
    service = find(site.api("host"), f"/api/v1/namespaces/{namespace}/services/{name}")
    return service["metadata"]["uid"] if service else fail(f"fatal couldn't find vcluster {name}")


def _register(site: Site, namespace: str, name: str, project: str) -> None:
    """A tenant keeps its record, whatever the project. A name that another has taken gets a suffix, in silence."""
    uid = _service_uid(site, namespace, name)
    with site.state() as state:
        records = state["instances"]
        known = [each["metadata"]["name"] for each in records.values() if each["status"]["serviceUID"] == uid]
        if not known:
            known = [f"{name}-{secrets.token_hex(3)[:5]}" if f"{project}/{name}" in records else name]
            records[f"{project}/{known[0]}"] = platform.instance(project, known[0], uid)
    metadata = {"name": PLATFORM_SECRET, "labels": {"vcluster.loft.sh/created-by-cli": "true"}}
    path = f"/api/v1/namespaces/{namespace}/secrets/{PLATFORM_SECRET}"
    apply(site.api("host"), path, "Secret", metadata=metadata, stringData={"name": known[0], "project": project})


def create(site: Site, name: str, flags: Flags) -> None:
    if "project" in flags:
        fail("fatal platform flags have been set, which have no effect with driver type helm: project")
    if flags.get("connect") != "false":
        fail("lab: connecting would port-forward for ever")
    namespace, adding = f"--namespace={flags['namespace']}", flags.get("add") != "false"
    if "upgrade" not in flags and _helm("list", "--deployed", "--short", namespace).strip():
        fail(f"fatal vcluster {name} already exists in namespace {flags['namespace']}")
    if adding:
        _need_licence(site, flags)
    own = "--set=telemetry.instanceCreator=vclusterctl"
    _helm(
        "upgrade",
        "--install",
        "--create-namespace",
        namespace,
        f"--values={flags['values']}",
        own,
        name,
        flags["local-chart-dir"],
    )
    if adding:
        _register(site, flags["namespace"], name, "default")
    _start_tenant(site, name, yaml.safe_load(_helm("get", "values", "--all", "--output=yaml", namespace, name)))


def add(site: Site, name: str, flags: Flags) -> None:
    _need_licence(site, flags)
    project = flags.get("project", "default")
    for key in site.read()["instances"]:
        if key.endswith(f"/{name}") and key != f"{project}/{name}":
            fail(f"fatal virtual cluster {name} already exists in another project, and cannot be moved")
    _register(site, flags["namespace"], name, project)


def _start_tenant(site: Site, name: str, values: Json) -> None:
    """What the tenant's control plane does as it starts."""
    api, plane = site.api("tenant"), values["controlPlane"]
    owners = [plane["coredns"]["deployment"], plane["advanced"]["konnectivity"]["agent"], {}]
    for (namespace, addon), owner in zip(ADDONS, owners, strict=True):
        pod = {"tolerations": owner["tolerations"]} if owner else {}
        run_idle(api, "Deployment", namespace, addon, site.settings["image"], **pod)
    with site.state() as state:
        registration = values["privateNodes"]["joinNode"].get("nodeRegistration", {})
        state["tenant"] = {"name": name, "taints": registration.get("taints", [])}
    annotations = {"vcluster.loft.sh/join-script-endpoint": f"https://{state['platform']}"}
    apply(api, KUBEADM_CONFIG, "ConfigMap", metadata={"name": "kubeadm-config", "annotations": annotations})


def connect(site: Site, name: str, flags: Flags) -> None:
    login = _need_login(site, flags)
    if "print" not in flags or f"{flags['project']}/{name}" not in site.read()["instances"]:
        fail(f"fatal get platform vcluster {name}: not found")
    server = f"{login['host']}/kubernetes/project/{flags['project']}/virtualcluster/{name}"
    cluster = {"server": server} | ({"insecure-skip-tls-verify": True} if login.get("insecure") else {})
    entries = {"cluster": cluster, "user": {"token": login["accesskey"]}, "context": {"cluster": name, "user": name}}
    print(
        yaml.safe_dump(
            {f"{kind}s": [{"name": name, kind: x}] for kind, x in entries.items()} | {"current-context": name}
        )
    )


def destroy(site: Site, namespace: str) -> None:
    """It finds the release by the Deployment, whose name is fixed."""
    if found := find(site.api("host"), f"/apis/apps/v1/namespaces/{namespace}/deployments/loft"):
        _helm("uninstall", f"--namespace={namespace}", found["metadata"]["annotations"]["meta.helm.sh/release-name"])


def delete(site: Site, name: str, flags: Flags) -> None:
    """Without a login it leaves the Platform's record, and says nothing."""
    if _login(site, flags):
        uid = _service_uid(site, flags["namespace"], name)
        with site.state() as state:
            state["instances"] = {k: x for k, x in state["instances"].items() if x["status"]["serviceUID"] != uid}
    _helm("uninstall", f"--namespace={flags['namespace']}", name)
    api = site.api("tenant")
    for namespace, addon in ADDONS:
        find(api, f"/apis/apps/v1/namespaces/{namespace}/deployments/{addon}", "DELETE")
    apply(api, KUBEADM_CONFIG, "ConfigMap")
    with site.state() as state:
        state["tenant"] = None


def main() -> None:
    command, names, flags = parse(COMMANDS, "config= namespace= silent")
    site = Site()
    server = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())["clusters"][0]["cluster"]["server"]
    if server != (site.cluster("host") / "pki/server.url").read_text():
        fail("lab: vcluster was pointed at a cluster that is not the host")
    if command == "platform destroy":
        destroy(site, flags["namespace"])
    else:
        acts = {"create": create, "delete": delete, "platform add vcluster": add, "platform connect vcluster": connect}
        acts[command](site, *names, flags)


if __name__ == "__main__":
    main()
