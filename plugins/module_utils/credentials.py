"""Finds a credential in text by its place: in a URL, or after a name that says what it is."""

from __future__ import annotations

import re
from collections.abc import Iterator

BLANK = "********"
_NAME = r"(?:token|password|passwd|passphrase|secret|(?:api|access|secret|private)[-_]?key)"
_VALUE = r"""(?:'([^'$\n]+)'|"([^"$\n]+)"|([^\s'"$&;<-][^\s'"&;]*))"""  # one that begins with $ only names another
_PLACES = re.compile(
    "|".join(
        (
            r"://[^\s/@:]{0,200}:([^\s/$][^\s/]{0,999})@",  # a password
            r"https?://([^\s/@:$]{1,999})@",  # a token as the user's name
            r"[?&](?:sig|key|[\w-]{0,40}signature)=([^\s&'\"$]+)",
            rf"(?<!os_)(?<!ad_)(?<!os-)(?<!ad-){_NAME}={_VALUE}",  # not a tokenizer's bos, eos or pad
            rf"--(?:(?:api|auth|access|hf|hub)[-_])?{_NAME} +{_VALUE}",
            r"Authorization: *(?:Bearer|Basic|token) +([^\s'\"$]+)",
        )
    ),
    re.IGNORECASE,
)
# Some hosts take the token as the name, with a fixed word as the password.
_LONG_USER = re.compile(r"://([^\s/@:$]{20,999}):[^\s/]{0,999}@")


def credentials_in(text: str) -> Iterator[str]:
    for pattern in (_PLACES, _LONG_USER):
        yield from (found[found.lastindex or 0] for found in pattern.finditer(text))


def without_credentials(text: str) -> str:
    def blank(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return text[found.start() : start] + BLANK + text[end : found.end()]

    for pattern in (_PLACES, _LONG_USER):
        text = pattern.sub(blank, text)
    return text
