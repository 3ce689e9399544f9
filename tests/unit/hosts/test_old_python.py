"""The catalog's programs run with the hosts' own Python, which may be 3.8. Ruff checks only their syntax for that."""

import ast

import pytest
from support import ROOT

NEWER_NAMES = {"removeprefix", "removesuffix", "cache", "pairwise", "UTC", "is_relative_to", "bit_count"}


def evaluated(node):
    """Annotations are never evaluated."""
    yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                yield from evaluated(child)


def needs_newer_python(node):
    match node:
        case ast.Attribute(attr=name) | ast.alias(name=name):
            return name in NEWER_NAMES
        case ast.Subscript(value=ast.Name(id=name)):
            return name in ("dict", "list", "set", "tuple")
        case (
            ast.BinOp(op=ast.BitOr(), left=left, right=right) | ast.AugAssign(op=ast.BitOr(), target=left, value=right)
        ):
            return not all(ast.unparse(side).rpartition(".")[2].isupper() for side in (left, right))  # flags may
        case ast.keyword(arg="strict"):
            return True
    return False


@pytest.mark.parametrize("file", sorted(ROOT.glob("catalog/*/*.py")), ids=lambda file: file.name)
def test_it_uses_nothing_that_python_3_8_lacks(file):
    assert [ast.unparse(node) for node in evaluated(ast.parse(file.read_text())) if needs_newer_python(node)] == []
