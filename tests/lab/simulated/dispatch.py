"""Runs a container's command: picks the imitation, and joins it to the other pods of its job."""

import asyncio
import base64
import random
import time
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath

from lab.api import Json
from lab.simulated import (
    dcgmi,
    gemm,
    hpl,
    images,
    megatron,
    mpirun,
    nccl_tests,
    opaque,
    pod_spec,
    probes,
    shell,
    sysfs,
    timeline,
    torch_messages,
    torchrun,
)
from lab.simulated.fabric import Fabric
from lab.simulated.launch import Member
from lab.simulated.logs import Log
from lab.simulated.program import Exit, Host, Run, not_simulated
from lab.simulated.runtime import spawn
from lab.simulated.timeline import Seat, Timeline
from lab.simulated.torch_messages import Ranks
from lab.simulated.world import World


async def _play(run: Run, log: Log) -> int:
    log.write(run.head)
    while True:
        began = time.monotonic()
        for number, row in enumerate(run.rows, 1):
            if (early := began + run.seconds * number / len(run.rows) - time.monotonic()) > 0.02:
                await asyncio.sleep(early)
            log.write([row])
        await asyncio.sleep(began + run.seconds - time.monotonic())
        if not run.repeats:
            break
    log.write(run.tail)
    return await asyncio.Future[int]() if run.code is None else run.code


async def _perform(events: Timeline, seats: list[Seat], seconds: float, ranks: Ranks) -> None:
    """A task of its own, since it must outlast any one pod to tell the others of the loss."""
    if lost := await timeline.play(events, seats, seconds):
        ranks.timeline = Timeline()
        ranks.lose(seats.index(lost))
        await timeline.play(ranks.timeline, seats, 0)


