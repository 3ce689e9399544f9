"""Imports go one way, and what belongs to one kind of check or one scheduler stays in its folder."""

import ast
import functools
import re

import pytest
from support import ROOT

SOURCE = ROOT / "plugins/module_utils"
# A package imports only those before it. The files beside the packages come first.
LAYERS = (
    "search documents logs model limits checks plan verdicts history reports journal schedulers engine certificates "
    "handoff analysis provisioning commands ansible_glue"
).split()
FILES = sorted(file for file in SOURCE.rglob("*.py") if file.stat().st_size)
KINDS = {file.parent.name for file in SOURCE.glob("checks/*/kind.py")}
SCHEDULERS = {"kubernetes", "slurm", "ssh"}


def place_of(file):
    return file.relative_to(SOURCE).with_suffix("").parts


@functools.cache
def nodes_of(file):
    return list(ast.walk(ast.parse(file.read_text())))


def imports_of(file):
    for node in nodes_of(file):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = (*place_of(file)[: -node.level], *(node.module.split(".") if node.module else ()))
            yield from ((*package, name.name) for name in node.names)


def rank(place):
    return LAYERS.index(place[0]) if place[0] in LAYERS else -1


def test_a_package_imports_only_those_below_it():
    assert {place_of(file)[0] for file in FILES if len(place_of(file)) > 1} <= {*LAYERS, "host"}
    upward = [
        (place_of(f), to)
        for f in FILES
        for to in imports_of(f)
        if rank(to) > rank(place_of(f)) and place_of(f)[0] != "host"
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("layer", "folders", "allowed"),
    [
        ("checks", KINDS, ()),
        # These serve Kubernetes alone.
        ("schedulers", SCHEDULERS, (("provisioning",), ("commands", "measure"))),
    ],
)
def test_nothing_reaches_into_another_s_folder(layer, folders, allowed):
    reaching = [
        (place, to)
        for file in FILES
        for place in [place_of(file)]
        for to in imports_of(file)
        if to[0] == layer and folders.intersection(to[1:2]) and place[:2] != to[:2]
        if not any(place[: len(each)] == each for each in allowed)
    ]
    assert reaching == []


def test_only_a_kind_s_folder_and_the_migrations_compare_with_its_name():
    comparing = re.compile(r"""(?:check|entry|workload)\.(?:kind|output|probe) (?:==|!=|in|not in) [("']""")
    assert [place_of(file) for file in FILES if comparing.search(file.read_text())] == []


def test_the_engine_knows_nothing_of_pods():
    names = {
        (place_of(file), name)
        for file in FILES
        if place_of(file)[0] in ("engine", "plan", "model", "checks", "verdicts")
        for node in nodes_of(file)
        for name in [getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None) or ""]
        if re.search(r"(^|_)pods?($|_)|Pod", name)
    }
    assert names == set()
