"""Expected figures, the NICs that they rest on, and baselines."""

import json
import subprocess

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.nccl.progress import silence_allowed
from ansible_collections.readiness.gpu.plugins.module_utils.checks.shared.stalls import trial_patience
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.logs.nccl import NcclScan, Sweep
from ansible_collections.readiness.gpu.plugins.module_utils.model.ports import LIST_PORTS, Port, read_ports
from ansible_collections.readiness.gpu.plugins.module_utils.plan.census import take_census
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report
from support.builders import RDMA, category, document, in_racks, nodes, plan
from support.courses import carried_out, measured

GIB = 1 << 30
NDR = {"nics": 8, "nic_gbps": 400}
H100 = "NVIDIA-H100-80GB-HBM3"


def held(made, busbw, size=16 * GIB, network="IB"):
    check = made.checks[0]
    return measured(made, check, check.groups[0].nodes, busbw, size, network).measurements[0]


def cluster(product, count, gpus=8, variant="nccl-all-reduce", clique=None, **expect):
    labels = {"nvidia.com/gpu.product": product, "nvidia.com/gpu.clique": clique}
    return plan(document(category(variant)), nodes(count, gpus, labels=labels), expect=expect)


def ports(count, gbps=400, infiniband=True):
    return [Port(f"mlx5_{index}:1", gbps, True, infiniband) for index in range(count)]


PUBLISHED = [
    (cluster("NVIDIA-A100-SXM4-80GB", 1), 4, 233),
    (cluster("NVIDIA-A100-SXM4-40GB", 2, nics=4, nic_gbps=100), 2, 78),
    (cluster(H100, 1), 8, 370),
    (cluster(H100, 2, nics=32, nic_gbps=100), 8, 479),
    (cluster(H100, 2, nics=8, nic_gbps=200), 8, 339),
    (cluster(H100, 8, **NDR), 8, 387),
    (cluster("NVIDIA-H200", 1, variant="nccl-all-gather"), 16, 361),
    (cluster("NVIDIA-H200", 4, nics=16, nic_gbps=200), 4, 365),
    (cluster("NVIDIA-B200", 1), 8, 682),
    (cluster("NVIDIA-B200", 4, **NDR), 1, 362),
    (cluster("NVIDIA-GB200", 18, 4, clique="a"), 8, 835),
    (cluster("NVIDIA-GB300", 36, 4, nics=4, nic_gbps=400), 16, 200),
]


@pytest.mark.parametrize(("made", "gib", "busbw"), PUBLISHED)
def test_a_published_healthy_run_passes_and_a_third_of_it_fails(made, gib, busbw):
    assert (held(made, busbw, gib * GIB).passed, held(made, busbw / 3, gib * GIB).passed) == (True, False)


def test_figures_worked_out_on_paper():
    # 450 x 0.76 = 342. 16 GiB x 2 x 15/16 takes 94.19 ms, and 30 steps 0.21 ms: 341.2, and 80% of that.
    assert held(cluster(H100, 2, **NDR), 1).limit == "value >= 273"
    # 2 x 25 x 0.92 = 46.
    assert held(cluster(H100, 2, nics=2, nic_gbps=200), 1).limit == "value >= 36.8"
    # 46 for each GPU x 15/8 = 86.25, x 0.75.
    assert held(cluster(H100, 2, variant="nccl-alltoall", **NDR), 1).limit == "value >= 51.7"


def test_oversubscription_counts_only_between_racks():
    def limit(scale):
        return held(plan(document(testScale=scale), in_racks(4, 2), expect=NDR | {"oversubscription": "2:1"}), 1).limit

    assert (limit("intra-rack"), limit("full-scale")) == ("value >= 273", "value >= 147")


