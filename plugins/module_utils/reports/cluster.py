"""What a cluster has, as data and as text."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from ..documents.catalog import Catalog
from ..documents.expectation import Expectation
from ..documents.target import Target
from ..errors import counted, some
from ..plan.fleet import Fleet
from ..plan.models import by_model
from ..plan.screening import screen
from .boxes import banner, bullets, card, heading


def describe_cluster(source: Fleet, catalog: Catalog) -> dict[str, Any]:
    found = source.discover(Target())
    nodes = found.gpu_nodes
    fleets = [screen(source, found, Target(), Expectation(), None, own) for own in by_model(nodes).values()]
    fleet = fleets[0]  # of the commonest model
    findings = {each.node: f"{each.node} {each.message}" for own in fleets for each in own.excluded}
    notes = list(dict.fromkeys(note for own in fleets for note in own.notes))
    racks: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if node.rack:
            racks[node.rack].append(node.name)
    return {
        "platform": fleet.platform,
        "gpu": fleet.architecture,
        "gpus_per_node": fleet.eligible[0].gpus if fleet.eligible else None,
        "simulated": any(node.simulated for node in found.targeted),
        "nodes": [
            {
                "name": node.name,
                "platform": node.platform,
                "gpu": node.architecture,
                "product": node.product,
                "gpus": node.gpus,
                "partitioning": node.partitioning,
                "ready": bool(node.ready),
                "cordoned": node.cordoned,
                "rack": node.rack,
                "testable": node.name not in findings,
                "finding": findings.get(node.name),
            }
            for node in nodes
        ],
        "racks": dict(racks),
        "nic_resources": found.nics,
        "notes": notes if nodes else [found.why_empty],
        "catalog": {name: entry.description for name, entry in sorted(catalog.checks.items())},
        "suites": {name: suite.description for name, suite in sorted(catalog.suites.items())},
    }


def with_standings(info: dict[str, Any], standings: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Adds what each node's marks say."""
    nodes = [node | standings[node["name"]] for node in info["nodes"] if node["name"] in standings]

    def named(*states: str) -> list[str]:
        return [node["name"] for node in nodes if node["standing"] in states]

    return info | {
        "nodes": nodes,
        "released_nodes": named("released", "expiring"),
        "expiring_nodes": named("expiring"),
        "expired_nodes": named("expired"),
        "quarantined_nodes": named("quarantined"),
    }


def render_cluster(info: dict[str, Any]) -> str:
    nodes = info["nodes"]
    kinds = Counter((node["product"] or node["gpu"] or "unknown GPU", node["gpus"]) for node in nodes)
    lines = banner("Cluster", simulated=info["simulated"])
    lines += heading(
        [
            ("Scheduler", info["scheduler"]),
            ("Kubernetes", info["kubernetes_version"]),
            ("Platform", info["platform"]),
            ("GPU", info["gpu"]),
            ("GPU nodes", f"{len(nodes)}, of which {sum(node['testable'] for node in nodes)} can be tested"),
            ("Standing", _counts(info)),
            ("NICs", ", ".join(info["nic_resources"]) or "no NIC resource is advertised"),
            ("Racks", some(f"{rack} ({len(names)})" for rack, names in info["racks"].items()) or "no rack label"),
        ]
    )
    sections = {
        "Quarantined": _by_standing(nodes, "quarantined"),
        "Expired: certify them again": _by_standing(nodes, "expired"),
        "In doubt since their release: certify them again": _by_standing(nodes, "doubted"),
        "Released, and expiring soon": _by_standing(nodes, "expiring"),
        "Released": _by_standing(nodes, "released"),
        "GPUs": [f"{counted(count, 'node')} offering {gpus} x {product}" for (product, gpus), count in kinds.items()],
        "Findings": [node["finding"] for node in nodes if node["finding"]] + info["notes"],
        "Components": _components(info),
        "Catalog": [f"{name}: {text}" for name, text in info["catalog"].items()]
        + [f"suite {name}: {text}" for name, text in info["suites"].items()],
        "Runs": [
            "{namespace}/{name}: {result}, {jobs_done} of {jobs} jobs, last written {updated}".format(**run)
            for run in info["runs"] or []
        ],
    }
    for title, items in sections.items():
        lines += card(title, bullets(items, most=30)) if items else []
    return "\n".join(lines)


def _counts(info: dict[str, Any]) -> str:
    counts = Counter(node["standing"] for node in info["nodes"])
    expiring = f" ({counts['expiring']} expiring soon)" if counts["expiring"] else ""
    words = {"expired": "expired", "doubted": "in doubt", "uncertified": "not certified"}
    others = [f"{counts[state]} {word}" for state, word in words.items() if counts[state]]
    return ", ".join(
        [f"{len(info['released_nodes'])} released{expiring}", f"{counts['quarantined']} quarantined", *others]
    )


def _by_standing(nodes: list[dict[str, Any]], state: str) -> list[str]:
    """Nodes with the same marks go together, and the first to expire come first."""
    alike: dict[str, list[str]] = defaultdict(list)
    for node in sorted((node for node in nodes if node["standing"] == state), key=lambda n: n["certified_until"] or ""):
        facts = {"until": node["certified_until"], "suite": node["certified_suite"], "run": node["marked_by"]}
        said = ", ".join(f"{name} {value}" for name, value in facts.items() if value)
        alike[". ".join(filter(None, [said, node["quarantine_reason"]]))].append(node["name"])
    return [": ".join(filter(None, [some(names, 8), said])) for said, names in alike.items()]


def _components(info: dict[str, Any]) -> list[str]:
    if info["components"] is None:
        return ["Not known: these credentials cannot list Helm's Secrets."] if info["kubernetes_version"] else []
    return [
        " ".join(filter(None, [row["name"], row["version"]]))
        + f": {row['state'].replace('_', ' ')}"
        + (f" ({row['detail']})" if row["detail"] else "")
        for row in info["components"]
    ]
