"""How fast 1 GiB of NCCL_DEBUG=INFO output is read, and in how much memory."""

import random
import re
import resource
import sys
import time

from ansible_collections.readiness.gpu.plugins.module_utils.logs.scans import Profiles, Scans
from ansible_collections.readiness.gpu.plugins.module_utils.logs.skimming import Skimmer
from ansible_collections.readiness.gpu.plugins.module_utils.logs.stamps import unstamped
from ansible_collections.readiness.gpu.plugins.module_utils.model.state import Cursor
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.api.logs import Reading
from support import DATA

GIB, BLOCK = 1 << 30, 1 << 18


def blocks():
    """A real log's INFO lines and ring channels, as 4,096 ranks would print them. Eight MiB of them, in turn."""
    dice, log = random.Random(1), (DATA / "nccl/h200-catalog-all-reduce.log").read_text().splitlines()
    messages = [line.partition("] ")[2] for line in log if re.match(r"vm:\d+:\d+ \[0\] NCCL INFO", line)]
    messages += ["NCCL INFO Channel 07/0 : 15[7] -> 16[0] [send] via NET/IB/3/GDRDMA"] * len(messages)
    row = next(line for line in log if " float " in line)

    def line(_):
        rank = dice.randrange(4096)
        message = re.sub(r"0x\w+", f"0x{dice.getrandbits(47):x}", dice.choice(messages))
        message = re.sub(r"(?<=[Rr]ank )\d+|\d+(?=\[)", lambda _: str(dice.randrange(4096)), message)
        return f"gate-c1-r1-g0-{rank // 8}:{90 + rank % 8}:{dice.randrange(90, 2000)} [{rank % 8}] {message}\n"

    return ["".join([*map(line, range(BLOCK // 105)), row, "\n"]).encode() for _ in range(32)]


def timed(work, sample, size):
    """MB/s, and how many blocks that took."""
    done, count, began = 0, 0, time.perf_counter()
    while done < size:
        work(block := sample[count % len(sample)])
        done, count = done + len(block), count + 1
    return done / 1e6 / (time.perf_counter() - began), count


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    sample, profiles, scans, skimmer, plain = blocks(), Profiles(), Scans(), Skimmer(), Scans()

    def parse(block):
        scans.feed_block(block, block, profiles, skimmer)

    def each_line(block):
        for line in block.decode().split("\n"):
            plain.feed("", line, profiles)

    def as_served(block):
        new = reading.split(block)[1]
        scans.feed_block(new, unstamped(new), profiles, skimmer)

    slow, _ = timed(each_line, sample, GIB // 32)
    _, first = timed(parse, sample, GIB // 16)
    before = peak()
    speed, count = timed(parse, sample, GIB)
    grown, rows = peak() - before, scans.nccl.rows
    reading, stamp = Reading(Cursor()), b"2026-01-02T03:04:05.123456789Z "
    served, _ = timed(as_served, [stamp + block[:-1].replace(b"\n", b"\n" + stamp) + b"\n" for block in sample], GIB)
    print(f"\n1 GiB log: {speed:.0f} MB/s, {speed / slow:.1f} times the speed of parsing every line")
    print(f"With the kubelet's times: {served:.0f} MB/s. Peak memory grew by {grown:.1f} MB after the first 64 MiB")
    return 0 if speed >= 100 and grown < 10 and rows == first + count else "A target was missed."


if __name__ == "__main__":
    sys.exit(main())
