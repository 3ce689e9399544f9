"""Turns files and streams, as people and tools really write them, into text."""

from __future__ import annotations

import json
import re

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ODD_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2007\u202f", " ") | dict.fromkeys("\ufeff\u200b"))


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, which YAML and JSON allow. Any other byte becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), errors="replace")


def normalise(text: str) -> str:
    """Undoes what web pages and Windows add: no-break spaces, invisible marks, other line ends."""
    if not text.isascii():
        text = text.translate(_ODD_SPACES)
    return re.sub(r"\r+\n|\r", "\n", text)


def without_colour(line: str) -> str:
    return _TERMINAL_CODE.sub("", line) if "\x1b" in line else line


def printable(text: str) -> str:
    """Spells out control characters, so that a log or a name cannot drive the reader's terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
