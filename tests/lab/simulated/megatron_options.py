"""The command line of Megatron-LM's pretrain_gpt.py, and the shapes that it refuses."""

import argparse
import configparser
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab.simulated.program import not_simulated
from lab.simulated.torchrun import Parser

KINDS: dict[str, dict[str, Any]] = {
    "switch": {"action": "store_true"},
    "int": {"type": int},
    "float": {"type": float},
    "one-or-more": {"nargs": "+"},
    "any-number": {"nargs": "*"},
}
DEFAULTS = {
    **dict.fromkeys(("tensor_model_parallel_size", "pipeline_model_parallel_size", "context_parallel_size"), 1),
    "num_query_groups": 1,
    "log_interval": 100,
    "eval_iters": 100,
    "min_lr": 0.0,
    "lr_warmup_iters": 0,
    "ckpt_format": "torch_dist",
    "rerun_mode": "validate_results",
}
REQUIRED = "micro_batch_size num_layers hidden_size num_attention_heads max_position_embeddings seq_length".split()
POSITIVE = [*REQUIRED, *list(DEFAULTS)[:3], "num_query_groups", "log_interval", "global_batch_size", "train_iters"]
NOT_SIMULATED = "train_samples rampup_batch_size num_experts yaml_cfg skip_train non_persistent_save_interval".split()


@functools.cache
def _parser() -> Parser:
    table, parser = configparser.ConfigParser(), Parser("pretrain_gpt.py", add_help=False, allow_abbrev=False)
    table.read(Path(__file__).with_name("megatron_flags.ini"))
    for kind, words in table["flags"].items():
        for name, _, choices in (word.partition("=") for word in words.split()):
            parser.add_argument(f"--{name}", **({"choices": choices.split("|")} if choices else KINDS.get(kind, {})))
    parser.set_defaults(**DEFAULTS)
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    args = _parser().parse_args(arguments)
    for name in NOT_SIMULATED:
        if getattr(args, name):
            raise not_simulated(f"Megatron's --{name.replace('_', '-')}")
    args.save_interval = args.persistent_save_interval or args.save_interval
    args.async_save = args.async_save and args.use_persistent_ckpt_worker  # Megatron only warns of it
    if not args.group_query_attention:
        args.num_query_groups = args.num_attention_heads
    return args


def model_size(args: argparse.Namespace) -> int:
    """How many GPUs hold one copy of the model."""
    return int(args.tensor_model_parallel_size * args.pipeline_model_parallel_size * args.context_parallel_size)


def _shape_errors(args: argparse.Namespace, world: int) -> Iterator[str]:
    tensor, size = args.tensor_model_parallel_size, model_size(args)
    if world % size:
        yield f"AssertionError: world size ({world}) is not divisible by total_model_size (total_model_size={size})"
    if args.num_layers % args.pipeline_model_parallel_size:
        yield "AssertionError: Number of layers should be divisible by the pipeline-model-parallel size"
    if args.max_position_embeddings < args.seq_length:
        yield (
            f"AssertionError: max_position_embeddings ({args.max_position_embeddings}) must be greater than or equal "
            f"to seq_length ({args.seq_length})."
        )
    if (args.global_batch_size or 0) % (args.micro_batch_size * (world // size)):
        yield (
            f"AssertionError: global batch size ({args.global_batch_size}) is not divisible by micro batch size "
            f"({args.micro_batch_size}) times data parallel size ({world // size})"
        )
    for name in ("num_attention_heads", "num_query_groups"):
        if (count := getattr(args, name)) % tensor:
            yield f"ValueError: {name} ({count}) must be a multiple of tensor_model_parallel_size ({tensor})."


def _setting_errors(args: argparse.Namespace, env: dict[str, str], blackwell: bool) -> Iterator[str]:
    if args.save and (args.save_interval or 0) < 1:
        yield "    assert args.save_interval is not None\nAssertionError"
    retain = args.save_retain_interval
    if args.save and retain is not None and (retain < 1 or retain % args.save_interval):
        yield "    assert args.save_retain_interval % args.save_interval == 0\nAssertionError"
    if args.lr is not None and args.min_lr > args.lr:
        yield "    assert args.min_lr <= args.lr\nAssertionError"
    if args.overlap_param_gather and not args.use_distributed_optimizer:
        yield "AssertionError: --overlap-param-gather only supported with distributed optimizer or megatron fsdp"
    if args.overlap_param_gather and not args.overlap_grad_reduce:
        yield "AssertionError: Must use --overlap-param-gather with --overlap-grad-reduce"
    split = args.tensor_model_parallel_size > 1 or args.context_parallel_size > 1
    if split and not blackwell and env.get("CUDA_DEVICE_MAX_CONNECTIONS") != "1":
        yield (
            "AssertionError: Using tensor model parallelism or context parallelism require setting the environment "
            "variable CUDA_DEVICE_MAX_CONNECTIONS to 1"
        )


def _errors(args: argparse.Namespace, world: int, env: dict[str, str], blackwell: bool) -> Iterator[str]:
    for name in (*REQUIRED, "train_iters"):
        if getattr(args, name) is None:
            yield f"AssertionError: {name} argument is None"
    for name in POSITIVE:
        if (value := getattr(args, name)) is not None and value < 1:
            yield f"    assert args.{name} > 0\nAssertionError"
    yield from _shape_errors(args, world)
    yield from _setting_errors(args, env, blackwell)


def refusal(args: argparse.Namespace, world: int, env: dict[str, str], blackwell: bool) -> str | None:
    """The exception with which every rank stops before training. Each check relies on those before it."""
    return next(_errors(args, world, env, blackwell), None)
