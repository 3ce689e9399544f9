"""Writes the manual's pages that only repeat the roles' argument specs and the catalog."""

import functools
import re
import textwrap

import yaml

from . import ROOT

RUN_ROLES = ("certify", "handoff", "verify", "recheck", "history", "workload", "awx")
_NOTICE = "<!-- Made by `READINESS_UPDATE=1 pytest tests/unit/test_manual.py`. Edit {} instead. -->"
_STATED_DEFAULT = re.compile(r"(?<=\.) (`[^`]*`) if unset\.")
_MARKUP = re.compile(r"\b[CVOEM]\(((?:[^()]|\([^()]*\))*)\)")


def _load(file):
    return yaml.load(file.read_text(), yaml.CSafeLoader)


def _text(description):
    joined = " ".join([description] if isinstance(description, str) else description)
    return _MARKUP.sub(r"`\1`", joined).replace("|", "\\|")


def _value(value):
    written = value if isinstance(value, str) else yaml.safe_dump(value, default_flow_style=True, width=1000)
    return f"`{written.removesuffix('...' + chr(10)).strip()}`" if written else ""


def _table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def _page(title, source, introduction, sections):
    return "\n\n".join([f"# {title}", _NOTICE.format(source), textwrap.fill(introduction, 120), *sections]) + "\n"


def _variable(name, spec):
    """A default that the module applies, and not the role, is stated in the description."""
    text = _text(spec["description"])
    if stated := _STATED_DEFAULT.search(text):
        return [f"`{name}`", stated[1], text.replace(stated[0], "")]
    return [f"`{name}`", _value(spec.get("default", "")), text]


def _role(name):
    entry_points = _load(ROOT / "roles" / name / "meta/argument_specs.yml")["argument_specs"]
    options = {option: spec for each in entry_points.values() for option, spec in each.get("options", {}).items()}
    rows = [_variable(option, spec) for option, spec in sorted(options.items())]
    table = _table(["Variable", "Default", "Meaning"], rows)
    return f"## {name}\n\n{_text(entry_points['main']['short_description'])}.\n\n{table}"


def _variables(title, introduction, roles):
    return _page(title, "roles/*/meta/argument_specs.yml", introduction, map(_role, roles))


def _check(file):
    entry = _load(file)
    defaults = {name: value for name, value in entry["defaults"].items() if name != "image"}
    listed = ", ".join(f"{name}: {_value(value)}" for name, value in defaults.items())
    return [f"`{file.parent.name}/{file.stem}`", entry["description"], listed]


def _suite(file):
    suite = _load(file)
    checks = [
        f"{number}. `{each['entry']}`"
        + (f", for {each['time']}" if "time" in each else "")
        + (", only if no other check can load the GPUs" if each.get("standby") else "")
        for number, each in enumerate(suite["checks"], 1)
    ]
    rounds = f"Each node is measured in {suite.get('screeningRounds', 3)} rounds of pairs."
    return "\n".join([f"### {file.stem}", "", f"{suite['description']}. {rounds}", "", *checks])


def _checks():
    introduction = (
        "Name a check in `certify_categories`, or in [a document](documents.md), which can change its options. "
        "[Catalog](catalog.md) and [Probes](probes.md) say how each is judged."
    )
    checks = _table(
        ["Check", "What it runs", "Default options"], map(_check, sorted(ROOT.glob("catalog/checks/*/*.yml")))
    )
    suites = map(_suite, sorted(ROOT.glob("catalog/suites/*.yml")))
    return _page("Checks and suites", "catalog/", introduction, ["## Checks", checks, "## Suites", *suites])


@functools.cache
def generated_pages():
    others = sorted({file.parents[1].name for file in ROOT.glob("roles/*/meta/argument_specs.yml")} - set(RUN_ROLES))
    return {
        "variables.md": _variables(
            "Variables",
            "Set these in your inventory, or on the command line with `-e`. The variables of `certify` also apply to "
            "`handoff` and `recheck`.",
            RUN_ROLES,
        ),
        "provisioning-variables.md": _variables(
            "Provisioning variables",
            "These are the settings of the roles that [Provisioning](provisioning.md) describes.",
            others,
        ),
        "checks.md": _checks(),
    }
