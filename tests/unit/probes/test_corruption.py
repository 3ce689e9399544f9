"""The checks for silent corruption in each datatype, and for the copies between GPUs."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import category, document, nodes, plan
from support.probes import Logged, named, parts, reported

NODE = "gpu-0000"


@pytest.mark.parametrize(
    ("entry", "action"), [("compute/silent-corruption", "replace"), ("memory/copy-matrix", "reset")]
)
def test_a_corrupting_gpu_is_named_and_the_other_nodes_pass(entry, action):
    report = reported([entry], "gpu-0002:corrupt", count=3)
    assert parts(report) == {"gpu-0002": (action, 7)}
    assert [node["verdict"] for node in report["nodes"]] == ["passed", "passed", "failed"]


def test_a_datatype_that_was_left_out_is_a_gap_unless_the_gpu_lacks_it():
    assert Logged("datatypes").without("datatype").assessed().gap == "Its log lacks INT8 on GPU 7."
    older = Logged("datatypes", gpu="a100").assessed()
    assert (older.gap, older.unread) == (None, ["FP8: the GPU does not compute in it"])


def slowed(speed, where, gpu="h100", bandwidth=0):
    logged = Logged("copies", gpu=gpu)
    for copy in logged.of("copy"):
        copy["speed"] = speed if where(copy["source"], copy["target"]) else copy["speed"]
    return logged.assessed(bandwidth=bandwidth)


def test_one_slow_pair_names_its_link_and_neither_gpu():
    found = slowed(300, lambda source, target: (source, target) == (2, 5))
    assert named(found.faults) == [(NODE, None, "reboot")]
    assert "from GPU 2 to GPU 5 over NV18 ran at 300 GB/s, where like pairs reach" in found.faults[0].message


def test_a_gpu_is_named_only_if_the_others_copy_well_among_themselves():
    assert named(slowed(200, lambda *ends: 3 in ends).faults) == [(NODE, 3, "reset")]
    assert named(slowed(200, lambda *_: True).faults) == [(NODE, None, "reboot")]


@pytest.mark.parametrize(("link", "speed", "faults"), [("NV6", 130, 0), ("SYS", 50, 1)])
def test_a_board_is_held_to_the_nvlinks_of_each_pair_and_may_not_go_without(link, speed, faults):
    assert len(Logged("copies").changing("copy", None, link=link, speed=speed).assessed(bandwidth=0).faults) == faults


def test_pcie_has_a_limit_only_once_it_is_stated():
    assert {each.limit for each in slowed(5, lambda *_: True, "l40s").measurements} == {None}
    assert "fails 'value >= 20'" in slowed(5, lambda *_: True, "l40s", bandwidth=20).faults[0].message


def test_a_missing_pair_is_a_gap():
    assert Logged("copies").without("copy").assessed(bandwidth=0).gap == "Its log lacks 1 pair of GPUs."


def test_a_bad_setting_is_refused_by_name():
    with pytest.raises(ReadinessError, match="settings of memory/copy-matrix: bandwidth: should be a valid number"):
        plan(document(category("copy-matrix", settings={"bandwidth": "fast"})), nodes(2))