class Process:
    def __init__(
        self, world: World, pod: Json, spec: Json, host: Host, log: Log, show: Callable[[bool], Awaitable[None]]
    ) -> None:
        """`show` publishes whether the container is ready."""
        self.world, self.spec, self.host, self.log, self.show = world, spec, host, log, show
        self.seat = Seat(host, pod, log)
        self.message = ""  # in /dev/termination-log

    async def _mpi(self, command: list[str]) -> int:
        if any(mount["name"] == "mpi-hostfile" for mount in self.spec.get("volumeMounts", [])):
            # Its hosts are another Job's pods; running on this one alone would pass for a result.
            raise not_simulated("mpirun under Trainer's MPI policy")
        member = Member(self.world, self.seat)
        await self.show(member.index > 0)
        with member.present():
            if member.index > 0:
                return await _play(Run(code=None), self.log)
            seats = await member.reachable()
            await self.show(True)
            hosts = [seat.host for seat in seats]
            run = mpirun.run(self.world.met_by(hosts), command, hosts, self.world.dice(hosts))
            async with asyncio.TaskGroup() as group:
                playing, lost = group.create_task(_play(run, self.log)), group.create_task(member.lost(seats))
                done, pending = await asyncio.wait([playing, lost], return_when=asyncio.FIRST_COMPLETED)
                for task in pending:
                    task.cancel()
            if playing in done:
                return playing.result()
            return await _play(mpirun.lost_daemon(self.host, lost.result().host), self.log)

    def _begin(self, seats: list[Seat], script: str, each: int, arguments: list[str] | None = None) -> None:
        """Start a job in which every pod has ranks. Only torchrun's has `arguments`."""
        world, hosts = self.world, [seat.host for seat in seats]
        planted, dice = world.met_by(hosts), world.dice(hosts)
        ranks = Ranks(Timeline(), script, hosts, each, Fabric(planted, hosts, each, "all_reduce").rdma)
        if arguments is not None and megatron.recognises(script):
            events = megatron.run(planted, arguments, ranks, world.checkpoints, dice)
        elif arguments is not None and probes.recognises(script):
            events = probes.run(planted, arguments, ranks, world.checkpoints, dice)
        else:
            events = opaque.run(planted, ranks, dice)
        spawn(_perform(events, seats, planted.cluster.job_seconds, ranks))

    async def _finds_master(self, member: Member, seats: list[Seat], agents: list[torchrun.Agent]) -> bool:
        """Whether every agent's address for the master leads to the first of `seats`."""
        master, found = seats[0], True
        names = pod_spec.dns_names(master.pod)
        for seat, agent in zip(seats, agents, strict=True):
            own = (*torchrun.LOOPBACK, master.host.name) if seat is master else ()
            if agent.master not in (*names, *own, master.host.address):
                seat.log.write([timeline.stamped(torch_messages.unknown_master(agent.master, agent.port)) + "\n"])
                found = False
        if found and any(agent.master in names for agent in agents):
            await member.named([master], ready=True)
        return found

    async def _rendezvous(self, member: Member) -> None:
        seats = await member.gathered()
        if not all(seat.command for seat in seats):
            return
        agents = [torchrun.parse(seat.command, seat.host) for seat in seats]
        if (pods := torchrun.order(agents)) is None:
            return
        seats, agents = [seats[pod] for pod in pods], [agents[pod] for pod in pods]
        if len({agent.processes for agent in agents}) > 1:
            raise not_simulated("a different number of processes on each node")
        if await self._finds_master(member, seats, agents):
            self._begin(seats, agents[0].script, agents[0].processes, agents[0].arguments)

    async def _torchrun(self, command: list[str]) -> int:
        agent = torchrun.parse(command, self.host)
        if probes.recognises(agent.script):
            await self._open(agent.script)
        self.seat.command = command
        member = Member(self.world, self.seat, alone=agent.alone)
        await self.show(True)
        with member.present():
            if member.index == 0:
                await self._rendezvous(member)
            return await self.seat.exit

    async def _unknown(self, command: list[str]) -> int:
        self.log.write([opaque.notice(" ".join(command[:2])) + "\n"])
        member = Member(self.world, self.seat)
        await self.show(True)
        with member.present():
            if member.index == 0:
                self._begin(await member.gathered(), command[0], max(1, self.host.gpus))
            return await self.seat.exit

    async def _gemm(self) -> int:
        await self.show(True)
        planted = self.world.met_by([self.host])
        events = gemm.run(planted, self.host, self.world.dice([self.host]))
        await timeline.play(events, [self.seat], planted.cluster.job_seconds)
        return await self.seat.exit

    async def _open(self, script: str) -> None:
        """No image has the probes."""
        pod, path = self.seat.pod, PurePosixPath(script)
        name = pod_spec.config_map_at(pod["spec"], self.spec, str(path.parent))
        if not name or path.name not in (await self.world.data(pod["metadata"]["namespace"], "configmap", name) or {}):
            raise Exit(2, f"python3: can't open file '{script}': [Errno 2] No such file or directory")

    async def _mounted_secrets(self, folder: str) -> list[str]:
        """The lines of every Secret's file under the folder."""
        pod, lines = self.seat.pod, []
        names = {mount["name"] for mount in self.spec.get("volumeMounts", []) if mount["mountPath"].startswith(folder)}
        for source in (volume["secret"] for volume in pod["spec"].get("volumes", []) if volume["name"] in names):
            data = await self.world.data(pod["metadata"]["namespace"], "secret", source["secretName"]) or {}
            for key in {item["key"] for item in source.get("items", [])} & data.keys() if "items" in source else data:
                lines += base64.b64decode(data[key]).decode(errors="replace").split("\n")
        return [line.strip() for line in lines if len(line.strip()) > 3]

    async def _probe(self, command: list[str]) -> int:
        await self._open(command[0])
        await self.show(True)
        world, hosts, loads = self.world, [self.host], self.world.loads[self.host.node]
        # A list of the hardware is no load: it takes no time, and spends no fault.
        idle = probes.is_idle(command[0])
        unspent = world.planted.at(self.host.node)
        planted, dice = (unspent, random.Random(0)) if idle else (world.met_by(hosts), world.dice(hosts))
        events = probes.run(planted, command[1:], Ranks(Timeline(), command[0], hosts, 1, False), {}, dice, loads)
        await timeline.play(events, [self.seat], 0 if idle else planted.cluster.job_seconds)
        return await self.seat.exit

    def _helper(self, command: list[str]) -> Run:
        """An init container that the lab does not know succeeds, and such a sidecar stays."""
        run = shell.run(command)
        if not run.unknown:
            return run
        code = None if pod_spec.is_sidecar(self.spec) else 0
        return Run([opaque.notice(" ".join(command[:2])) + "\n"], code=code)

    def _check_image(self, benchmark: list[str]) -> None:
        image, model = self.spec["image"], self.world.planted.at(self.host.node).cluster.model
        if missing := images.lacking(image, benchmark):
            raise Exit(shell.NOT_FOUND, f"sh: 1: {missing}: not found")
        if self.host.gpus and not images.suits(image, amd=bool(model.amd_device)):
            raise not_simulated(f"{image} on an {model.name}")

    async def _run(self) -> int:
        argv, host = pod_spec.argv(self.spec, self.host.env), self.host
        if PurePosixPath(argv[1] if argv[1:] else "").name == "blank.sh":
            await self._open(argv[1])
            self.log.blanked, argv = await self._mounted_secrets("/opt/readiness/blanked/"), argv[2:]
        started = shell.behind_start_script(argv)
        words = argv if torchrun.find(argv) or shell.benchmark(argv) else shell.words(started or argv, host.env)
        benchmark = shell.benchmark(words)
        self._check_image(benchmark)
        if self.spec in self.seat.pod["spec"].get("initContainers", []):
            run = self._helper(started or argv)
        elif command := torchrun.find(words):
            return await self._torchrun(command)
        elif benchmark and shell.MPIRUN.fullmatch(benchmark[0]):
            return await self._mpi(benchmark)
        elif benchmark:
            run = nccl_tests.run(self.world.met_by([host]), benchmark, [host], 1, self.world.dice([host]))
        elif command := probes.find(words):
            return await self._probe(command)
        elif hpl.SCRIPT in words:
            await self._open(hpl.SCRIPT)
            run = hpl.run(
                self.world.met_by([host]), words[words.index(hpl.SCRIPT) + 1 :], host, self.world.dice([host])
            )
        elif command := dcgmi.find(words):
            run = dcgmi.run(self.world.planted.at(host.node), command, host)
        elif any(word in (gemm.ENTRY_POINT, PurePosixPath(gemm.ENTRY_POINT).name) for word in words):
            return await self._gemm()
        else:
            planted, env = self.world.planted, images.variables(self.spec["image"]) | host.env
            files = sysfs.files(planted, host.node) | sysfs.driver(planted, host.node)
            run = shell.run(started or argv, files, env, online=not planted.on(host.node, "no-route"))
            self.message = run.message
            if run.unknown and host.gpus:
                return await self._unknown(started or argv)
        # An unknown program is never ready, so a chart's webhook gets no endpoint for the API server to dial.
        await self.show(not run.unknown)
        return await _play(run, self.log)

    async def run(self) -> int:
        try:
            return await self._run()
        except Exit as stop:
            return await _play(stop.run, self.log)
