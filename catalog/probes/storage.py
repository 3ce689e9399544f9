"""Loads a folder with fio from every node of the job at once. It writes only into a new folder, which it removes."""

from __future__ import annotations

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Dict

from meeting import RANK, Meeting
from records import NODE, Output

OUT = Output("storage")
_VISIBLE_SECONDS = 5  # a client may cache what a folder holds
_LAGGING = 0.85  # of the upper quartile; such a node is measured again by itself
_MOST_ALONE = 8
_HARMLESS = ("note:", "fio: multiple writers")  # each writer has a file of its own
Result = Dict[str, Any]


def phases(given: argparse.Namespace) -> dict[str, list[str]]:
    """fio's flags. The first phase writes the files that the next four use."""
    data = ["--filename_format=data.$jobnum", f"--size={given.size}", "--direct=1", "--ioengine=libaio"]
    large = [*data, "--bs=1M", f"--iodepth={min(16, given.size >> 20)}"]
    small = [*data, "--bs=4k", "--iodepth=32", "--norandommap"]
    timed = ["--time_based", f"--runtime={max(1, round(given.runtime * 1000))}ms"]
    durable = ["--end_fsync=1", "--refill_buffers"]  # new data each time, which no file system can deduplicate
    return {
        "verify": [
            *large,
            "--rw=write",
            "--end_fsync=1",
            "--verify=crc32c",
            "--verify_fatal=1",
            "--verify_state_save=0",
        ],
        "sequentialRead": [*large, *timed, "--rw=read"],
        "randomRead": [*small, *timed, "--rw=randread"],
        "sequentialWrite": [*large, *timed, *durable, "--rw=write"],
        "randomWrite": [*small, *timed, *durable, "--rw=randwrite"],
        # As a trainer saves: each rank writes a new file through the page cache, and waits until it is safe.
        "checkpoint": [
            *("--filename_format=checkpoint.$jobnum", f"--size={given.checkpoint_size}", "--ioengine=psync"),
            *("--bs=1M", "--rw=write", "--fallocate=none", "--create_on_open=1", "--unlink=1", *durable),
        ],
    }


def read_output(text: str, code: int) -> Result:
    """fio prints its notes and errors around its JSON."""
    start = text.find("{")
    try:
        output, end = json.JSONDecoder().raw_decode(text, max(0, start))
        (job,) = output["jobs"]
        sides = {
            side: {"bytes": job[side]["io_kbytes"] << 10, "ios": job[side]["total_ios"], "ms": job[side]["runtime"]}
            for side in ("read", "write")
        }
        found, remarks = {"errno": job["error"], **sides}, text[:start] + text[end:]
    except (ValueError, KeyError, TypeError):
        found, remarks = {}, text
    said = [line.strip() for line in remarks.splitlines() if line.strip() and not line.startswith(_HARMLESS)]
    return {"node": NODE, "code": code, "said": " ".join(said[:3])[:400], **found}


def has_failed(result: Result) -> bool:
    return bool(result["code"] or result.get("errno", 1))


def run_fio(folder: Path, flags: list[str]) -> Result:
    """The files' names are relative, since fio gives a colon in a path a meaning of its own."""
    command = ["fio", "--output-format=json", "--name=readiness", "--thread", "--group_reporting", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    return read_output(done.stdout + done.stderr, done.returncode)


def pick_for_solo(results: list[Result]) -> list[int]:
    """A busy server shares itself unevenly. So the nodes that lag, and the fastest, each get it to themselves."""
    sides = [max(each["read"], each["write"], key=lambda side: side["bytes"]) for each in results]
    speeds = [side["bytes"] / max(1, side["ms"]) for side in sides]
    order = sorted(range(len(speeds)), key=speeds.__getitem__)
    lagging = [rank for rank in order if speeds[rank] < _LAGGING * speeds[order[len(order) * 3 // 4]]]
    return [*lagging[:_MOST_ALONE], order[-1]] if lagging else []


def count_visible(parent: Path, names: list[str]) -> int:
    deadline, unseen = time.monotonic() + _VISIBLE_SECONDS, names
    while (unseen := [name for name in unseen if not (parent / name).is_dir()]) and time.monotonic() < deadline:
        time.sleep(0.5)
    return len(names) - len(unseen)


def say(kind: str, **fields: object) -> None:
    if RANK == 0:
        OUT.say(kind, **fields)


def load(meeting: Meeting, folder: Path, given: argparse.Namespace) -> None:
    for phase, own in phases(given).items():
        flags = [f"--numjobs={given.files}", *own]
        results = meeting.share(run_fio(folder, flags))  # which also makes them all begin the next together
        for result in results:
            say("fio", phase=phase, alone=False, **result)
        if any(map(has_failed, results)):
            return
        for rank in pick_for_solo(results) if phase != "verify" else []:
            say("fio", phase=phase, alone=True, **meeting.share(run_fio(folder, flags) if rank == RANK else None)[rank])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--runtime", type=float, required=True)
    for name in ("--files", "--size", "--checkpoint-size"):
        parser.add_argument(name, type=int, required=True)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that fio is ended and the folder removed
    meeting, folder, error = Meeting(), None, ""
    if RANK == 0:
        OUT.start()
    try:
        try:
            folder = Path(tempfile.mkdtemp(prefix="readiness-fio-", dir=given.folder.absolute()))
        except OSError as refusal:
            error = str(refusal.strerror)
        names = [name for name in meeting.share(folder and folder.name) if name]
        views = meeting.share(
            {"node": NODE, "error": error, "sees": count_visible(given.folder, names) if folder else 0}
        )
        for view in views:
            say("folder", **view)
        if folder and all(view["sees"] == len(views) for view in views):
            load(meeting, folder, given)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if folder:
            shutil.rmtree(folder)
    meeting.share()  # a node that left earlier could have the others stopped while they tidy up
    say("end")


if __name__ == "__main__":
    main()