@pytest.mark.parametrize(
    ("made", "more", "why"),
    [
        (cluster("NVIDIA-H100-PCIe", 1), {}, "gives a figure for these GPUs"),
        (cluster("NVIDIA-H200-NVL", 1), {}, "gives a figure for these GPUs"),
        (cluster("NVIDIA-A100-SXM4-40GB", 2, 1), {}, "are for 8 GPUs on each node"),
        (cluster(H100, 2), {"network": "Socket"}, "not seen to use RDMA"),
        (plan(document(), nodes(2, devices={RDMA: "63"})), {}, "neither sysfs nor certify_expect"),
        (cluster(H100, 2, **NDR), {"size": GIB // 2}, "messages are small"),
        (cluster(H100, 2, **NDR), {"size": 1 << 20}, "too small"),
        (cluster(H100, 1, variant="nccl-loopback", **NDR), {}, "no figure is published"),
        (plan(document(env=[{"name": "NCCL_P2P_DISABLE", "value": "1"}]), nodes(1)), {}, "NCCL_P2P_DISABLE is set"),
    ],
)
def test_no_figure_is_derived_from_what_is_not_known(made, more, why):
    found = held(made, 0.01, **more)
    assert (found.limit, found.passed, why in found.basis) == (None, None, True)


def test_a_threshold_comes_before_the_figure():
    found = held(plan(document(thresholds={"busBandwidthGBps": "value >= 5"}), nodes(2), expect=NDR), 6)
    assert (found.limit, found.origin, found.passed) == ("value >= 5", "threshold", True)


def test_a_real_shell_lists_the_ports_as_they_are_read(tmp_path):
    rows = {
        "mlx5_0": ("4: ACTIVE", "400 Gb/sec (4X NDR)", "InfiniBand"),
        "mlx5_1": ("1: DOWN", "2.5 Gb/sec (1X SDR)", "InfiniBand"),
        "mlx5_bond_0": ("4: ACTIVE", "100 Gb/sec (2X HDR)", "Ethernet"),
    }
    for name, values in rows.items():
        (tmp_path / name / "ports/1").mkdir(parents=True)
        for file, value in zip(("state", "rate", "link_layer"), values, strict=True):
            (tmp_path / name / "ports/1" / file).write_text(f"{value}\n")
    text = subprocess.check_output(["sh", "-c", LIST_PORTS.replace("/sys/class/infiniband", str(tmp_path))], text=True)
    expected = [("mlx5_0:1", 400, True, True), ("mlx5_1:1", 2.5, False, True), ("mlx5_bond_0:1", 100, True, False)]
    assert read_ports(text) == [Port(*port) for port in expected]


def after_census(found, definition=None, **params):
    made = plan(definition or document(), nodes(len(found)), **params)
    made.amend(take_census(made, {f"n{index}": own for index, own in enumerate(found)}))
    return made


@pytest.mark.parametrize(
    ("found", "options", "words"),
    [
        ([ports(8), ports(7), ports(8)], {}, "8 x 400"),
        ([ports(7), ports(8)], {}, "8 x 400"),
        ([ports(4) + ports(4, 100)] * 2, {}, "4 x 400"),
        ([ports(10)] * 2, {}, "8 x 400"),
        ([ports(8)] * 2, {"env": [{"name": "NCCL_IB_HCA", "value": "mlx5_0"}]}, "neither sysfs"),
        ([ports(8)] * 2, {"nicResourceName": "nvidia.com/mlnxnics", "mlnxPerNode": 2}, "2 x 400"),
    ],
)
def test_sysfs_gives_the_fleet_s_usual_fast_ports(found, options, words):
    made = plan(document(**options), nodes(len(found), devices={"nvidia.com/mlnxnics": "8"}))
    made.amend(take_census(made, {f"n{index}": own for index, own in enumerate(found)}))
    assert words in held(made, 1).basis


@pytest.mark.parametrize(
    ("own", "expect", "status"),
    [
        (ports(8), {}, "failed"),
        (ports(8), {"fabric": "tcp"}, "passed"),
        (ports(4, 100), {}, "passed"),
        (ports(2, infiniband=False), {}, "passed"),
        ([], NDR, "failed"),
    ],
)
def test_sockets_fail_where_the_nodes_have_a_fabric_though_none_is_advertised(own, expect, status):
    made = after_census([own, own], expect=expect)
    assert measured(made, made.checks[0], made.nodes, 3, network="Socket").status == status


def test_a_shortfall_of_nics_blames_a_node_only_if_most_others_have_theirs():
    def excluded(*counts):
        return [(each.node, each.verdict) for each in after_census(list(map(ports, counts)), expect=NDR).excluded]

    assert (excluded(8, 7, 8), excluded(4, 4), excluded(8, 0)) == (
        [("n1", "failed")],
        [("n0", "suspect"), ("n1", "suspect")],
        [],
    )


def test_a_baseline_holds_jobs_of_the_same_shape():
    earlier = json.dumps(build_report(carried_out(plan(document(), nodes(2)))), indent=2)

    def result(busbw, count=2, text=earlier):
        return carried_out(plan(document(), nodes(count), baseline=text), busbw=busbw).conclusion.result

    assert (result(320), result(310), result(310, count=3)) == ("PASSED", "FAILED", "PASSED")
    assert result(310, text="\ufeff" + earlier.replace("\n", "\r\n")) == "FAILED"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:100], "is not JSON"),
        (lambda _: "[]", "Give the report.json"),
        (lambda text: text.replace('"h100"', '"a100"'), "is of a100 nodes"),
        (lambda text: text.replace('"simulated": false', '"simulated": true'), "is of simulated h100 nodes"),
        (lambda text: text.replace('"passed": true', '"passed": false'), "no speed that passed"),
    ],
)
def test_a_baseline_that_says_nothing_of_these_nodes_is_refused(spoil, words):
    earlier = json.dumps(build_report(carried_out(plan(document(), nodes(2)))))
    with pytest.raises(ReadinessError, match=words):
        plan(document(), nodes(2), baseline=spoil(earlier))


@pytest.mark.parametrize(
    ("expect", "words"),
    [({"oversubscription": 121}, "YAML reads 2:1 as a number"), (NDR | {"fabric": "tcp"}, "describe an RDMA fabric")],
)
def test_a_statement_of_the_fabric_that_makes_no_sense_is_refused(expect, words):
    with pytest.raises(ReadinessError, match=words):
        plan(document(), nodes(2), expect=expect)


def test_how_long_a_sweep_may_be_silent():
    doubling, large = Sweep(8, GIB, 2, True), Sweep(GIB, GIB, 2, True)
    assert [silence_allowed(NcclScan(sweep=doubling, rows=3), seconds) for seconds in (1, 100)] == [60, 300]
    assert [silence_allowed(NcclScan(sweep=sweep), 0) for sweep in (doubling, large)] == [900, None]
    assert [trial_patience(seconds) for seconds in ([], [1], [30, 40, 900])] == [None, 20, 210]
