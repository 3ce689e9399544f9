"""The imitations of torchrun and Megatron-LM, without a cluster."""

import asyncio
import random
import re

import pytest
from lab.simulated import faults, megatron, opaque, timeline, torchrun
from lab.simulated.hardware import Cluster
from lab.simulated.logs import Log
from lab.simulated.program import Exit, Host
from lab.simulated.timeline import Seat, Timeline
from lab.simulated.torch_messages import Ranks

MODEL = (
    "--num-layers 32 --hidden-size 4096 --ffn-hidden-size 21504 --num-attention-heads 32 --group-query-attention "
    "--num-query-groups 8 --seq-length 8192 --max-position-embeddings 8192 --vocab-size 131072 --micro-batch-size 1 "
    "--global-batch-size 24 --tensor-model-parallel-size 2 --train-iters 20 --log-interval 1 --log-throughput"
)
SAVING = "--save /work/ckpt --load /work/ckpt/ --save-interval 4 --async-save"
HEALTHY = {
    "env": {"NCCL_DEBUG": "INFO", "CUDA_DEVICE_MAX_CONNECTIONS": "1"},
    "gpus": 8,
    "sees_nics": True,
    "locks_memory": True,
    "has_shm": True,
    "mounts": {"/work": "claim-1/"},
}


def job(planted, script, **seen):
    cluster = Cluster(nodes=3, gpus_per_node=8)
    hosts = [Host(f"gpu-{index:04}", f"pod-{index}", **HEALTHY | seen) for index in range(3)]
    world = faults.Planted(cluster, tuple(faults.parse(text, cluster) for text in planted))
    return world, Ranks(Timeline(), script, hosts, 8, rdma=True)


def train(flags="", *planted, saved=None, **seen) -> Timeline:
    world, ranks = job(planted, "pretrain_gpt.py", **seen)
    run = megatron.run(world, f"{MODEL} {flags}".split(), ranks, {} if saved is None else saved, random.Random(0))
    for event in run.events:
        if event.effect:
            event.effect()
    return run


def field(run, name, pod=2):
    return [float(value) for value in re.findall(rf"{re.escape(name)}:? +([\d.E+-]+)", run.text(pod))]


def steps(run):
    return field(run, "] iteration")


def test_the_first_pod_tells_of_the_start_and_the_last_of_the_steps():
    run = train()
    assert run.codes == {0: 0, 1: 0, 2: 0}
    assert run.text(0).startswith("using world size: 24, data-parallel size: 12,")
    assert re.search(r"\[after training is done\] datetime: \d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6} \n", run.text(0))
    assert (field(run, "] iteration", pod=0), steps(run)) == ([], list(range(1, 21)))
    assert field(run, "lm loss") == sorted(field(run, "lm loss"), reverse=True)
    assert all("Using network IB" in run.text(pod) for pod in range(3))


@pytest.mark.parametrize(
    ("fault", "least", "most"),
    [("slow-gpu=0.8", 0.8, 0.85), ("decay=0.6", 0.6, 0.7), ("slow=0.1", 0.3, 0.6), ("socket", 0, 0.05)],
)
def test_one_slow_node_slows_every_step(fault, least, most):
    healthy, slowed = (field(run, "(TFLOP/s/GPU)")[-1] for run in (train(), train("", f"gpu-0001:{fault}")))
    assert 400 < healthy < 520
    assert least < slowed / healthy < most


@pytest.mark.parametrize(
    ("flags", "seen", "said"),
    [
        ("--log-through", {}, "unrecognized arguments: --log-through"),
        ("--attention-backend quick", {}, "invalid choice"),
        ("--exit-duration-in-mins 0.5", {}, "invalid int value"),
        ("--tensor-model-parallel-size 16", {}, "world size (24) is not divisible"),
        ("--tensor-model-parallel-size 3", {}, "num_attention_heads (32) must be a multiple"),
        ("--tensor-model-parallel-size 8 --num-query-groups 4", {}, "num_query_groups (4) must be a multiple"),
        ("--global-batch-size 16", {}, "global batch size (16) is not divisible"),
        (f"{SAVING} --save-retain-interval 6", {}, "save_retain_interval % args.save_interval"),
        ("--save /work", {}, "save_interval is not None"),
        ("", {"env": {}}, "CUDA_DEVICE_MAX_CONNECTIONS to 1"),
        ("", {"gpus": 4}, "invalid device ordinal"),
        ("", {"has_shm": False}, "shared memory segment"),
    ],
)
def test_what_cannot_run_fails_on_every_pod_before_a_step(flags, seen, said):
    run = train(flags, **seen)
    assert (run.codes, steps(run)) == ({0: 1, 1: 1, 2: 1}, [])
    assert said in run.text(2)


