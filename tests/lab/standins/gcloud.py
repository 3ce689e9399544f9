"""Stands in for gcloud. The GKE cluster is the lab's host cluster; VMs are the host tier's hosts, if there are any."""

import json
import os
import select
import shutil
import socket
import subprocess
from pathlib import Path

from lab.api import Json
from lab.hosts.layout import Host, Layout
from lab.standins.command_line import Flags, fail, parse
from lab.standins.site import Site

COMMANDS = {
    "container clusters create": (
        "zone= machine-type= num-nodes= disk-type= disk-size= network= subnetwork= release-channel= enable-ip-alias "
        "enable-shielded-nodes workload-pool= enable-autorepair enable-autoupgrade no-enable-basic-auth "
        "no-issue-client-certificate metadata= labels="
    ),
    "container clusters list": "zone=",
    "container clusters get-credentials": "zone=",
    "container clusters delete": "zone=",
    "compute routers create": "region= network= description=",
    "compute routers list": "regions=",
    "compute routers delete": "region=",
    "compute routers nats create": (
        "router= router-region= auto-allocate-nat-external-ips nat-all-subnet-ip-ranges enable-logging log-filter="
    ),
    "compute firewall-rules create": "network= allow= source-ranges= source-tags= target-tags= description=",
    "compute firewall-rules list": "",
    "compute firewall-rules delete": "",
    "compute networks subnets list": "network=",
    "compute instances create": (
        "zone= machine-type= provisioning-model= instance-termination-action= maintenance-policy= "
        "no-restart-on-failure image-family= image-project= boot-disk-type= boot-disk-size= boot-disk-auto-delete "
        "network= subnet= no-address metadata= no-service-account no-scopes labels= tags="
    ),
    "compute instances list": "zones=",
    "compute instances add-tags": "zone= tags=",
    "compute instances start": "zone=",
    "compute instances delete": "zone=",
    "compute ssh": "zone= tunnel-through-iap ssh-key-file= command=",
    "compute start-iap-tunnel": "zone= listen-on-stdin",
}
GKE_PODS = "10.64.0.0/14"  # GKE picks a /14 of its own, which may be any
SUBNETS = [
    {"name": "default", "region": f"regions/{region}", "ipCidrRange": cidr}
    for region, cidr in (("us-central1", "10.128.0.0/20"), ("europe-west1", "10.132.0.0/20"))
]


def _made(site: Site, kind: str, name: str, flags: Flags, others: Json) -> Json:
    item: Json = {"name": name, "description": flags.get("description", ""), "flags": flags}
    labels = dict(pair.split("=") for pair in flags.get("labels", "").split(",") if pair)
    if kind == "clusters":
        endpoint = (site.cluster("host") / "pki/server.url").read_text().removeprefix("https://")
        return item | {"status": "RUNNING", "endpoint": endpoint, "resourceLabels": labels}
    if kind == "instances":
        index = min(set(range(len(others) + 1)) - {int(vm["id"]) for vm in others.values()})
        kind_of_vm = f"zones/{flags['zone']}/machineTypes/{flags['machine-type']}"
        tags = {"items": flags.get("tags", "").split(",")}
        return item | {"status": "RUNNING", "id": str(index), "labels": labels, "machineType": kind_of_vm, "tags": tags}
    return item


def _manage(site: Site, kind: str, verb: str, names: list[str], flags: Flags) -> None:
    with site.state() as state:
        items = state["gcp"].setdefault(kind, {})
        if verb == "list":
            print(json.dumps(list(items.values())) if flags.get("format") == "json" else "\n".join(["NAME", *items]))
        for name in names:
            if (name in items) == (verb == "create"):
                fail(f"ERROR: The resource '{name}' {'already exists' if verb == 'create' else 'was not found'}")
            if verb == "create":
                items[name] = _made(site, kind, name, flags, items)
            elif verb == "start":
                items[name]["status"] = "RUNNING"
            elif verb == "add-tags":
                items[name]["tags"]["items"] += flags["tags"].split(",")
            elif "quiet" in flags:
                del items[name]
            else:
                fail("ERROR: This prompt could not be answered because you are not in an interactive session.")


