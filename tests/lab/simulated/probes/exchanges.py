"""The collectives and per-rail probes, timed by the same model of the fabric as nccl-tests."""

from lab.simulated.fabric import NIC_GBPS, SLOW_NIC, Fabric, bus_factor
from lab.simulated.hardware import NICS
from lab.simulated.probes.job import Job, name_of
from lab.simulated.program import Host


def collectives(job: Job) -> None:
    each, size = job.ranks.each, job.options.bytes
    fabrics = {name: Fabric(job.planted, job.hosts, each, name) for name in ("all_reduce", "all_gather", "alltoall")}
    job.start(gpus=each * len(job.hosts), torch="2.10.0")
    if not job.connects(fabrics["all_reduce"]):
        return
    job.ranks.timeline.now = 0.5
    if job.breaks():
        return
    job.ranks.timeline.now, wrong = 1, 4 * job.meets("corrupt")
    seconds = {name: job.noisy(fabric.microseconds(size)) / 1e6 for name, fabric in fabrics.items()}
    for rank in range(each * len(job.hosts)):
        own = {
            name: {"bytes": size, "seconds": job.noisy(usual, 0.002), "wrong": wrong} for name, usual in seconds.items()
        }
        job.say("exchanges", rank=rank, **job.identity(job.hosts[rank // each], rank % each), collectives=own)
    job.end()


def _end(job: Job, fabric: Fabric, host: Host, rail: int, named: bool) -> dict[str, object]:
    if not named:
        return {"nic": None, "gpu": rail, "gbps": 0, "state": "ACTIVE"}
    state, gbps = ("ACTIVE", 400.0) if rail in fabric.nics(host) else ("DOWN", 10.0)
    return {"nic": f"mlx5_{rail}", "gpu": rail * job.options.gpus // NICS, "gbps": gbps, "state": state}


def _bus_bandwidth(job: Job, fabric: Fabric, rail: int) -> float:
    nodes = {host.node for host in job.hosts}
    shares = [fault.number for fault in job.planted.met_by(nodes, "slow")]
    shares += [SLOW_NIC for fault in job.planted.met_by(nodes, "slow-nic") if int(fault.value) == rail]
    usual = min(NIC_GBPS, job.planted.cluster.model.pcie) if fabric.rdma else job.planted.cluster.socket_speed
    return job.noisy(usual * job.planted.cluster.slowest_share(nodes) * min(shares, default=1))


def per_rail(job: Job) -> None:
    fabric, size = Fabric(job.planted, job.hosts, 1, "all_reduce"), job.options.bytes
    named = fabric.network == "rdma" and all(fabric.nics(host) for host in job.hosts)
    rails = max((fabric.nics(host) for host in job.hosts), key=len) if named else range(job.options.gpus)
    job.start(gpus=job.options.gpus, torch="2.10.0", rails=len(rails))
    if not job.connects(fabric):
        return
    for number, rail in enumerate(rails):
        job.ranks.timeline.now = (number + 1) / len(rails)
        if rail == rails[-1] and job.breaks():
            return
        ends = [_end(job, fabric, host, rail, named) | {"node": name_of(host)} for host in job.hosts]
        seconds = 5e-5 + size * bus_factor("all_reduce", len(ends)) / _bus_bandwidth(job, fabric, rail) / 1e9
        result = {"bytes": size, "seconds": round(seconds, 7), "wrong": 4 * job.meets("corrupt")}
        live = all(end["state"] == "ACTIVE" for end in ends)
        job.say("rail", rail=number, ends=[end | {"result": result if live else None} for end in ends])
    job.end()