def test_a_crash_leaves_a_checkpoint_from_which_the_next_run_resumes():
    saved = {}
    crashed = train(SAVING, "gpu-0001:crash", saved=saved)
    assert list(crashed.codes.items()) == [(1, 1), (0, 1), (2, 1)]
    assert "will start from random" in crashed.text(0)
    assert re.search(r"(?s)CUDA error.*ChildFailedError.*host +: pod-1\n +rank +: 15 ", crashed.text(1))
    assert "remote process exited" in crashed.text(2)
    assert (steps(crashed)[-1], saved) == (10, {"claim-1/ckpt": 8})
    assert steps(train(SAVING, saved=saved)) == list(range(9, 21))
    assert steps(train(SAVING, saved=saved)) == []


def test_a_crash_waits_for_a_late_first_checkpoint():
    saved = {}
    train(f"{SAVING} --save-interval 15", "gpu-0001:crash", saved=saved)
    assert list(saved.values()) == [15]


@pytest.mark.parametrize("mounts", [{"/work": "claim-2/"}, {"/work": "claim-1/", "/work/ckpt": None}, {}])
def test_a_checkpoint_is_found_only_on_its_claim(mounts):
    assert steps(train(SAVING, saved={"claim-1/ckpt": 8}, mounts=mounts))[0] == 1


def test_the_duration_ends_training_with_a_checkpoint():
    saved = {}
    run = train(f"{SAVING} --train-iters 1000000 --exit-duration-in-mins 1", saved=saved)
    assert (set(run.codes.values()), list(saved.values())) == ({0}, steps(run)[-1:])
    assert "[exiting program after 1." in run.text(0)
    assert "after training is done" not in run.text(0)


def test_a_hang_stops_the_steps_and_ends_nothing():
    run = train("", "gpu-0000:hang")
    assert (run.codes, steps(run)[-1]) == ({}, 10)


@pytest.mark.parametrize(
    ("flags", "said"),
    [("", "Unexpected result nan on rank 15 at"), ("--rerun-mode disabled", "Rank 15, node pod-1, device 7, iter")],
)
def test_the_nan_check_names_the_rank(flags, said):
    run = train(flags, "gpu-0001:nan")
    assert set(run.codes.values()) == {1}
    assert said in run.text(1)


def test_without_the_nan_check_the_loss_only_goes_missing():
    run = train("--no-check-for-nan-in-loss-and-grad --eval-iters 0", "gpu-0001:nan")
    assert (set(run.codes.values()), len(steps(run)), len(field(run, "lm loss"))) == ({0}, 20, 10)
    assert run.text(2).endswith(
        "grad norm: nan | number of skipped iterations:   0 | number of nan iterations:   0 |\n"
    )


@pytest.mark.parametrize(
    ("planted", "codes"), [([], [0, 0, 0]), (["all:transient=1"], [1, 1, 1]), (["gpu-0002:hang"], [])]
)
def test_another_script_meets_only_the_faults(planted, codes):
    run = opaque.run(*job(planted, "train.py"), random.Random(0))
    assert (list(run.codes.values()), bool(run.text(0))) == (codes, 1 in codes)


def test_a_recording_is_printed_on_its_node(tmp_path):
    (tmp_path / "log").write_text("one\ntwo\n")
    run = train("", f"gpu-0002:replay={tmp_path / 'log'}")
    assert ([run.text(pod) for pod in range(3)], set(run.codes.values())) == (["", "", "one\ntwo\n"], {0})


def agent(flags, **env):
    return torchrun.parse(f"torchrun {flags} -m train --nnodes 9".split(), Host("", "", env=env, gpus=4))


def test_torchruns_flags_win_over_its_variables():
    found = agent("--node_rank=1", PET_NODE_RANK="0", PET_NNODES="2", PET_NPROC_PER_NODE="auto", PET_MASTER_ADDR="a.b")
    assert found == torchrun.Agent(range(2, 3), 4, 1, "a.b", "29500", "train", ["--nnodes", "9"])
    with pytest.raises(Exit):
        agent("--frob")


@pytest.mark.parametrize(
    ("first", "second", "order"),
    [
        ("--nnodes 2 --node-rank 1", "--nnodes 2", [1, 0]),
        ("--nnodes 2", "--nnodes 2", None),
        ("--nnodes 3", "--nnodes 3 --node-rank 1", None),
        ("--nnodes 1:4 --rdzv-backend c10d", "--nnodes 1:4 --rdzv-backend c10d", [0, 1]),
    ],
)
def test_a_rendezvous_needs_every_rank_once(first, second, order):
    assert torchrun.order([agent(first), agent(second)]) == order


def test_a_stopped_pod_cuts_the_timeline_short():
    async def play():
        seats, events = [Seat(Host("", ""), {}, Log()) for _ in range(2)], Timeline()
        events.say(0, "early")
        events.do(seats[1].exit.cancel)
        events.now = 1
        events.say(0, "late")
        return seats.index(await timeline.play(events, seats, 3600)), [line for _, line in seats[0].log.lines]

    assert asyncio.run(play()) == (1, [b"early\n"])
