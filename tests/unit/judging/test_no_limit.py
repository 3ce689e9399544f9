"""No limit is no pass, and a limit comes from whatever is known of the hardware."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import kind_of
from ansible_collections.readiness.gpu.plugins.module_utils.model import assessment
from ansible_collections.readiness.gpu.plugins.module_utils.model.ports import Port
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Judgement
from ansible_collections.readiness.gpu.plugins.module_utils.plan.census import take_census
from ansible_collections.readiness.gpu.plugins.module_utils.reports.reading import limits_of
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from lab.simulated.hardware import GPUS
from support.builders import category, document, node, nodes, plan
from support.courses import carried_out, measured
from support.platforms import BY_NAME
from support.probes import Logged

NDR = {"nics": 8, "nic_gbps": 400}
UNLABELLED = {"nvidia.com/gpu.product": None}
CHECKS = document(category("inventory"), category())


def report(definition, machines, busbw, *, model=None, links=None, ethernet=None, network="IB", expect=NDR):
    def inventory(check, names):
        gpus = [assessment.InstalledGpu(0, names[0], model, **links or {})]
        found = assessment.Inventory("580", gpus, [], **({"ethernet_gbps": ethernet} if ethernet else {}))
        return (
            Judgement("passed", assessment=assessment.Assessment(inventory=found))
            if kind_of(check).output == "probe"
            else 1
        )

    made = plan(definition, machines, expect=expect)
    return build_report(carried_out(made, {"all": inventory} if model else {}, busbw=busbw, network=network))


def test_one_node_without_a_label_leaves_the_fleet_its_limit():
    machines = [*nodes(3), node("n3", labels=UNLABELLED)]
    assert [report(document(), machines, busbw)["result"] for busbw in (366, 36)] == ["PASSED", "FAILED"]


def test_the_inventory_names_the_model_where_no_label_does():
    found = [report(CHECKS, nodes(4, labels=UNLABELLED), busbw, model="NVIDIA H100 80GB HBM3") for busbw in (366, 36)]
    assert [each["result"] for each in found] == ["PASSED", "FAILED"]
    assert report(document(), nodes(4, labels=UNLABELLED), 366)["result"] == "INCOMPLETE"


@pytest.mark.parametrize(
    ("more", "healthy"),
    [
        ({"links": {"pcie_speed": 31.5}}, 22),
        ({"links": {"pcie_speed": 63.0, "nvlink_speed": 478.0}}, 350),
        ({"network": "Socket", "ethernet": 10.0, "expect": {"fabric": "tcp"}}, 1.1),
    ],
    ids=["PCIe", "NVLink", "Ethernet"],
)
def test_links_give_a_limit_that_half_the_speed_does_not_pass(more, healthy):
    machines = nodes(2, labels={"nvidia.com/gpu.product": "NVIDIA-X1"})
    good, slow = (report(CHECKS, machines, busbw, model="NVIDIA X1", **more) for busbw in (healthy, healthy / 2))
    assert (good["result"], slow["result"], slow["failedNodes"]) == ("PASSED", "INCOMPLETE", [])
    assert "Set certify_expect.network_bandwidth" in slow["failureReason"]


def test_the_setting_that_is_named_decides_it():
    def result(**expect):
        return report(document(), nodes(2, 1), 0.55, network="Socket", expect=expect)["result"]

    assert [result(), result(network_bandwidth=0.55), result(network_bandwidth=1.1)] == [
        "INCOMPLETE",
        "PASSED",
        "FAILED",
    ]


def test_efa_s_several_nics_for_each_gpu_all_count():
    made = plan(document(), BY_NAME["aws-h100"].nodes(2))
    made.amend(take_census(made, {name: [Port(f"efa{n}", 100, True, False) for n in range(32)] for name in made.nodes}))
    speeds = [measured(made, made.checks[0], made.nodes, busbw, network="Libfabric").status for busbw in (365, 180)]
    assert speeds == ["passed", "failed"]


@pytest.mark.parametrize(
    "limit", ["value >= -300", "value >= 0", "value > 0", "value == value", "value >= 4/5*400", "value < 900"]
)
def test_a_threshold_that_cannot_fail_is_no_limit(limit):
    found = report(document(thresholds={"busBandwidthGBps": limit}), nodes(4), 18)
    assert (found["result"], any("cannot fail" in note for note in found["notes"])) == ("FAILED", True)
    on_tcp = report(document(thresholds={"busBandwidthGBps": limit}), nodes(2), 0.1, network="Socket", expect={})
    assert on_tcp["result"] == "INCOMPLETE"


@pytest.mark.parametrize(("least", "expected"), [(10, 341.2), (300, None)])
def test_a_low_threshold_is_honoured_and_shown_beside_the_hardware_s_figure(least, expected):
    found = report(document(thresholds={"busBandwidthGBps": f"value >= {least}"}), nodes(2), 1.1 * least)
    assert (found["result"], limits_of(found["categories"][0])[0].get("expected")) == ("PASSED", expected)
    assert any("expected to give 341.2 GB/s" in note for note in found["notes"]) == bool(expected)


@pytest.mark.parametrize("gpu", sorted(GPUS.keys() - {"t4"}))
@pytest.mark.parametrize(
    ("probe", "kind", "field"),
    [("matmul", "sample", "tflops"), ("bandwidth", "memory", "to_device"), ("bandwidth", "memory", "to_host")],
)
def test_a_fleet_at_half_its_healthy_speed_fails(gpu, probe, kind, field):
    assert len(Logged(probe, gpu=gpu).changing(kind, None, **{field: lambda speed: speed / 2}).assessed().faults) >= 4


def test_an_h100_at_half_its_peak_and_rails_at_half_their_speed_fail():
    assert Logged("matmul").changing("sample", None, tflops=989 / 2).assessed().faults
    assert "below" in (Logged("per_rail", "all:slow=0.5", nodes=(0, 1)).assessed().failure or "")


@pytest.mark.parametrize(
    ("probe", "kind", "change", "words"),
    [
        ("bandwidth", "memory", {"checked": 30 << 30}, "Stop the process that holds the rest"),
        ("bandwidth", "memory", {"name": "NVIDIA H100 80GB HBM3 MIG 7g.80gb"}, "MIG slice"),
        ("matmul", "product", {"name": "NVIDIA H100 80GB HBM3 MIG 7g.80gb"}, "MIG slice"),
    ],
)
def test_a_part_of_a_gpu_proves_nothing(probe, kind, change, words):
    found = Logged(probe).changing(kind, **change).assessed()
    assert (found.faults, words in (found.gap or "")) == ([], True)
