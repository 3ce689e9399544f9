"""One container's life: its image, its environment, its program and its restarts."""

import asyncio
import base64
import hashlib
import json
import uuid
from dataclasses import replace
from typing import Protocol

from lab.api import Json
from lab.simulated import pod_spec
from lab.simulated.dispatch import Process
from lab.simulated.images import PRELOADED_IMAGE
from lab.simulated.logs import Log, Refusal
from lab.simulated.nodes import now
from lab.simulated.program import Host
from lab.simulated.world import World

FIRST_BACKOFF, LONGEST_BACKOFF = 10, 300
SIGTERM_EXIT = 143


class Pod(Protocol):
    manifest: Json
    address: str
    claims: dict[str, str]

    async def publish(self) -> None: ...

    async def event(self, kind: str, reason: str, message: str) -> None: ...


class ConfigError(Exception):
    """A variable refers to something that does not exist."""


class Container:
    def __init__(self, world: World, pod: Pod, spec: Json, restart_policy: str, waiting: str) -> None:
        self.world, self.pod, self.spec, self.restart_policy = world, pod, spec, restart_policy
        self.name: str = spec["name"]
        self.state: Json = {"waiting": {"reason": waiting}}
        self.last_state: Json = {}
        self.ready = False
        self.starts = 0
        self.code: int | None = None  # once it has ended for good
        self.started = asyncio.Event()
        self._id = ""
        self._logs: list[Log] = []  # the latest two

    def status(self) -> Json:
        image = self.spec["image"]
        repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
        digest = image if "@" in image else f"{repository}@sha256:{hashlib.sha256(image.encode()).hexdigest()}"
        return {
            "name": self.name,
            "image": image,
            "imageID": digest if self.starts else "",
            "containerID": self._id,
            "state": self.state,
            "lastState": self.last_state,
            "ready": self.ready,
            "started": "running" in self.state,
            "restartCount": max(0, self.starts - 1),
        }

    def log(self, previous: bool) -> Log:
        who = f'container "{self.name}" in pod "{self.pod.manifest["metadata"]["name"]}"'
        if previous and not self.last_state:
            raise Refusal(400, f"previous terminated {who} not found")
        if not self._logs:
            reason = self.state.get("waiting", {}).get("reason")
            said = {"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
            state = f"is waiting to start: {said.get(reason, reason)}" if reason else "is terminated"
            raise Refusal(400, f"{who} {state}")
        return self._logs[0 if previous and "waiting" not in self.state else -1]

    async def _wait(self, reason: str, message: str, seconds: float) -> None:
        self.state = {"waiting": {"reason": reason, "message": message}}
        await self.pod.publish()
        await asyncio.sleep(seconds)

    async def _pull(self) -> None:
        image, node, backoff = self.spec["image"], self.pod.manifest["spec"]["nodeName"], FIRST_BACKOFF
        if image == PRELOADED_IMAGE:
            return
        while self.spec["imagePullPolicy"] == "Never" and image not in self.world.machines[node].images:
            message = f'Container image "{image}" is not present with pull policy of Never'
            await self._wait("ErrImageNeverPull", message, FIRST_BACKOFF)
        registry = image.partition("/")[0].partition(":")[0]
        while registry.endswith(".invalid") or self.world.planted.on(node, "imagepull"):
            message = (
                f'rpc error: code = NotFound desc = failed to pull and unpack image "{image}": '
                f'failed to resolve reference "{image}": {image}: not found'
            )
            await self.pod.event("Warning", "Failed", f'Failed to pull image "{image}": {message}')
            await self._wait("ErrImagePull", message, 1)
            await self._wait("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: {message}', backoff)
            backoff = min(LONGEST_BACKOFF, backoff * 2)
        while registry.startswith("private.") and not await self._has_login(registry):
            message = f'failed to pull and unpack image "{image}": pull access denied: no basic auth credentials'
            await self.pod.event("Warning", "Failed", f'Failed to pull image "{image}": {message}')
            await self._wait("ErrImagePull", message, FIRST_BACKOFF)
        if seconds := self.world.pull_seconds(node, image):
            await self.pod.event("Normal", "Pulling", f'Pulling image "{image}"')
            await asyncio.sleep(seconds)
            await self.pod.event("Normal", "Pulled", f'Successfully pulled image "{image}" in {seconds:.3f}s')

    async def _has_login(self, registry: str) -> bool:
        pod = self.pod.manifest
        for secret in pod["spec"].get("imagePullSecrets", []):
            data = await self.world.data(pod["metadata"]["namespace"], "secret", secret["name"]) or {}
            if registry in json.loads(base64.b64decode(data.get(".dockerconfigjson", "e30="))).get("auths", {}):
                return True
        return False

    async def _referred(self, source: Json, suffix: str) -> dict[str, str]:
        """The entries of the ConfigMap or Secret that `source` names, if it names one."""
        for kind in ("configMap", "secret"):
            if ref := source.get(kind + suffix):
                data = await self.world.data(self.pod.manifest["metadata"]["namespace"], kind.lower(), ref["name"])
                if data is None and not ref.get("optional"):
                    raise ConfigError(f'{kind.lower()} "{ref["name"]}" not found')
                data = data or {}
                if "key" in ref and ref["key"] not in data and not ref.get("optional"):
                    raise ConfigError(f"couldn't find key {ref['key']} in {kind} {ref['name']}")
                return {
                    key: base64.b64decode(value).decode(errors="replace") if kind == "secret" else value
                    for key, value in data.items()
                    if ref.get("key", key) == key
                }
        return {}

    async def _environment(self) -> dict[str, str]:
        env: dict[str, str] = {}
        for source in self.spec.get("envFrom", []):
            env |= {source.get("prefix", "") + key: text for key, text in (await self._referred(source, "Ref")).items()}
        for entry in self.spec.get("env", []):
            source = entry.get("valueFrom")
            if not source:
                env[entry["name"]] = pod_spec.expand(entry.get("value", ""), env)
            elif "fieldRef" in source:
                path = source["fieldRef"]["fieldPath"]
                env[entry["name"]] = pod_spec.field_value(self.pod.manifest, path, self.pod.address)
            elif found := await self._referred(source, "KeyRef"):
                (env[entry["name"]],) = found.values()
        return env

    async def _prepare(self) -> Host:
        await self._pull()
        while True:
            try:
                env = await self._environment()
            except ConfigError as error:
                await self._wait("CreateContainerConfigError", str(error), 2)
            else:
                return self._host(env)

    def _host(self, env: dict[str, str]) -> Host:
        pod = self.pod.manifest
        templates = {(pod["metadata"]["namespace"], name) for name in pod_spec.claim_templates(pod["spec"], self.spec)}
        return replace(
            pod_spec.host(pod, self.spec, env, self.pod.address, self.world.planted.cluster.network),
            has_imex_channel=bool(templates & self.world.channels),
            mounts=pod_spec.places(self.spec, self.pod.claims),
        )

    async def _show(self, ready: bool) -> None:
        self.ready = ready
        await self.pod.publish()

    def _ended(self, code: int, message: str = "") -> None:
        ended = {"exitCode": code, "reason": "Error" if code else "Completed", "containerID": self._id}
        ended |= {"message": message[-4096:]} if message else {}
        self.state, self.ready = {"terminated": ended | self.state["running"] | {"finishedAt": now()}}, False
        self._logs[-1].close()

    def kill(self) -> None:
        """Record the end that its pod's deletion or deadline brings."""
        if "running" in self.state:
            self._ended(SIGTERM_EXIT)
        elif "waiting" in self.state:
            message = "The container could not be located when the pod was terminated"
            unknown = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown", "message": message}}
            self.state = self.last_state or unknown

    async def live(self) -> None:
        """Return once it has ended for good; the pod publishes that."""
        backoff = 0
        while True:
            host = await self._prepare()
            if host.gpus and self.world.planted.on(host.node, "runtime"):
                message = "failed to create containerd task: nvidia-container-cli: initialization error"
                self.state = {"terminated": {"exitCode": 128, "reason": "StartError", "message": message}}
                self.code = 128
                return
            self.state, self._id = {"running": {"startedAt": now()}}, f"containerd://{uuid.uuid4().hex * 2}"
            self._logs, self.starts = [*self._logs[-1:], Log()], self.starts + 1
            self.started.set()
            process = Process(self.world, self.pod.manifest, self.spec, host, self._logs[-1], self._show)
            code = await process.run()
            self._ended(code, process.message)
            if self.restart_policy == "Never" or (self.restart_policy == "OnFailure" and code == 0):
                self.code = code
                return
            await self.pod.publish()
            self.last_state = self.state
            if backoff:
                message = f"back-off {backoff}s restarting failed container={self.name}"
                await self._wait("CrashLoopBackOff", message, backoff)
            backoff = min(LONGEST_BACKOFF, backoff * 2 or FIRST_BACKOFF)
