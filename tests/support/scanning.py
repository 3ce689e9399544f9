"""Everything that a run leaves, as text in which to look for secrets."""

import base64
import gzip

LENGTHS = (4, 8, 40)


def secret(length, number=0):
    """With a character that neither base64 nor hex has, so that no key or digest holds it by chance."""
    return f"Z_{chr(ord('a') + number)}{length // 4 % 10}{'k7Qx' * 10}"[:length]


def _text(blobs):
    unpacked = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in blobs)
    return b"\n".join(unpacked).decode(errors="replace")


def in_folder(folder):
    return _text(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def in_config_maps(items):
    return str(items) + _text(base64.b64decode(data) for each in items for data in each.get("binaryData", {}).values())


def leaks(secrets, **places):
    forms = [form for each in secrets for form in (each, base64.b64encode(each.encode()).decode())]
    return [(place, form) for place, text in places.items() for form in forms if form in text]
