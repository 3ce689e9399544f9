"""The probes that load the GPUs of one node."""

import itertools

from lab.simulated.probes.job import LAUNCH_FAILURE, Job, name_of

SAMPLES, SIZE = 20, 8192
MATMUL_OVER_TRAINING = 1.28
# GB/s of a copy, read and written: about nine tenths of the peak.
MEMORY = {"a100": 1380, "a100-80gb": 1770, "h100": 3010, "h200": 4280, "l40s": 650, "t4": 240, "mi300x": 3900}
BLACKWELL_MEMORY = 6600
HOST_LINK = {3: 12.4, 4: 25.5, 5: 54.5}


def pcie_generation(job: Job) -> int:
    return {"turing": 3, "ampere": 4, "ada-lovelace": 4}.get(job.planted.cluster.model.family, 5)


def _survivors(job: Job) -> list[int]:
    """Starts the workers. A crash or a hang takes the last of them."""
    host = job.hosts[0]
    job.start(gpus=job.options.gpus, torch="2.10.0")
    for gpu in range(host.gpus, job.options.gpus):
        message = "AcceleratorError: CUDA error: invalid device ordinal" if host.gpus else "RuntimeError: No CUDA GPUs"
        job.say("error", node=name_of(host), gpu=gpu, working=False, message=message)
    working = list(range(min(host.gpus, job.options.gpus)))
    if job.crash and working:
        job.say("error", node=name_of(host), gpu=working[-1], working=True, message=LAUNCH_FAILURE)
    return working[:-1] if job.crash or job.hangs else working


def _finish(job: Job, survivors: list[int]) -> None:
    if job.crash or not job.hangs:
        job.end(int(len(survivors) < job.options.gpus))


def matmul(job: Job) -> None:
    host, model, survivors = job.hosts[0], job.planted.cluster.model, _survivors(job)
    usual = {gpu: job.noisy(model.training_tflops * MATMUL_OVER_TRAINING, 0.025) for gpu in survivors}
    for sample in range(SAMPLES):
        job.ranks.timeline.now = (sample + 1) / SAMPLES
        for gpu in survivors:
            tflops = job.noisy(usual[gpu]) * job.compute_share(host, gpu, sample / (SAMPLES - 1))
            job.say("sample", gpu=gpu, tflops=round(tflops, 5))
    for gpu in survivors:
        repeats = max(16 * SAMPLES, int(job.options.seconds * usual[gpu] * 1e12 / 2 / SIZE**3))
        differing = 3 * (job.strikes("corrupt", host, gpu) or job.strikes("nan", host, gpu))
        shape = {"dtype": "float16" if model.family == "turing" else "bfloat16", "size": SIZE, "samples": SAMPLES}
        found = {"repeats": repeats, "differing": differing, "wrong": 0, "digest": "5c1f0e7be2a94d36"}
        job.say("product", **job.identity(host, gpu), **shape, **found)
    _finish(job, survivors)


def bandwidth(job: Job) -> None:
    host, cluster, survivors, generation = job.hosts[0], job.planted.cluster, _survivors(job), pcie_generation(job)
    job.ranks.timeline.now = 1
    for gpu in survivors:
        job.say(
            "memory",
            **job.identity(host, gpu),
            installed=cluster.model.memory_mib << 20,
            checked=(cluster.model.memory_mib * 9 // 10240 - 3) << 30,
            wrong=2 * job.strikes("corrupt", host, gpu),
            within=round(job.noisy(MEMORY.get(cluster.gpu, BLACKWELL_MEMORY)), 3),
            to_device=round(job.noisy(HOST_LINK[generation], 0.03), 3),
            to_host=round(job.noisy(HOST_LINK[generation], 0.03), 3),
            garbled=0,
            generation=generation,
            width=16,
        )
    _finish(job, survivors)


def datatypes(job: Job) -> None:
    host, survivors = job.hosts[0], _survivors(job)
    lacks = {"turing": ["TF32", "BF16", "FP8", "INT8"], "ampere": ["FP8"]}.get(job.planted.cluster.model.family, [])
    job.ranks.timeline.now = 1
    for gpu in survivors:
        for name in (name for name in ("FP64", "FP32", "TF32", "FP16", "BF16", "FP8", "INT8") if name not in lacks):
            found = {"wrong": 0, "repeats": 4000, "differing": int(job.strikes("corrupt", host, gpu))}
            power = {"watts": round(job.noisy(690), 2), "power_limit": 700.0}
            job.say("datatype", **job.identity(host, gpu), datatype=name, size=SIZE, **found, **power)
        job.say("loaded", **job.identity(host, gpu), lacks=lacks)
    _finish(job, survivors)


def copies(job: Job) -> None:
    host, survivors = job.hosts[0], _survivors(job)
    links = {"ampere": (12, 273), "hopper": (18, 390), "blackwell": (18, 760)}.get(job.planted.cluster.model.family)
    link, speed = (f"NV{links[0]}", links[1]) if links else ("NODE", 0.8 * HOST_LINK[pcie_generation(job)])
    link, speed = ("", 48.5) if job.told_amd else (link, speed)
    job.ranks.timeline.now = 1
    if len(survivors) == job.options.gpus:  # one process makes all the copies
        for source, target in itertools.permutations(survivors, 2):
            wrong = 3 * job.strikes("corrupt", host, target)
            job.say("copy", source=source, target=target, link=link, speed=round(job.noisy(speed), 3), wrong=wrong)
        for gpu in survivors:
            job.say("copied", **job.identity(host, gpu))
    _finish(job, survivors)
