"""Each probe's judge, on one job."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.inventory import counters
from ansible_collections.readiness.gpu.plugins.module_utils.logs.probes import ProbeScan, Sample
from lab.simulated.hardware import GPUS
from support.probes import STANDARDS, Logged, named

A, B = "gpu-0000", "gpu-0001"
NODES = {"inventory": (0,), "matmul": (0,), "bandwidth": (0,), "collectives": (0, 1), "per_rail": (0, 1)}
NODES |= {"tiny_gpt": (0, 1)}


def logged(probe, *faults, **more):
    return Logged(probe, *faults, nodes=NODES[probe], **more)


def passes(found):
    return not (found.faults or found.failure or found.gap)


@pytest.mark.parametrize("probe", NODES)
def test_healthy_hardware_passes_without_a_warning(probe):
    for gpu in GPUS:
        found = logged(probe, gpu=gpu).assessed()
        assert (passes(found), found.symptoms) == (True, []), gpu


@pytest.mark.parametrize("probe", NODES)
def test_a_log_that_lacks_a_record_of_its_proof_does_not_pass(probe):
    optional = {"port", "bus", "remarks", "kernel-log", "step", "saving", "saved"}
    for kind in {record["kind"] for record in logged(probe).records} - optional:
        assert not passes(logged(probe).without(kind).assessed()), kind


@pytest.mark.parametrize(
    ("kind", "fields"), [("sample", {"tflops": float("nan")}), ("product", {"wrong": None}), ("start", {"format": 2})]
)
def test_an_unknown_format_proves_nothing(kind, fields):
    found = logged("matmul").changing(kind, **fields).assessed()
    assert "format" in found.gap
    assert not found.faults


def test_records_are_found_amid_other_output_and_cut_ones_are_counted():
    scan, record = ProbeScan(), '{"probe":"matmul","kind":"sample","gpu":0,"tflops":1}'
    for line in (f"NCCL INFO half a li{record}", f"{record}{record} ne", record[:-9], "{}", "[rank0]: x"):
        scan.feed(line)
    assert (len(scan.all(Sample)), scan.damaged) == (3, 1)


@pytest.mark.parametrize(
    ("probe", "fault", "symptoms", "said"),
    [
        ("inventory", "xid=79", [(A, 7, "reboot")], "Xid 79"),
        ("inventory", "xid=48", [(A, 7, "reset")], "double-bit"),
        ("inventory", "xid=13", [(A, 7, None)], "applications cause"),
        ("matmul", "slow-gpu=0.5", [(A, 7, "replace")], "54% of the peak of 989"),
        ("matmul", "decay=0.8", [(A, 7, "replace")], "of its speed during the soak"),
        ("matmul", "corrupt", [(A, 7, "replace")], "corrupts silently"),
        ("matmul", "crash", [(A, 7, "reset")], "launch failure"),
        ("matmul", "hang", [(A, 7, "reset")], "never finished"),
        ("bandwidth", "corrupt", [(A, 7, "replace")], "2 words wrong"),
        ("collectives", "crash", [(A, 7, "reset")], "launch failure"),
        ("per_rail", "nic=3", [(A, "mlx5_3", "replace")], "is DOWN"),
        ("tiny_gpt", "slow-gpu=0.8", [(A, 7, "replace")], "straggler"),
        ("tiny_gpt", "nan", [(A, 7, "replace")], "not finite"),
    ],
)
def test_a_signal_of_a_node_s_own_names_the_part_and_the_action(probe, fault, symptoms, said):
    found = logged(probe, f"{A}:{fault}").assessed()
    may_not_recur = fault in ("crash", "hang")
    own, others = (found.leads, found.symptoms) if may_not_recur else (found.symptoms, found.leads)
    assert (named(own), others) == (symptoms, [])
    assert said in own[0].message


@pytest.mark.parametrize(
    ("probe", "fault", "said"),
    [
        ("collectives", f"{B}:corrupt", "wrong values, to every rank"),
        ("collectives", f"{B}:hang", "did not finish"),
        ("per_rail", f"{B}:slow=0.15", "65% of the 46 GB/s"),
        ("per_rail", f"{B}:corrupt", "8 wrong values"),
        ("tiny_gpt", f"{B}:corrupt", "same weights"),
    ],
)
def test_what_may_be_the_network_s_doing_names_nobody(probe, fault, said):
    found = logged(probe, fault).assessed()
    assert (found.symptoms, found.leads) == ([], [])
    assert said in found.failure


def test_a_slow_rail_leads_to_both_of_its_ends_and_convicts_neither():
    found = logged("per_rail", f"{B}:slow-nic=5").assessed()
    assert (found.symptoms, named(found.leads)) == ([], [(A, "mlx5_5", "replace"), (B, "mlx5_5", "replace")])
    assert [each.nic for each in found.measurements if not each.passed] == ["mlx5_5"]


def test_rails_over_tcp_are_measured_by_gpu_and_say_so():
    found = logged("per_rail", network="socket").assessed()
    assert (passes(found), [each.gpu for each in found.measurements]) == (True, list(range(8)))
    assert "NIC names" in found.unread[0]


def test_a_slow_network_makes_no_straggler():
    assert passes(logged("tiny_gpt", f"{B}:slow=0.1").assessed())


@pytest.mark.parametrize(
    ("kind", "fields", "said"),
    [
        ("step", {"loss": 6.9}, "did not fall"),
        ("resumed", {"intact": False}, "checkpoint"),
        ("trained", {"finite": False}, "NaN"),
    ],
)
def test_training_that_goes_wrong_everywhere_fails_and_names_nobody(kind, fields, said):
    found = logged("tiny_gpt").changing(kind, None, **fields).assessed()
    assert (said in found.failure, found.symptoms) == (True, [])


@pytest.mark.parametrize(
    ("fields", "action", "said"),
    [
        ({"to_device": 5}, "reboot", "takes data from the host at 5 GB/s"),
        ({"to_host": 5}, "reboot", "sends data to the host at 5 GB/s"),
        ({"within": 1500}, "replace", "60% of the peak of 3350"),
        ({"garbled": 1}, "replace", "garbled 1 word"),
    ],
)
def test_bandwidth_is_held_against_the_card_and_its_link(fields, action, said):
    (symptom,) = logged("bandwidth").changing("memory", **fields).assessed().symptoms
    assert (symptom.gpu, symptom.action, said in symptom.message) == (7, action, True)


@pytest.mark.parametrize(
    ("name", "active", "fails"),
    [
        ("NVIDIA H100 80GB HBM3", 17, True),
        ("NVIDIA H100 80GB HBM3", 0, True),
        ("NVIDIA H100 PCIe", 12, False),
        ("NVIDIA H100 PCIe", 0, False),
        ("NVIDIA H100 PCIe", 8, True),
        ("NVIDIA A100-SXM4-80GB", 12, False),
        ("NVIDIA H200 NVL", 0, False),
        ("NVIDIA GH200 480GB", 0, False),
    ],
)
def test_nvlinks_are_counted_by_variant(name, active, fails):
    def linked(status):
        links = "".join(f"\t Link {n}: {'25 GB/s' if n < active else '<inactive>'}\n" for n in range(18))
        return "".join(line + links for line in status.splitlines(keepends=True) if line.startswith("GPU"))

    log = logged("inventory").changing("gpu", None, xml=lambda xml: xml.replace("NVIDIA H100 80GB HBM3", name))
    found = log.changing("nvlinks", text=linked).assessed()
    assert named(found.faults) == [(A, gpu, "reset") for gpu in range(8) if fails]


def test_every_gpu_of_the_lab_that_has_nvlink_has_a_card_of_its_own():
    cards = [STANDARDS.cards.of(gpu.name) for gpu in GPUS.values() if gpu.ring > 100]
    assert len({card.pattern for card in cards if card.nvlinks or card.xgmi_links}) == len(cards)


def test_an_old_xid_is_a_warning():
    assert named(logged("inventory", f"{A}:xid=79").changing("xid", age=90000).assessed().symptoms) == [(A, 7, None)]


def test_a_missing_gpu_is_named_by_its_address():
    (symptom,) = logged("inventory").without("gpu", 2).assessed().symptoms
    assert (symptom.action, "7 GPUs, not 8: the GPU at 0000:3a:00.0" in symptom.message) == ("reboot", True)


def test_gpus_that_cuda_cannot_use_are_a_fault_of_configuration():
    (symptom,) = logged("inventory").changing("cuda", code=802, message="NOT_READY").assessed().symptoms
    assert (symptom.action, "fabric manager" in symptom.message) == ("fix configuration", True)


def test_what_could_not_be_read_is_listed():
    found = logged("inventory", network="socket").assessed()
    assert (passes(found), [each.partition(":")[0] for each in found.unread]) == (True, ["RDMA ports"])


@pytest.mark.parametrize(
    ("change", "symptoms"),
    [
        (lambda log: log, []),
        (lambda log: log.changing("port", counters={"link_downed": 3}), [(A, "mlx5_7", "replace")]),
        (lambda log: log.changing("port", counters={"link_downed": 0}), []),  # someone cleared it
        (lambda log: log.changing("port", counters={"symbol_error": 9}), [(A, "mlx5_7", None)]),
        (lambda log: log.changing("port", state="DOWN"), [(A, "mlx5_7", "replace")]),
        (lambda log: log.changing("gpu", xml=lambda xml: xml.replace("_unc>0", "_unc>1")), [(A, 7, "reset")]),
        (lambda log: log.changing("gpu", xml=lambda xml: xml.replace("counter>0", "counter>4")), [(A, 7, None)]),
        (lambda log: log.without("gpu"), [(A, 7, "reboot")]),
    ],
)
def test_counters_are_held_against_those_before_the_load(change, symptoms):
    before, after = logged("inventory").assessed(), change(logged("inventory")).assessed()
    assert named(counters.changes(A, before.inventory, after.inventory)) == symptoms
