"""Made-up logs of nccl-tests, as any launcher would leave them."""

import itertools

HEADER = """\
# nThread 1 nGpus 1 minBytes {least} maxBytes {most} step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 \
validation: 1 graph: 0
#
# Using devices
"""
COLUMNS = "#\n#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n"
CRASH = "{node}: Test NCCL failure common.cu:1279 'remote process exited or there was a network error / '\n"


def log(nodes, busbw, *, program="all_reduce", gpus=8, most=1 << 33, named=True, wrong=0, cut=False):
    """A run that crashes if `busbw` is None. Versions before June 2025 are not `named`."""
    ranks = [(node, device) for node in nodes for device in range(gpus)]
    text = f"# Collective test starting: {program}_perf\n" if named else ""
    text += HEADER.format(least=most // 2, most=most)
    for rank, (node, device) in enumerate(ranks):
        text += f"#  Rank {rank:2} Group  0 Pid {900 + rank} on {node} device {device:2} [0x1b] NVIDIA H100 80GB HBM3\n"
    if busbw is None or cut:
        return text if cut else text + CRASH.format(node=nodes[0])
    factor = (2 if program == "all_reduce" else 1) * (len(ranks) - 1) / len(ranks)
    redop = "sum" if program == "all_reduce" else "none"
    text += COLUMNS
    for size in (most // 2, most):
        half = f"{size * factor / busbw / 1e3:.1f}  {busbw / factor:.2f}  {busbw:.2f}  {wrong}"
        text += f"  {size}  {size // 4}  float  {redop}  -1  {half}  {half}\n"
    return text + f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}\n# Avg bus bandwidth    : {busbw}\n"


def all_pairs(folder, count, speed=lambda _first, _second: 360, **options):
    """A log for each pair of the nodes n0, n1 and so on. `speed` is given their numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    for first, second in itertools.combinations(range(count), 2):
        text = log([f"n{first}", f"n{second}"], speed(first, second), **options)
        (folder / f"{first}-{second}.log").write_text(text)
    return folder
