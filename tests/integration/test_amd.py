"""A whole run on simulated MI300X nodes."""

from support.labs import simulated


def test_a_cluster_of_amd_s_gpus_is_certified_and_handed_off(tmp_path):
    with simulated(tmp_path / "lab", "--nodes 2 --gpu mi300x") as cluster, cluster.for_one_test(tmp_path) as lab:
        lab.as_just_joined()
        lab.handoff(params={"suite": "smoke", "launcher": "job"})
        assert (lab.report["result"], lab.released()) == ("PASSED", ["gpu-0000", "gpu-0001"])
        assert len({gpu["serial"] for node in lab.report["nodes"] for gpu in node["gpus"]}) == 16
