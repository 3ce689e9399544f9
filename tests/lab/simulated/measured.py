"""A fabric that was measured on a real cluster, pair by pair."""

import csv
import itertools
import math
import re
from pathlib import Path

from lab import LabError

Shares = dict[str, dict[str, float]]  # two nodes -> their share of the best pair's speed; 0 if their job failed
_NODE_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?")


def read(path: Path) -> Shares:
    """From a CSV file with the columns a, b and busbw."""
    try:
        reader = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(), skipinitialspace=True)
        rows = [(row["a"].strip(), row["b"].strip(), float(row["busbw"].strip() or 0)) for row in reader]
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, ValueError, AttributeError):
        raise LabError(f"{path} should have the columns a, b and busbw, with a number or nothing in busbw") from None
    best = max((speed for _, _, speed in rows), default=0)
    if not best or not all(0 <= speed < math.inf for _, _, speed in rows):
        raise LabError(f"{path} should have speeds of 0 or more, and one above 0")
    shares: Shares = {}
    for first, second, speed in rows:
        for node, other in ((first, second), (second, first)):
            if not _NODE_NAME.fullmatch(node):
                raise LabError(f"{path}: {node!r} cannot be the name of a node")
            shares.setdefault(node, {})[other] = speed / best
    for first, second in itertools.combinations(shares, 2):
        if second not in shares[first]:
            raise LabError(f"{path} has no row for {first} and {second}")
    return shares
