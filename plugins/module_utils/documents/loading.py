"""YAML or JSON text in, plain data out.

Every scalar stays text until a model says what type it wants. That keeps `1.10`, `010` and `no` as they were
written in a label or a variable, and makes a quoted number the same as a bare one.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from ..errors import ReadinessError
from ..text import normalise

MOST_CHARACTERS = 1 << 20  # like the next, also counted after aliases are expanded
MOST_VALUES = 50_000
LONGEST_LINE = 1 << 18  # an annotation of kubectl's may be that long
DEEPEST = 64
_QUOTED_TEXT = re.compile(r""" (['"])(?!<[a-z ]+>)[^'"]{2,}\1""")  # of the document, where it may be a secret
_HARMLESS_TAG = re.compile(r"tag:yaml\.org,2002:\w+|!unsafe")
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)  # pasted from Markdown
_CURLY_QUOTED = re.compile("[\u201c\u201d\u201e](.*)[\u201c\u201d]|[\u2018\u2019](.*)[\u2018\u2019]", re.DOTALL)


class Bare(str):
    """An unquoted scalar that YAML would take for a number or a boolean."""

    __slots__ = ()

    def value(self) -> Any:
        return yaml.safe_load(str(self))


def load_documents(text: str, source: str, *, any_size: bool = False) -> list[Any]:
    """The documents of a file, with a List opened into its items. With `any_size`, only aliases cannot enlarge it."""
    most_values, most_characters = (
        max(MOST_VALUES, len(text) * any_size),
        max(MOST_CHARACTERS, 2 * len(text) * any_size),
    )
    if len(text) > most_characters:
        raise ReadinessError(f"{source} is larger than 1 MiB, which is the most for documents. Check the file.")
    text = normalise(text)
    if fenced := _FENCED.fullmatch(text):
        text = "\n" * text.count("\n", 0, fenced.start(1)) + fenced[1]  # line numbers stay true
    if text.lstrip().startswith(("{", "[")):
        text = re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), text)  # JSON may be indented with tabs
    lines = [line.rstrip(" \t") for line in text.split("\n")]
    if long := next((number for number, line in enumerate(lines, 1) if len(line) > LONGEST_LINE), None):
        raise ReadinessError(f"{source}, line {long}: it has over {LONGEST_LINE} characters.")
    text = "\n".join(lines)
    _refuse_early(text, source, most_values)
    try:
        converter = _Converter(source, most_values, most_characters)
        documents = [converter.convert(node, 0) for node in yaml.compose_all(text, Loader=yaml.SafeLoader)]
    except yaml.MarkedYAMLError as error:
        raise ReadinessError(_syntax_message(error, source)) from None
    except yaml.YAMLError as error:
        raise ReadinessError(f"{source} is not YAML text: {' '.join(str(error).split())}.") from None
    except RecursionError:
        raise ReadinessError(f"{source} is nested more than {DEEPEST} levels deep.") from None
    return [item for document in documents if document is not None for item in list_items(document)]


def _refuse_early(text: str, source: str, most_values: int) -> None:
    """With the quick parser, since the one that gives good messages would take minutes to get there."""
    depth = values = 0
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            values += isinstance(event, yaml.NodeEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            # YAML would drop it, and so turn `! value < 300` into its opposite.
            if (tag := getattr(event, "tag", None)) and not _HARMLESS_TAG.fullmatch(tag):
                raise ReadinessError(
                    f"{source}, line {line}: YAML takes ! for a tag. Quote a value that begins with it."
                )
            if depth > DEEPEST or values > most_values:
                raise ReadinessError(f"{source}, line {line}: {_too_much(most_values)}.")
    except (yaml.YAMLError, UnicodeError) as error:
        if "nesting depth" in str(error):  # libyaml may meet its own limit before it has reported any level
            raise ReadinessError(f"{source} is nested more than {DEEPEST} levels deep.") from None


def _too_much(most_values: int) -> str:
    return f"the document has over {most_values} values or {DEEPEST} levels"


def load_inline(definition: str | Mapping[str, Any] | list[Any], source: str) -> list[Any]:
    return load_documents(definition if isinstance(definition, str) else _as_json(definition), source)


def sole_document(documents: list[Any], kind: str, source: str) -> dict[str, Any]:
    if len(documents) != 1:
        raise ReadinessError(f"{source} holds {len(documents)} documents. Give exactly one {kind}.")
    document = documents[0]
    if not isinstance(document, dict):
        raise ReadinessError(f"{source} is not a {kind}: it should be a mapping with apiVersion, kind and spec.")
    if document.get("kind") not in (kind, None):
        raise ReadinessError(f"{source}: kind '{document['kind']}' is not supported. Give a {kind}.")
    return document


def list_items(document: Any) -> list[Any]:
    if isinstance(document, dict) and str(document.get("kind")).endswith("List"):
        document = document.get("items") or []
    return document if isinstance(document, list) else [document]


def _as_json(data: Any) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False, default=str)


def _syntax_message(error: yaml.MarkedYAMLError, source: str) -> str:
    mark = error.problem_mark or error.context_mark
    place = f"{source}, line {mark.line + 1}" if mark else source
    if "'\\t'" in (error.problem or ""):
        return f"{place}: YAML does not allow a tab here. Use spaces."
    if "alias" in (said := " ".join(filter(None, (error.context, error.problem)))):
        return f"{place}: not valid YAML: an alias has no anchor. Quote a value that begins with *."
    return f"{place}: not valid YAML: {_QUOTED_TEXT.sub('', said)}."


class _Converter:
    def __init__(self, source: str, most_values: int, most_characters: int) -> None:
        self._characters_left = most_characters
        self._source = source
        self._most_values = most_values
        self._values = 0

    def convert(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > self._most_values or depth > DEEPEST:
            raise self._error(node, _too_much(self._most_values))
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        self._characters_left -= len(node.value)
        if self._characters_left < 0:
            raise self._error(node, "its aliases make the document too large")
        if "\ufffd" in node.value:
            raise self._error(node, "a character there is not in UTF-8; save the file as UTF-8")
        return _scalar(node)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = self.convert(key_node, depth), self.convert(value_node, depth)
            if key_node.tag.endswith(":merge"):
                for part in value if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise self._error(key_node, "'<<' merges mappings only")
                    merged = part | merged
            elif not isinstance(key, str):
                raise self._error(key_node, "a key must be plain text; quote a value that begins with a brace")
            elif key in own:
                raise self._error(key_node, f"'{key}' is given twice; remove one")
            else:
                own[key] = value
        return merged | own

    def _error(self, node: yaml.Node, problem: str) -> ReadinessError:
        return ReadinessError(f"{self._source}, line {node.start_mark.line + 1}: {problem}.")


def _scalar(node: Any) -> str | None:
    if node.tag.endswith(":null"):
        return None
    if node.style is None and (quoted := _CURLY_QUOTED.fullmatch(node.value)):
        return quoted[1] or quoted[2] or ""
    bare = node.style is None and node.tag.endswith((":int", ":float", ":bool"))
    return Bare(node.value) if bare else str(node.value)
