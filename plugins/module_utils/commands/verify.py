"""What the certificate_info module does."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..certificates import checking
from ..certificates.checking import Predicate
from ..certificates.envelope import public_key
from ..documents.catalog import INVENTORY
from ..documents.envelope import API_VERSION
from ..errors import ReadinessError, counted
from ..handoff.clearing import delete_finished_runs
from ..journal.journal import Journal
from ..model.nodes import Exclusion
from ..model.plan import Plan
from ..model.scope import Scope
from ..model.standing import Standing
from ..verdicts.conclusion import NodeVerdict
from .call import MOST_NAMES, Call
from .cancel import cancel
from .certify import certify

_RUN = "verify"
_MOST_TOLD = 20


def verify(call: Call) -> dict[str, Any]:
    params = call.params
    if call.refusal:
        raise ReadinessError(call.refusal)
    key = public_key(params["public_key"])
    try:
        statement = checking.opened(call.certificate or "", key)
    except ReadinessError as error:
        return _reply([str(error)], [])
    said, folder = statement.predicate, Path(params.get("evidence_dir") or Path(params["certificate"]).parent)
    problems = list(checking.problems(statement, folder, time.time(), allow_simulated=params["allow_simulated"]))
    found: list[tuple[str, str]] = []
    if params["live"] and not problems:
        with tempfile.TemporaryDirectory() as scratch:
            own = _inventory_call(call, said, scratch)
            if own.cancelling:
                return cancel(own, purge=True) | {"_text": ""}
            nodes = own.scheduler.marks.read()
            found = list(checking.node_drift(said, nodes))
            if readable := [old for old in said.nodes if old.gpus and old.name in nodes and not call.check_mode]:
                certify(own, planner=lambda _: _plan(own, [old.name for old in readable]))
                found += _gpu_drift(own, readable, nodes)
        if not readable:
            call.say("GPU UUIDs were not compared: that takes an inventory, then and now")
    facts = {"name": said.name, "run_id": said.run_id, "simulated": said.simulated, "expires_at": said.expires_at}
    covers = f" It covers {counted(len(said.nodes), 'node')}{' (SIMULATED)' * said.simulated} until {said.expires_at}."
    return _reply(problems, list(dict.fromkeys(found)), covers) | facts | {"node_count": len(said.nodes)}


def _inventory_call(call: Call, said: Predicate, output_dir: str) -> Call:
    """With the image that was certified, which the nodes have."""
    images = [image for check in said.checks if check.entry.startswith(INVENTORY) for image in check.images if image]
    domain, _, variant = INVENTORY.partition("/")
    category = {"domain": domain, "variant": variant, "options": {"image": images[0]} if images else {}}
    definition = {"apiVersion": API_VERSION, "kind": "Certification", "spec": {"target": {}, "categories": [category]}}
    own = {"definition": definition, "name": _RUN, "output_dir": output_dir}
    own |= {"launcher": "job"} if call.settings.scheduler == "kubernetes" else {}
    return replace(call, params={**call.params, **own})


def _plan(call: Call, names: list[str]) -> Plan:
    busy = call.scheduler.marks.busy_nodes()
    untestable = [Exclusion(name, "untested", "Busy", "is in use.") for name in names if name in busy]
    return call.make_plan(Scope(names, len(names), untestable=untestable))


def _gpu_drift(
    call: Call, certified: list[checking.CertifiedNode], nodes: dict[str, Standing]
) -> list[tuple[str, str]]:
    store = call.scheduler.store.find(call.request.namespace, _RUN)
    if not store or not (journal := Journal.read(store)):
        raise ReadinessError("The inventory's journal was removed before it could be read. Run this again.")
    outcome = journal.outcome()
    delete_finished_runs(call.scheduler.store, outcome, set())
    if outcome.stopped:
        raise ReadinessError(f"The GPUs could not be read. {outcome.stopped}")
    seen: dict[str, NodeVerdict] = {node.name: node for node in outcome.conclusion.nodes}
    if unread := sum(not node.signals.inventory for node in seen.values()):
        call.say(f"The GPUs of {counted(unread, 'node')} were not read, so those count only if it was not rebooted")
    return [
        (old.name, each) for old in certified for each in checking.gpu_drift(old, nodes[old.name], seen.get(old.name))
    ]


def _reply(problems: list[str], found: list[tuple[str, str]], covers: str = "") -> dict[str, Any]:
    problems = problems + [f"{name} {change}." for name, change in found]
    more = [f"And {len(problems) - _MOST_TOLD} more."] * (len(problems) > _MOST_TOLD)
    headline = "The certificate is NOT valid." if problems else f"The certificate is valid.{covers}"
    return {
        "changed": False,
        "valid": not problems,
        "problems": problems[:_MOST_TOLD] + more,
        "drift": [{"node": name, "message": change} for name, change in found[:MOST_NAMES]],
        "_text": "\n".join([headline, *problems[:_MOST_TOLD], *more]),
    }