def _credentials(site: Site, name: str, flags: Flags) -> None:
    keys, context = site.cluster("host") / "pki", f"gke_{flags['project']}_{flags['zone']}_{name}"
    entries = {
        "cluster": {"server": (keys / "server.url").read_text(), "certificate-authority": str(keys / "ca.crt")},
        "user": {"client-certificate": str(keys / "admin.crt"), "client-key": str(keys / "admin.key")},
        "context": {"cluster": context, "user": context},
    }
    config = {f"{kind}s": [{"name": context, kind: entry}] for kind, entry in entries.items()}
    file = Path(os.environ.get("KUBECONFIG", "~/.kube/config")).expanduser()
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(config | {"current-context": context}))


def _behind_iap(site: Site, name: str) -> Host | None:
    cloud = site.read()["gcp"]
    vm = cloud.get("instances", {}).get(name)
    rules = [rule["flags"] for rule in cloud.get("firewall-rules", {}).values()]
    if not vm or vm["status"] != "RUNNING":
        fail(f"ERROR: The resource '{name}' was not found or is not running")
    if not any(x.get("source-ranges") == "35.235.240.0/20" and x["target-tags"] in vm["tags"]["items"] for x in rules):
        fail("ERROR: Error while connecting [4003: 'failed to connect to backend'].")
    return Host(Layout(site.cluster("tenant")), int(vm["id"])) if site.settings["netns"] else None


def _ssh(host: Host | None, flags: Flags) -> None:
    if not host:
        print("lab_example_com" if flags["command"] == "id -un" else fail("lab: these VMs run no commands"))
        return
    keys, known = host.lab.ssh_config.parent, Path("~/.ssh/google_compute_known_hosts").expanduser()
    known.parent.mkdir(exist_ok=True)
    if not Path(flags["ssh-key-file"]).exists():
        shutil.copy(keys / "id", flags["ssh-key-file"])
    key = (host.directory / "upper/etc/ssh/ssh_host_ed25519_key.pub").read_text()
    with known.open("a") as file:
        file.write(f"compute.{host.index} {key}")
    raise SystemExit(subprocess.run(host.over_ssh(flags["command"])).returncode)


def _tunnel(host: Host | None, port: str) -> None:
    if not host:
        fail("lab: these VMs have no ports")
    with socket.create_connection((host.address, int(port))) as far:
        while True:
            source = select.select([0, far.fileno()], [], [])[0][0]
            if not (data := os.read(source, 1 << 16)):
                return
            while data:
                data = data[os.write(far.fileno() if source == 0 else 1, data) :]


def main() -> None:
    command, names, flags = parse(COMMANDS, "project= quiet format= verbosity=")
    site, (*_, kind, verb) = Site(), command.split()
    if not flags.get("project"):
        fail("ERROR: The required property [project] is not currently set.")
    if verb == "ssh":
        _ssh(_behind_iap(site, names[0]), flags)
    elif verb == "start-iap-tunnel":
        _tunnel(_behind_iap(site, names[0]), names[1])
    elif kind == "subnets":
        secondary = [
            {"rangeName": f"gke-{x}-pods", "ipCidrRange": GKE_PODS} for x in site.read()["gcp"].get("clusters", [])
        ]
        print(json.dumps([SUBNETS[0] | ({"secondaryIpRanges": secondary} if secondary else {}), *SUBNETS[1:]]))
    elif kind == "nats":
        with site.state() as state:
            state["gcp"]["routers"][flags["router"]].setdefault("nats", []).append({"name": names[0], "flags": flags})
    elif verb != "get-credentials":
        _manage(site, kind, verb, names, flags)
    if kind == "clusters" and verb in ("create", "get-credentials"):
        _credentials(site, names[0], flags)


if __name__ == "__main__":
    main()
