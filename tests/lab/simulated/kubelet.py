"""One process that stands in for the kubelet of every simulated node."""

import asyncio
import resource
import signal
import sys
from pathlib import Path
from typing import Any

from lab import LabError, storage
from lab.api import Api, Json
from lab.simulated import compute_domains, logs, nodes, pod_spec, setup
from lab.simulated.images import PRELOADED_IMAGE
from lab.simulated.pod import Pod
from lab.simulated.runtime import Client, Signal, Watch, die
from lab.simulated.world import World

TENANT = "research"  # the namespace of whoever keeps a busy node's GPUs


class Kubelet:
    def __init__(self, directory: Path) -> None:
        self.directory, self.api = directory, Api(directory)
        self.client = Client(self.api)
        self.world = World(self.client, setup.requested(directory)[1])
        self.pods: dict[str, Pod] = {}  # by uid
        self.named: dict[tuple[str, str], Pod] = {}
        self.on_node: dict[str, set[Pod]] = {name: set() for name in self.world.machines}
        self.tenants: dict[str, str] = {}  # paths by uid
        self.pods_changed = Signal()
        self.port = 0

    def _set_ready(self, name: str, ready: bool) -> None:
        self.world.machines[name].ready = ready
        self.world.machines[name].changed.fire()
        if not ready:
            for pod in self.on_node[name]:
                pod.node_lost()

    def _node_changed(self, node: Json) -> None:
        name, status = node["metadata"]["name"], node["status"]
        if machine := self.world.machines.get(name):
            machine.uid, machine.allocatable = node["metadata"]["uid"], pod_spec.amounts(status.get("allocatable", {}))
            conditions = {condition["type"]: condition["status"] for condition in status.get("conditions", [])}
            self._set_ready(name, conditions.get("Ready") == "True")

    def _node_gone(self, uid: str) -> None:
        for name, machine in self.world.machines.items():
            if machine.uid == uid:
                machine.uid = ""
                self._set_ready(name, False)

    def _pod_changed(self, manifest: Json) -> None:
        metadata, node = manifest["metadata"], manifest["spec"]["nodeName"]
        if metadata["uid"] in self.pods:
            self.pods[metadata["uid"]].update(manifest)
        elif node in self.world.machines:
            pod = Pod(self.world, manifest)
            self.pods[metadata["uid"]] = self.named[metadata["namespace"], metadata["name"]] = pod
            self.on_node[node].add(pod)
        self.pods_changed.fire()

    def _pod_gone(self, uid: str) -> None:
        if pod := self.pods.pop(uid, None):
            pod.forget()
            del self.named[pod.manifest["metadata"]["namespace"], pod.manifest["metadata"]["name"]]
            self.on_node[pod.manifest["spec"]["nodeName"]].discard(pod)
        self.pods_changed.fire()

    def _find_log(self, namespace: str, name: str, container: str, previous: bool) -> logs.Log:
        pod = self.named.get((namespace, name))
        if pod is None:  # the API server knows of it, so the watch is a moment behind
            raise logs.Refusal(400, f'container "{container}" in pod "{name}" is not available')
        if not pod.machine.ready:
            raise logs.Refusal(500, "container runtime is down")
        for candidate in (*pod.init, *pod.main):
            if candidate.name == container:
                return candidate.log(previous)
        raise logs.Refusal(404, f'container "{container}" not found in pod "{name}"')

    async def _sync_node(self, name: str) -> None:
        planted, machine, path = self.world.planted.at(name), self.world.machines[name], f"/api/v1/nodes/{name}"
        wanted = (nodes.is_ready(planted, name), nodes.usable_gpus(planted, name))

        def in_effect() -> bool:
            return bool(machine.uid) and (machine.ready, machine.allocatable[planted.cluster.model.resource]) == wanted

        if not machine.uid:
            await self.client.call("POST", "/api/v1/nodes", nodes.manifest(planted, name, self.port), (409,))
        elif not in_effect():
            await self.client.call("PATCH", f"{path}/status", {"status": nodes.health(planted, name)})
            while node := await self.client.call("GET", path):  # until no one else has changed its taints meanwhile
                change = {
                    "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
                    "spec": {"taints": nodes.taints(planted, name, node["spec"].get("taints", []))},
                }
                if await self.client.call("PATCH", path, change, (404, 409)):
                    break
        await machine.changed.until(in_effect)

    async def _evict_tenant(self, uid: str) -> None:
        await self.client.call("DELETE", self.tenants.pop(uid), {"gracePeriodSeconds": 0})
        await self.pods_changed.until(lambda: uid not in self.pods)

    async def _add_tenant(self, node: str) -> str:
        """Have another team's pod hold the node's GPUs; returns why that failed, if it did."""
        gpus = {self.world.planted.at(node).cluster.model.resource: nodes.usable_gpus(self.world.planted, node)}
        container = {
            "name": "main",
            "image": PRELOADED_IMAGE,
            "command": ["sleep", "inf"],
            "resources": {"limits": gpus},
        }
        spec = {"nodeName": node, "containers": [container], "tolerations": [{"operator": "Exists"}]}
        path, body = f"/api/v1/namespaces/{TENANT}/pods", {"metadata": {"generateName": "train-"}, "spec": spec}
        metadata = (await self.client.call("POST", path, body, ()) or {})["metadata"]
        uid, machine = metadata["uid"], self.world.machines[node]
        self.tenants[uid] = f"{path}/{metadata['name']}"
        await self.pods_changed.until(
            lambda: uid in self.pods and (self.pods[uid].phase != "Pending" or not machine.ready)
        )
        return f"cannot make {node} busy: its GPUs are in use" if self.pods[uid].phase == "Failed" else ""

    async def _apply(self) -> None:
        await asyncio.gather(*map(self._evict_tenant, list(self.tenants)))
        await asyncio.gather(*map(self._sync_node, self.world.machines))
        if busy := [name for name in self.world.machines if self.world.planted.on(name, "busy")]:
            await self.client.call("POST", "/api/v1/namespaces", {"metadata": {"name": TENANT}}, (409,))
            account = {"metadata": {"name": "default"}}  # sooner than waiting for its controller
            await self.client.call("POST", f"/api/v1/namespaces/{TENANT}/serviceaccounts", account, (409,))
            if problems := [problem for problem in await asyncio.gather(*map(self._add_tenant, busy)) if problem]:
                raise LabError(problems[0])

    async def run(self) -> None:
        loop, asked = asyncio.get_running_loop(), asyncio.Event()
        loop.set_exception_handler(_loop_error)
        loop.add_signal_handler(signal.SIGHUP, asked.set)
        server = await logs.serve(self.directory / "pki", self._find_log)
        self.port = server.sockets[0].getsockname()[1]
        Watch(self.api, "/api/v1/nodes", "", self._node_changed, self._node_gone).start()
        Watch(self.api, "/api/v1/pods", "fieldSelector=spec.nodeName!%3D", self._pod_changed, self._pod_gone).start()
        await storage.Provisioner(self.client).start(self.api)
        if self.world.planted.cluster.model.rack_nvlink:
            await compute_domains.Driver(self.world).start(self.api)
        while True:
            asked.clear()
            ticket, planted = setup.requested(self.directory)
            self.world.replant(planted)
            try:
                await self._apply()
            except LabError as error:
                setup.answer(self.directory, ticket, str(error))
            else:
                setup.answer(self.directory, ticket)
            await asked.wait()


def _loop_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception") or RuntimeError(context["message"])
    if not isinstance(error, OSError):  # a log reader that hung up
        die(error)


if __name__ == "__main__":
    # Every followed log is an open connection.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        asyncio.run(Kubelet(Path(sys.argv[1])).run())
    except Exception as failure:
        die(failure)
