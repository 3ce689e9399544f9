"""A real etcd, API server, controller manager and scheduler, without root."""

import base64
import contextlib
import ctypes
import json
import os
import platform
import socket
from collections.abc import Iterator
from pathlib import Path

from lab import LabError, pki, processes, tools
from lab.api import Api

# What `start` leaves in the directory.
FILES = ("kubeconfig", "pki", "etcd", "flex", "scheduler.json", "log", "pid")
SCHEDULERS = ("default-scheduler", "kai-scheduler")  # the second only by name: it places pods one by one
CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def inside(netns: str | None) -> Iterator[None]:
    """Put the calling thread in a named network namespace for a while."""
    if netns is None:
        yield
        return
    libc = ctypes.CDLL(None, use_errno=True)

    def enter(descriptor: int) -> None:
        if libc.setns(descriptor, CLONE_NEWNET):
            raise LabError(f"cannot switch network namespace: {os.strerror(ctypes.get_errno())}")

    with Path("/proc/thread-self/ns/net").open() as home, Path("/var/run/netns", netns).open() as there:
        enter(there.fileno())
        try:
            yield
        finally:
            enter(home.fileno())


def _reserve(held: contextlib.ExitStack, address: str) -> int:
    """A free port. While we stay bound without listening, a server may take it but no other lab is handed it."""
    holder = held.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((address, 0))
    return int(holder.getsockname()[1])


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _write_kubeconfig(directory: Path, server: str) -> None:
    def data(name: str) -> str:
        return base64.b64encode((directory / "pki" / name).read_bytes()).decode()

    user = {"client-certificate-data": data("admin.crt"), "client-key-data": data("admin.key")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server, "certificate-authority-data": data("ca.crt")}}],
        "users": [{"name": "admin", "user": user}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
    }
    pki.write_private(directory / "kubeconfig", json.dumps(config, indent=2).encode())
    # The lab's own copy: `kubectl config` rewrites the other one as YAML, and tests may spoil it on purpose.
    (directory / "pki/server.url").write_text(server)


def _etcd(directory: Path, client_port: int, peer_port: int) -> dict[str, object]:
    client, peer = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    return {
        "data-dir": directory / "etcd",
        "listen-client-urls": client,
        "advertise-client-urls": client,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
        "unsafe-no-fsync": "true",
        "logger": "zap",
        "election-timeout": 500,  # the least that the default heartbeat allows; a faster one costs idle CPU
    }


def _apiserver(keys: Path, address: str, port: int, etcd_port: int, real_nodes: bool) -> dict[str, object]:
    # Without the node lifecycle controller, nothing would lift the not-ready taint that admission adds.
    flags: dict[str, object] = {} if real_nodes else {"disable-admission-plugins": "TaintNodesByCondition"}
    return flags | {
        "etcd-servers": f"http://127.0.0.1:{etcd_port}",
        "bind-address": address,
        "advertise-address": address,
        "secure-port": port,
        # A loopback address cannot be the endpoint of the "kubernetes" Service.
        "endpoint-reconciler-type": "none" if address.startswith("127.") else "lease",
        "tls-cert-file": keys / "server.crt",
        "tls-private-key-file": keys / "server.key",
        "client-ca-file": keys / "ca.crt",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": keys / "sa.key",
        "service-account-signing-key-file": keys / "sa.key",
        "service-cluster-ip-range": "10.96.0.0/16",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "enable-bootstrap-token-auth": "true",
        "allow-privileged": "true",
        "kubelet-client-certificate": keys / "admin.crt",
        "kubelet-client-key": keys / "admin.key",
        "kubelet-preferred-address-types": "InternalIP",
        # Webhooks are then dialled at their endpoints, never at a ClusterIP, which would leave the machine.
        "enable-aggregator-routing": "true",
    }


def _client(directory: Path) -> dict[str, object]:
    return {
        "kubeconfig": directory / "kubeconfig",
        "leader-elect": "false",
        "secure-port": 0,
        "kube-api-qps": 2000,
        "kube-api-burst": 2000,
    }


def _controller_manager(directory: Path, real_nodes: bool) -> dict[str, object]:
    keys = directory / "pki"
    # Simulated nodes send no heartbeats and mount nothing, and no packet goes to their pods' addresses.
    simulated = ",-nodelifecycle,-attachdetach,-ttl,-endpoint,-endpointslice,-endpointslicemirroring"
    unwanted = "" if real_nodes else simulated
    return _client(directory) | {
        "controllers": f"*,bootstrapsigner,tokencleaner{unwanted}",
        "service-account-private-key-file": keys / "sa.key",
        "root-ca-file": keys / "ca.crt",
        "cluster-signing-cert-file": keys / "ca.crt",
        "cluster-signing-key-file": keys / "ca.key",
        "flex-volume-plugin-dir": directory / "flex",
    }


def _scheduler(directory: Path) -> dict[str, object]:
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(directory / "kubeconfig"), "qps": 2000, "burst": 2000},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": name} for name in SCHEDULERS],
    }
    (directory / "scheduler.json").write_text(json.dumps(config))
    return {"config": directory / "scheduler.json", "secure-port": 0}


def restart(directory: Path, name: str, netns: str | None = None) -> None:
    argv = processes.command_line(directory, name)
    processes.stop(directory, name)
    processes.start(directory, name, argv, netns)


def restart_controller_manager(directory: Path, netns: str | None = None) -> None:
    """Its garbage collector looks for new kinds only twice a minute; until then, deleting an owner does nothing."""
    restart(directory, "kube-controller-manager", netns)


def start(
    directory: Path,
    *,
    address: str = "127.0.0.1",
    port: int | None = None,
    netns: str | None = None,
    real_nodes: bool = False,
) -> None:
    """Return once pods can be created, leaving DIR/kubeconfig and DIR/pki.

    After a failure the caller cleans up, with `processes.stop_all`.
    """
    tools.ensure()
    directory = directory.resolve()
    pki.create(directory / "pki", ["127.0.0.1", address, "10.96.0.1"])

    def run(name: str, flags: dict[str, object]) -> None:
        argv = [str(tools.BIN / name), *(f"--{flag}={value}" for flag, value in flags.items())]
        if name == "etcd" and platform.machine() == "aarch64":
            argv = ["env", "ETCD_UNSUPPORTED_ARCH=arm64", *argv]
        processes.start(directory, name, argv, netns)

    with inside(netns), contextlib.ExitStack() as held:
        etcd_port, peer_port = _reserve(held, "127.0.0.1"), _reserve(held, "127.0.0.1")
        port = port or _reserve(held, address)
        _write_kubeconfig(directory, f"https://{address}:{port}")
        api = Api(directory)
        run("etcd", _etcd(directory, etcd_port, peer_port))
        processes.wait_for(directory, "etcd", lambda: _listening(etcd_port))
        run("kube-apiserver", _apiserver(directory / "pki", address, port, etcd_port, real_nodes))
        processes.wait_for(directory, "the API server", lambda: api.answers("/readyz"))
        run("kube-controller-manager", _controller_manager(directory, real_nodes))
        run("kube-scheduler", _scheduler(directory))
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        processes.wait_for(directory, "the controller manager", lambda: api.answers(account))
