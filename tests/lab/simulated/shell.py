"""Recognises what a container's command runs."""

import math
import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from lab.simulated.nccl_options import BINARY
from lab.simulated.program import Run

NOT_FOUND = 127
MPIRUN = re.compile(r"(/usr/local/mpi/bin/|/opt/amazon/openmpi/bin/|/root/ompi/install/bin/)?mpirun")
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def is_script(argv: list[str]) -> bool:
    return len(argv) > 2 and PurePosixPath(argv[0]).name in ("sh", "bash") and argv[1] == "-c"


def behind_start_script(argv: list[str]) -> list[str]:
    """What a start.sh is given to run, less the wrappers of an inline script."""
    rest = next((argv[n + 1 :] for n, word in enumerate(argv[:2]) if PurePosixPath(word).name == "start.sh"), [])
    return next((rest[n:] for n in range(len(rest)) if is_script(rest[n:])), rest)


def _script(argv: list[str]) -> list[list[str]]:
    """The commands of `sh -c SCRIPT`, with each `&&` and `||` as a command of its own; otherwise just `argv`."""
    if not is_script(argv):
        return [argv]
    commands: list[list[str]] = [[]]
    words = shlex.shlex(argv[2].replace("\\\n", "").replace("\n", " ; "), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        for word in words:
            if word in (";", "&&", "||"):
                commands += [[word], []]
            else:
                commands[-1].append(word)
    except ValueError:  # an open quote
        return [[argv[2]]]
    return [command for command in commands if command not in ([], [";"])]


def words(argv: list[str], env: dict[str, str]) -> list[str]:
    """Where to look for a program: in `argv`, or in its script if that is one command with no arguments."""
    if not is_script(argv) or len(argv) > 3 or len(script := _script(argv)) != 1:
        return argv
    return [re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda name: env.get(name[1] or name[2], ""), word) for word in script[0]]


def benchmark(argv: list[str]) -> list[str]:
    """The mpirun or nccl-tests command in `argv`, if any. Whatever wraps it is taken on trust."""
    return next((argv[n:] for n, word in enumerate(argv) if MPIRUN.fullmatch(word) or BINARY.fullmatch(word)), [])


def _duration(text: str) -> float | None:
    if text in ("inf", "infinity"):
        return math.inf
    found = re.fullmatch(r"(\d+\.?\d*)([smhd]?)", text)
    return float(found[1]) * UNITS[found[2]] if found else None


def _grep(files: Mapping[str, str], folder: str, pattern: str, globs: list[str]) -> list[str]:
    """Of several files of one line each."""
    names = sorted(path.removeprefix(f"{folder}/") for path in files if path.startswith(f"{folder}/"))
    found = [name for glob in globs for name in names if fnmatchcase(name, glob)]
    return [f"{name}:{files[f'{folder}/{name}']}\n" for name in found if re.search(pattern, files[f"{folder}/{name}"])]


def _expanded(word: str, files: Mapping[str, str], env: Mapping[str, str]) -> str:
    return re.sub(r"\$\(cat ([\w/]+)\)|\$(\w+)", lambda ref: files.get(ref[1], "") or env.get(ref[2], ""), word)


def _ask_git_host(url: str, online: bool) -> tuple[int, str]:
    """Its exit code, and its complaint."""
    host = urlsplit(url).hostname or ""
    if online or host.endswith(".example"):
        return 0, ""
    return 128, f"fatal: unable to access '{url}/': Could not resolve host: {host}\n"


def run(  # noqa: C901 - one case for each command
    argv: list[str], files: Mapping[str, str] | None = None, env: Mapping[str, str] | None = None, online: bool = True
) -> Run:
    """The few commands that need no model: true, false, exit, echo, sleep, git ls-remote, and some on `files`."""
    files, env, folder, message = files or {}, env or {}, "", ""
    before: list[str] = []
    after: list[str] = []
    seconds, code, unknown = 0.0, 0, False
    commands = iter(_script(argv))
    for command in commands:
        output, words = after if seconds else before, command[command[0] == "exec" :] or [":"]
        match [PurePosixPath(words[0]).name, *words[1:]]:
            case ["&&"] if code:
                next(commands, None)
            case ["||"]:
                if not code:
                    next(commands, None)
            case ["test", "-f", path]:
                code = int(path not in files)
            case ["timeout", _, "git", "ls-remote", "--", url, _]:
                code, message = _ask_git_host(_expanded(url, files, env), online)
                output += [message] if message else []
            case ["echo", text, ">>", "/dev/termination-log"]:
                code, message = 0, f"{message}{_expanded(text, files, env)}\n"
            case ["cd", folder] if folder.startswith("/sys/"):
                code = 0 if any(path.startswith(f"{folder}/") for path in files) else 2
            case ["grep", "-E", pattern, *globs, ">", "/dev/termination-log"]:
                message = "".join(_grep(files, folder, pattern, globs))
                code = int(not message)
            case ["&&" | "true" | ":" | "false" as name, *_]:
                code = int(name == "false")
            case ["exit", *status] if all(word.isdecimal() for word in status):
                code = int(status[0]) % 256 if status else code
                break
            case ["echo", *text]:
                output.append(" ".join(text) + "\n")
                code = 0
            case ["sleep", length] if (pause := _duration(length)) is not None:
                seconds, code = seconds + pause, 0
            case ["pause"]:
                seconds = math.inf
            case _:
                # Stop here: carrying on could turn a script that the lab does not understand into a success.
                output.append(f"sh: 1: {words[0]}: not found\n")
                code, unknown = NOT_FOUND, True
                break
    if seconds == math.inf:
        return Run(before, code=None)
    return Run(before, tail=after, seconds=seconds, code=code, unknown=unknown, message=message)
