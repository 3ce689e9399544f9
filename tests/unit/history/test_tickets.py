"""What a failed node's ticket says, and what lies beside it."""

import re
from dataclasses import replace

from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_reports
from support.aging import AgingFleet
from support.outputs import hostile_run, written
from support.probes import probed


def test_a_ticket_has_what_a_vendor_asks_for(tmp_path):
    outcome = probed(["preflight/inventory", "compute/matmul"], "gpu-0003:slow-gpu", count=4)
    results = [
        replace(r, evidence=replace(r.evidence, path=f"evidence/{n}.log")) for n, r in enumerate(outcome.results)
    ]
    written(outcome := replace(outcome, results=results), tmp_path)
    (file,) = (tmp_path / "tickets").glob("*.md")
    (node,) = [each for each in outcome.conclusion.nodes if each.verdict == "failed"]
    ticket, inventory = file.read_text(), node.signals.inventory
    gpu = inventory.gpus[node.signals.faults[0].gpu]
    assert file.name == "gpu-0003.md"
    for line in (f"| Serial | {gpu.serial} |", f"| PCI slot | {gpu.pci} |", f"| Driver | {inventory.driver} |"):
        assert line in ticket
    for words in (
        gpu.vbios,
        inventory.ports[0].firmware,
        "matmul.py",
        "| Measured | matmulTFLOPS",
        "| Limit | value >=",
    ):
        assert words in ticket
    links = re.findall(r"\]\((.+)\)", ticket)
    assert len(links) == 2
    assert {(file.parent / link).read_text().strip() for link in links} <= set(node.evidence)
    assert not write_reports(outcome, tmp_path)


def test_it_lists_earlier_failures_and_goes_with_its_report(tmp_path):
    fleet = AgingFleet(tmp_path / "history", 4)
    fleet.run(days=3)
    fleet.health["S00011"] = 0.8
    fleet.run(days=2)
    write_reports(fleet.last, out := tmp_path / "out")
    assert "- 2026-01-04T00:10:00Z, run day3, in n1: " in (out / "tickets/n1.md").read_text()
    fleet.health.clear()
    write_reports(fleet.outcome(), out)
    assert (list(out.glob("tickets/*")), len(list(out.glob("earlier/*/tickets/n1.md")))) == ([], 1)


def test_users_text_stays_text_and_simulated_is_stamped(tmp_path):
    outcome = hostile_run()
    write_reports(replace(outcome, plan=replace(outcome.plan, simulated=True)), tmp_path)
    ticket = (tmp_path / "tickets/n1.md").read_text()
    assert (r"\<script>" in ticket, re.search(r"(?<!\\)<\w|[\x00\x1b]", ticket)) == (True, None)
    assert "SIMULATED" in ticket.upper()
