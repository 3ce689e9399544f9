"""Reads the commands in the manual, and runs them as a reader would."""

import re
from dataclasses import dataclass

from . import ROOT
from .playbooks import execute

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These pages are followed in this order, on one practice cluster.
TOUR = ("first-run accepting reports failures repairing history certifying own-checks probes").split()
_NEEDED = (
    ".venv Makefile ansible.cfg bin certify.yml collections deploy examples requirements.txt requirements-dev.txt tests"
).split()
_BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What differs from one run to the next: times, ages, measured speeds, and the partners that were drawn.
_VARYING = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:]+Z|\b(\d+m)?\d+[ms]\b(?= v1)|\b\d+(\.\d+)?(e\+\d+)?(?= G?B/s| \(75%)"
    r"|(?<=failed )\d+|(?<=and )\d+(?= with)|(?<=without it: )gpu-\d+(, gpu-\d+)*"
)


@dataclass(frozen=True)
class Command:
    text: str
    exit_code: int
    shown: str  # its output, in which a line of three dots stands for anything


def commands_of(page):
    for kind, block in _BLOCK.findall(page.read_text()):
        joined = re.sub(r" \\\n\s*", " ", block)
        pieces = re.split(r"^\$ ", joined, flags=re.MULTILINE)[1:] if kind == "console" else joined.splitlines()
        for piece in pieces:
            line, _, shown = piece.partition("\n")
            text, _, remark = line.partition("  # ")
            code = re.fullmatch(r"exits with (\d+)", remark)
            yield Command(text.strip(), int(code[1]) if code else 0, shown)


def tour():
    """The practice cluster is taken down last, as the first page says."""
    commands = [command for name in TOUR for command in commands_of(ROOT / f"docs/{name}.md")]
    return sorted(commands, key=lambda command: "lab down" in command.text)


def _words(text):
    return _VARYING.sub("_", " ".join(re.sub("[\u2500-\u257f]", " ", text).split()))


def missing_from(output, shown):
    """Return the first passage that the manual shows and the output lacks at its place, or nothing."""
    rest = _words(output)
    for passage in filter(None, map(_words, re.split(r"^\.\.\.$", shown, flags=re.MULTILINE))):
        _, found, rest = rest.partition(passage)
        if not found:
            return passage
    return ""


class Shell:
    """A terminal in a folder that looks like a clone. Variables last from one command to the next."""

    def __init__(self, folder, env, bash=("bash",)):
        self.folder, self.env, self.bash = folder, env, bash
        for name in _NEEDED:
            (folder / name).symlink_to(ROOT / name)

    def run(self, command):
        saved = self.folder / ".environment"
        done = execute(
            [*self.bash, "-c", f"{command.text}\ncode=$?; env -0 >{saved}; exit $code"], self.env, self.folder
        )
        self.env = dict(entry.split("=", 1) for entry in saved.read_text().split("\0") if entry)
        assert done.returncode == command.exit_code, f"{command.text}\n{done.stdout}"
        assert missing_from(done.stdout, command.shown) == "", f"{command.text}\n{done.stdout}"
