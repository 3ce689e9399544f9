"""CEL expressions, evaluated by cel-python over plain data."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sized
from typing import Any

import celpy
from celpy import celtypes
from celpy.adapter import json_to_cel
from celpy.celparser import CELParseError
from celpy.evaluation import CELEvalError, Evaluator, base_functions

from .errors import ReadinessError

LONGEST_EXPRESSION = 2048
MOST_STEPS = 10_000  # names and literals, each time that a macro goes over them
_LARGEST_VALUE = 100_000  # characters or items
_NUMBERS = (celtypes.IntType, celtypes.UintType, celtypes.DoubleType)
_RELATIONS = {
    "_<_": operator.lt,
    "_<=_": operator.le,
    "_>_": operator.gt,
    "_>=_": operator.ge,
    "_==_": operator.eq,
    "_!=_": operator.ne,
}
_MACROS = {"all", "exists", "exists_one", "filter", "map"}
_TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}


class _TooCostly(BaseException):
    """Not an Exception, which cel-python would turn into a value."""


class _Counting(Evaluator):
    """cel-python has no limit on cost. Counting steps gives the same answer on any machine."""

    def __init__(self, ast: Any, activation: Any, steps: Iterator[int]) -> None:
        super().__init__(ast, activation)
        self._steps, self._size = steps, sum(1 for _ in ast.find_data("primary"))

    def sub_evaluator(self, ast: Any) -> Evaluator:
        return _Counting(ast, self.activation, self._steps)

    def evaluate(self, context: Any = None) -> Any:
        if any(next(self._steps) > MOST_STEPS for _ in range(self._size)):
            raise _TooCostly
        return super().evaluate(context)


def _add(left: Any, right: Any) -> Any:
    total = base_functions["_+_"](left, right)
    if isinstance(total, Sized) and len(total) > _LARGEST_VALUE:
        raise _TooCostly
    return total


def evaluate(expression: str, variables: Mapping[str, Any]) -> Any:
    """The expression's value as plain data."""
    check_names(expression, variables)
    program, names = _compile(expression)
    try:
        given = {name: json_to_cel(variables[name]) for name in names}
        return _plain(_Counting(program.ast, program.new_activation(), itertools.count()).evaluate(given))
    except _TooCostly:
        raise ReadinessError(f"CEL expression '{expression}' costs too much to evaluate. Simplify it.") from None
    except (CELEvalError, ValueError, TypeError, RecursionError) as error:
        raise ReadinessError(f"CEL expression '{expression}' cannot be evaluated: {_cause(error)}.") from None


def check_names(expression: str, variables: Collection[str]) -> None:
    """Up front, since "true || vlaue" would never reach the misspelt name."""
    if unknown := sorted(_compile(expression)[1].difference(variables)):
        known = ", ".join(sorted(variables)) or "none"
        raise ReadinessError(f"CEL expression '{expression}' uses '{unknown[0]}', but the variables are: {known}.")


def holds(expression: str, value: float) -> bool:
    """Judges one measurement against a threshold."""
    result = evaluate(expression, {"value": float(value)})
    if not isinstance(result, bool):
        raise ReadinessError(f"CEL expression '{expression}' does not give true or false. Write it like 'value >= 5'.")
    return result


def check_threshold(expression: str) -> None:
    check_names(expression, ["value"])
    if not _compile(expression)[1]:
        raise ReadinessError(f"CEL expression '{expression}' never looks at 'value'. Write it like 'value >= 5'.")
    for sample in (0.5, 1e6):  # a low and a high one reach both sides of a range
        holds(expression, sample)


@functools.lru_cache(maxsize=256)
def _compile(expression: str) -> tuple[celpy.Runner, frozenset[str]]:
    if len(expression) > LONGEST_EXPRESSION:
        raise ReadinessError(f"A CEL expression may have {LONGEST_EXPRESSION} characters, not {len(expression)}.")
    environment = celpy.Environment()
    try:
        tree = environment.compile(expression)
    except CELParseError as error:
        where = f" at column {error.column}" if error.column else ""
        raise ReadinessError(
            f"CEL expression '{expression}' has a syntax error{where}. A valid one reads like 'value >= 5'."
        ) from None
    functions: dict[str, Any] = {name: _across_number_types(name, relation) for name, relation in _RELATIONS.items()}
    return environment.program(tree, functions=functions | {"_+_": _add}), _free_names(tree)


def _free_names(tree: Any) -> frozenset[str]:
    def names(subtree: Any) -> set[str]:
        return {str(ident.children[0]) for ident in subtree.find_data("ident")}

    bound: set[str] = set()
    for call in tree.find_data("member_dot_arg"):
        if call.children[1] in _MACROS and len(call.children) > 2:
            bound |= names(call.children[2].children[0])
    return frozenset(names(tree) - bound - _TYPE_NAMES)


def _across_number_types(name: str, relation: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    """CEL compares an int with a double, as in "5 <= value"; cel-python does so only some ways round."""

    def compare(left: Any, right: Any) -> Any:
        if isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS):
            return celtypes.BoolType(relation(_plain(left), _plain(right)))
        return base_functions[name](left, right)

    return compare


def _plain(value: Any) -> Any:
    if isinstance(value, CELEvalError):
        raise value
    if isinstance(value, bool | celtypes.BoolType):
        return bool(value)
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    return None if value is None else "".join(str(value))  # join() sheds cel-python's subclass of str


def _cause(error: Exception) -> str:
    text = str(error.args[0]) if error.args else type(error).__name__
    if "overload" in text:
        return "an operator or function is applied to the wrong types (arithmetic on a double needs 2.0, not 2)"
    return text.split(" (in activation")[0]
