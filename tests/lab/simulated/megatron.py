"""An imitation of Megatron-LM core_v0.16.1's pretrain_gpt.py: rank 0 tells of its life, the last rank of its steps."""

import math
import random
from argparse import Namespace
from functools import partial
from pathlib import PurePosixPath

from lab.simulated import megatron_options, mishaps, nccl_messages, opaque
from lab.simulated import torch_messages as messages
from lab.simulated.fabric import Fabric
from lab.simulated.faults import Planted
from lab.simulated.program import Exit, not_simulated
from lab.simulated.timeline import Timeline, clock
from lab.simulated.torch_messages import Ranks
from lab.simulated.training_speed import Speed

NOW = clock("%Y-%m-%d %H:%M:%S.000000")
MOST_STEPS = 100_000
NOISE = 0.004
# In healthy steps. The first step after a start compiles kernels.
STARTING, LOADING, FIRST_STEP, SAVING, SCHEDULING = 2, 1, 3, 2, 0.5
RERUNS = "megatron.core.rerun_state_machine"
NAN_FOUND = "(message='found NaN in local forward loss calculation')"
RESUME_TO_DISAMBIGUATE = 16


def recognises(script: str) -> bool:
    return PurePosixPath(script).name == "pretrain_gpt.py"


class Training:
    def __init__(self, args: Namespace, fabric: Fabric, ranks: Ranks, saved: dict[str, int], dice: random.Random):
        self.args, self.fabric, self.ranks, self.saved, self.dice = args, fabric, ranks, saved, dice
        self.planted, self.timeline, self.speed = fabric.planted, ranks.timeline, Speed(args, fabric)
        self.unit = self.speed.teraflop_per_gpu / self.planted.cluster.model.training_tflops
        self.part = f"[ t 1/{args.tensor_model_parallel_size}, p 1/{args.pipeline_model_parallel_size} ]"
        self.unfinished: int | None = None  # the iteration of an asynchronous save
        self.since_logged: list[float] = []
        self.poisoned = False

    def _mark(self, what: str) -> None:
        self.timeline.say(0, f"[{what}] datetime: {NOW} ")

    def _load(self) -> int:
        folder = self.args.load
        if folder is None:
            return 0
        if not (iteration := self.saved.get(self.ranks.hosts[0].lasting(folder) or "", 0)):
            self.timeline.say(
                0,
                f"WARNING: could not find the metadata file {folder.rstrip('/')}/latest_checkpointed_iteration.txt",
                "    will not load any checkpoints and will start from random",
            )
            return 0
        kind = "" if self.args.ckpt_format == "torch" else "distributed "
        self.timeline.say(0, f" loading {kind}checkpoint from {folder} at iteration {iteration}")
        self.timeline.now += LOADING * self.unit
        self.timeline.say(0, f"  successfully loaded checkpoint from {folder} {self.part} at iteration {iteration}")
        return iteration

    def _finish_save(self) -> None:
        """Only now could a later run resume from it."""
        iteration, self.unfinished, folder = self.unfinished, None, self.args.save
        if iteration is None:
            return
        if place := self.ranks.hosts[0].lasting(folder):
            self.timeline.do(partial(self.saved.__setitem__, place, iteration))
        self.timeline.say(
            0, f"  [{NOW}] successfully saved checkpoint from iteration {iteration:7} to {folder} {self.part}"
        )

    def _save(self, iteration: int) -> None:
        args = self.args
        self._finish_save()
        self.timeline.say(
            0, f"[{NOW}] saving checkpoint at iteration {iteration:7} to {args.save} in {args.ckpt_format} format"
        )
        self.timeline.now += (SCHEDULING if args.async_save else SAVING) * self.unit
        self.unfinished = iteration
        if args.async_save:
            self.timeline.say(
                0, f"  [{NOW}] scheduled an async checkpoint save at iteration {iteration:7} to {args.save}"
            )
        else:
            self._finish_save()

    def _loss(self, iteration: int) -> float:
        return 2 + (math.log(self.args.vocab_size or 50304) - 2) / (1 + iteration / 25) ** 0.5

    def _step(self, iteration: int, first: bool) -> None:
        args, speed = self.args, self.speed
        seconds = speed.seconds(iteration / args.train_iters) * self.dice.uniform(1 - NOISE, 1 + NOISE)
        self.since_logged.append(seconds + first * (FIRST_STEP - 1) * self.unit)
        self.timeline.now += self.since_logged[-1]
        if iteration % args.log_interval == 0:
            mean, self.since_logged = sum(self.since_logged) / len(self.since_logged), []
            fields = [
                f" [{NOW}] iteration {iteration:8}/{args.train_iters:8}",
                f"consumed samples: {iteration * speed.batch:12}",
                f"elapsed time per iteration (ms): {mean * 1000:.1f}",
                args.log_throughput and f"throughput per GPU (TFLOP/s/GPU): {speed.teraflop_per_gpu / mean:.1f}",
                f"learning rate: {(args.lr or 0) * min(1, iteration / max(1, args.lr_warmup_iters)):.6E}",
                f"global batch size: {speed.batch:5}",
                # Megatron prints a loss only if it is above zero, and counts NaNs only in steps that it skips.
                not self.poisoned and f"lm loss: {self._loss(iteration):.6E}",
                "loss scale: 1.0",
                f"grad norm: {math.nan if self.poisoned else 1 + 14 / iteration:.3f}",
                "number of skipped iterations:   0",
                "number of nan iterations:   0 |",
            ]
            self.timeline.say(self.ranks.pods[-1], " | ".join(filter(None, fields)))
        self._finish_save()

    def _rerun(self, pod: int, iteration: int) -> None:
        """The step is repeated, gives NaN again, and every rank exits so that another GPU may try it."""
        rank, say = (pod + 1) * self.ranks.each - 1, self.timeline.say
        where = f"on rank {rank} at iteration #{iteration} invokation #1"
        say(pod, f"ERROR:{RERUNS}:Unexpected result nan {where} {NAN_FOUND}")
        say(0, f"WARNING:{RERUNS}:Need to rerun step to check reproducibility of initial result")
        say(
            pod,
            f"WARNING:{RERUNS}:First rerun: unexpected result is reproducible within the tolerance (nan = nan). "
            "Need to rerun on a different GPU to verify correctness",
        )
        say(
            0,
            f"WARNING:{RERUNS}:Saving a checkpoint and exiting now. Please resume the job from the checkpoint to "
            "rerun the last iteration and establish a diagnostic",
        )
        if self.args.save:
            self._save(iteration - 1)
            self._finish_save()
        for each in self.ranks.pods:
            self.ranks.die(each, [], code=RESUME_TO_DISAMBIGUATE)

    def _goes_wrong(self, iteration: int) -> bool:
        """Let the planted faults act on this step; true if it is the job's last."""
        hosts, local = self.ranks.hosts, self.ranks.each - 1
        if fault := mishaps.drawn(self.planted, hosts, self.dice):
            mishaps.strike(self.planted, fault, self.ranks, self.dice)
            return True
        if self.planted.met_by({host.node for host in hosts}, "hang"):
            return True
        pod = next((pod for pod, host in enumerate(hosts) if self.planted.on(host.node, "nan")), None)
        self.poisoned = pod is not None
        if pod is None or self.args.no_check_for_nan_in_loss_and_grad or self.args.rerun_mode == "report_stats":
            return False
        if self.args.rerun_mode == "disabled":
            where = f"Rank {pod * self.ranks.each + local}, node {hosts[pod].name}, device {local}"
            error = f"RuntimeError: {where}, iteration {iteration}: Unexpected result nan {NAN_FOUND}"
            self.ranks.raise_on(pod, local, error)
            self.ranks.lose(pod)
        else:
            self._rerun(pod, iteration)
        return True

    def _last(self, start: int) -> int:
        """The step at which it expects to stop, by count or by time."""
        args = self.args
        in_time = math.ceil((args.exit_duration_in_mins or 0) * 60 / self.speed.seconds(0))
        last = int(min(args.train_iters, start + in_time if in_time > 0 else math.inf))
        if last - start > MOST_STEPS:
            raise not_simulated(f"training for more than {MOST_STEPS} steps")
        return last

    def _midway(self, start: int, last: int) -> int:
        """The step at which faults act: late enough for a checkpoint to be complete, if one is due."""
        middle, interval = (start + last) // 2 + 1, self.args.save and self.args.save_interval
        after_save = (start // interval + 1) * interval + 1 + self.args.async_save if interval else 0
        return max(middle, after_save) if after_save <= last else middle

    def _reason_to_exit(self, iteration: int) -> str:
        if 0 < (self.args.exit_duration_in_mins or 0) < self.timeline.now / 60:
            return f"after {self.timeline.now / 60} minutes"
        return (
            f"at iteration {iteration}" if self.args.exit_interval and not iteration % self.args.exit_interval else ""
        )

    def _conclude(self, iteration: int) -> None:
        args = self.args
        self._finish_save()
        self._mark("after training is done")
        if args.save and iteration % args.save_interval:
            self._save(iteration)
        if args.eval_iters > 0:
            loss, rule = self._loss(iteration), "-" * 100
            values = f"lm loss value: {loss:.6E} | lm loss PPL: {math.exp(loss):.6E} | "
            line = f" validation loss at iteration {iteration} on validation set | {values}"
            self.timeline.say(self.ranks.pods[-1], rule, line, rule)

    def _train(self, start: int) -> None:
        args, last = self.args, self._last(start)
        midway = self._midway(start, last)
        for iteration in range(start + 1, args.train_iters + 1):
            if iteration == midway and self._goes_wrong(iteration):
                self.timeline.length = self.timeline.now + (last - iteration + 1) * self.speed.seconds(1)
                return
            self._step(iteration, first=iteration == start + 1)
            reason = self._reason_to_exit(iteration)
            if args.save and (reason or iteration % args.save_interval == 0):
                self._save(iteration)
            if reason:
                self._mark(f"exiting program {reason}")
                break
        else:
            self._conclude(max(start, args.train_iters))
        self._finish_save()
        self.timeline.length = self.timeline.now
        self.ranks.succeed()

    def _connect(self) -> bool:
        for pod, host in enumerate(self.ranks.hosts):
            self.timeline.say(pod, *nccl_messages.choices(self.fabric, pod, host))
        failures = list(nccl_messages.setup_failures(self.fabric))
        pods = [self.ranks.hosts.index(failure.host) for failure in failures]
        for pod, failure in zip(pods, failures, strict=True):
            self.timeline.say(pod, *failure.logged)
            self.ranks.raise_on(pod, 0, messages.nccl_error(failure))
        if pods:
            self.ranks.lose(pods[0])
        return not pods

    def run(self) -> None:
        args = self.args
        self.timeline.say(
            0,
            f"using world size: {self.fabric.ranks}, data-parallel size: {self.speed.copies}, "
            f"context-parallel size: {args.context_parallel_size}, hierarchical context-parallel sizes: None, "
            f"tensor-model-parallel size: {args.tensor_model_parallel_size}, "
            f"pipeline-model-parallel size: {args.pipeline_model_parallel_size}",
            "> initializing torch distributed ...",
            *nccl_messages.version(self.ranks.hosts[0]),
        )
        if not self._connect():
            return
        self.timeline.now += STARTING * self.unit
        self._mark("after megatron is initialized")
        start = self._load()
        self._mark("after model, optimizer, and learning rate scheduler are built")
        self._mark("after dataloaders are built")
        self.timeline.say(0, "done with setup ...", "training ...")
        self._mark("before the start of training step")
        self._train(start)


def _start(planted: Planted, arguments: list[str], ranks: Ranks, saved: dict[str, int], dice: random.Random) -> None:
    args, hosts = megatron_options.parse(arguments), ranks.hosts
    fabric, blackwell = Fabric(planted, hosts, ranks.each, "all_reduce"), planted.cluster.model.family == "blackwell"
    if error := megatron_options.refusal(args, fabric.ranks, hosts[0].env, blackwell):
        raise Exit(1, *messages.traceback(ranks.script, error))
    if short := [pod for pod, host in enumerate(hosts) if host.gpus < ranks.each]:
        for pod in short:
            gpus = hosts[pod].gpus
            error = messages.cuda_error("invalid device ordinal") if gpus else "AssertionError: Megatron requires CUDA."
            ranks.die(pod, messages.traceback(ranks.script, error), local=gpus)
        ranks.lose(short[0])
    else:
        Training(args, fabric, ranks, saved, dice).run()


def run(planted: Planted, arguments: list[str], ranks: Ranks, saved: dict[str, int], dice: random.Random) -> Timeline:
    """`saved` holds the latest checkpoint's iteration for each folder that outlasts its pods."""
    if recorded := opaque.replayed(planted, ranks.hosts):
        return recorded
    try:
        _start(planted, arguments, ranks, saved, dice)
    except Exit as stop:
        for pod in ranks.pods:
            ranks.die(pod, "".join(stop.run.head).splitlines(), code=stop.run.code or 1)
    return ranks.timeline
