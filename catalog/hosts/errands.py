"""Does a few small things on a host and answers. It arrives on standard input, so nothing is installed there.

The controller appends a call of main(). This must run on Python 3.8.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

# These would change what Slurm's commands select and print.
SLURM_VARIABLES = ("SLURM_", "SQUEUE_", "SCANCEL_", "SCONTROL_", "SRUN_")


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[IO[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def own_folder(path: str) -> str:
    """Make a private folder. In a place such as /tmp, another user may have got there first."""
    folder = Path(path).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise OSError(f"{folder} is not this user's own folder")
    return str(folder)


def read(path: str, offset: int = 0, most: int = -1) -> str | None:
    try:
        with Path(path).expanduser().open("rb") as file:
            file.seek(offset)
            return encoded(file.read(most))
    except FileNotFoundError:
        return None


def read_all(folder: str, pattern: str) -> dict[str, str | None]:
    """Listing a folder also makes NFS forget which files it took to be absent."""
    root = Path(folder).expanduser()
    return {str(file.relative_to(root)): read(str(file)) for file in sorted(root.glob(pattern))}


def write(path: str, data: str, durable: bool = False) -> None:
    file = Path(path).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=file.parent, prefix=".partial-")
    with os.fdopen(handle, "wb") as partial:
        partial.write(base64.b64decode(data))
        if durable:
            partial.flush()
            os.fsync(partial)
    Path(name).replace(file)


def swap(path: str, lock: str, expected: str | None, data: str | None) -> bool:
    """Replace the file, or remove it, only if its content still has the expected digest."""
    file = Path(path).expanduser()
    with locked(Path(lock).expanduser()):
        if (hashlib.sha256(file.read_bytes()).hexdigest() if file.exists() else None) != expected:
            return False
        if data is None:
            file.unlink(missing_ok=True)
        else:
            write(path, data, durable=True)
        return True


def remove(folder: str, pattern: str, keep: str = "") -> None:
    for path in Path(folder).expanduser().glob(pattern):
        if keep and path.name == keep:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def is_held(path: str) -> bool:
    """Return whether a living process holds this file's lock."""
    try:
        with Path(path).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False


def run(argv: list[str], text: str = "", seconds: float = 120, python: bool = False) -> dict[str, Any]:
    """With `python`, the arguments are for the interpreter that runs this."""
    env = {k: v for k, v in os.environ.items() if k.startswith("SLURM_CONF") or not k.startswith(SLURM_VARIABLES)}
    try:
        done = subprocess.run(
            [sys.executable, *argv] if python else argv,
            input=text.encode(),
            capture_output=True,
            timeout=seconds,
            env=dict(env, SLURM_TIME_FORMAT="%s"),
            check=False,
        )
    except subprocess.TimeoutExpired as late:
        return {"code": 124, "out": (late.stdout or b"").decode(errors="replace"), "err": "it gave no answer in time"}
    except FileNotFoundError:
        return {"code": 127, "out": "", "err": f"there is no {argv[0]} in PATH"}
    return {
        "code": done.returncode,
        "out": done.stdout.decode(errors="replace"),
        "err": done.stderr.decode(errors="replace"),
    }


def run_once(record: str, look_up: list[str], argv: list[str], text: str) -> dict[str, Any]:
    """Run a command unless `record` shows that it has succeeded. After a crash in between, `look_up` tells."""
    tried = Path(record).exists()
    with locked(Path(record)) as file:
        file.seek(0)
        result: dict[str, Any] = {"code": 0, "out": file.read(), "err": ""}
        if result["out"]:
            return result
        if tried:
            result = run(look_up)
        if not (result["code"] or result["out"].strip()):
            result = run(argv, text)
        if not result["code"]:
            file.write(result["out"])
        return result


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def home() -> str:
    return str(Path.home())


def main(mark: str, request: str) -> None:
    os.umask(0o077)
    known = (own_folder, read, read_all, write, swap, remove, is_held, run, run_once, boot_id, home)
    errands: dict[str, Any] = {errand.__name__: errand for errand in known}
    try:
        asked = json.loads(zlib.decompress(base64.b64decode(request)))
        reply = {"answers": [errands[name](**arguments) for name, arguments in asked]}
    except OSError as error:
        reply = {"errors": [str(error)]}
    # The mark sets the reply apart from whatever the login's own scripts print.
    print(f"\n{mark} {encoded(zlib.compress(json.dumps(reply).encode(), 1))}")
