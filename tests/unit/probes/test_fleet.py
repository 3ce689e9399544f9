"""Single-node jobs, held against each other."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import all_kinds
from support.probes import STANDARDS, Logged, named

A = "gpu-0000"


def compared(probe, *faults, nodes=4, first=lambda log: log, every=lambda log: log):
    logs = [every(Logged(probe, *faults, nodes=(node,))) for node in range(nodes)]
    first(logs[0])
    return all_kinds()[probe].hold_against_peers(
        [(log.nodes[0], log.assessed()) for log in logs], STANDARDS.cards.limits
    )


def symptoms(*arguments, **options):
    return [symptom for found in compared(*arguments, **options) for symptom in found.symptoms]


@pytest.mark.parametrize("probe", ["inventory", "matmul", "bandwidth"])
def test_a_large_healthy_fleet_has_no_symptom(probe):
    assert symptoms(probe, nodes=40) == []


@pytest.mark.parametrize("nodes", [1, 2, 16])
def test_a_gpu_above_the_floor_but_below_its_peers_is_named(nodes):
    (symptom,) = symptoms("matmul", f"{A}:slow-gpu=0.8", nodes=nodes)
    assert (named([symptom]), "where its peers reach" in symptom.message) == ([(A, 7, "replace")], True)


def test_half_the_host_link_is_named():
    found = symptoms("bandwidth", first=lambda log: log.changing("memory", 2, to_device=27))
    assert named(found) == [(A, 2, "reboot")]


def test_other_models_are_no_peers():
    logs = [Logged("matmul", nodes=(node,), gpu=gpu) for node, gpu in enumerate(("h100", "h100", "a100"))]
    logs[2].changing("product", None, digest="other")
    found = all_kinds()["matmul"].hold_against_peers(
        [(log.nodes[0], log.assessed()) for log in logs], STANDARDS.cards.limits
    )
    assert [(each.symptoms, each.gap) for each in found] == [([], None)] * 3


def test_bits_that_differ_name_the_minority_and_without_one_fail_all():
    assert named(symptoms("matmul", first=lambda log: log.changing("product", 1, digest="x"))) == [(A, 1, "replace")]
    split = compared("matmul", nodes=2, first=lambda log: log.changing("product", None, digest="x"))
    assert [(each.symptoms, "different bits" in each.failure) for each in split] == [([], True)] * 2


@pytest.mark.parametrize(
    ("first", "nodes", "found", "said"),
    [
        (lambda log: log.changing("port", 3, state="DOWN"), 2, [(A, "mlx5_3", "replace")], "is DOWN"),
        (lambda log: log.changing("port", 3, state="INIT"), 1, [(A, "mlx5_3", "replace")], "7 NICs for 8 GPUs"),
        (lambda log: log.changing("port", 3, gbps=200), 4, [(A, "mlx5_3", "replace")], "up at 200 Gb/s"),
        (lambda log: log.without("port", 3), 3, [(A, "mlx5_3", "reboot")], "it has no mlx5_3"),
        (lambda log: log.without("port", 3), 2, [(A, "mlx5_3", None)], "lacks 1 RDMA port"),
        (lambda log: log.changing("port", 3, firmware="1"), 4, [(A, None, None)], "firmware 1, where 31 of 32"),
        (lambda log: log.changing("gpu", None, driver="570"), 4, [(A, None, None)], "driver 570, where 3 of 4"),
        (lambda log: log.changing("gpu", 2, xml=lambda x: x.replace("96.00.CF", "9")), 4, [(A, 2, None)], "VBIOS"),
    ],
)
def test_what_differs_from_the_fleet(first, nodes, found, said):
    seen = symptoms("inventory", nodes=nodes, first=first)
    assert (named(seen), said in seen[0].message) == (found, True)


def test_unused_ports_and_other_names_are_no_fault():
    def dual_port_cards(log):
        for position in (1, 3, 5, 7):
            log.changing("port", position, state="DOWN")
        return log

    def renamed(log):
        log.changing("port", None, name=lambda name: f"ib{name}")

    assert symptoms("inventory", every=dual_port_cards, first=renamed) == []


def test_a_narrow_slot_is_a_fault_only_where_the_other_machines_have_a_wide_one():
    def small_cards(log):
        return log.changing("gpu", None, xml=lambda xml: xml.replace("NVIDIA H100 80GB HBM3", "NVIDIA L4"))

    def narrow(log):
        return log.changing("gpu", 2, xml=lambda xml: xml.replace("current_link_width>16", "current_link_width>8"))

    assert {each.action for each in symptoms("inventory", every=lambda log: narrow(small_cards(log)))} == {None}
    assert (A, 2, "reboot") in named(symptoms("inventory", every=small_cards, first=narrow))
