"""The catalog's own entries and pod specs, on real kubelets, with real sshd, MPI and TCP."""

from lab import hosts, trainer
from support import ROOT
from support.builders import OVER_TCP, category, document

SWEEP = {"maxBytes": "8M", "numIterations": 3, "numCycles": 1}
# 200 Mbit/s carries 0.025 GB/s at most; a healthy link here gives several times the limit.
LIMIT = {"busBandwidthGBps": "value >= 0.05"}


def test_a_real_all_reduce_passes_and_a_throttled_host_is_named_with_no_threshold(certify, hosts_lab):
    definition = document(image=hosts.SSHD_IMAGE, thresholds=LIMIT, **SWEEP)
    healthy = certify(definition, isolate=False)
    assert (healthy.code, healthy.report["result"], healthy.report["simulated"]) == (0, "PASSED", True)
    log = (healthy.folder / healthy.report["nodes"][0]["evidence"][0]).read_text()
    assert log.count("#  Rank") == 3

    hosts.throttle(hosts_lab, "gpu-0001", "200mbit")
    try:
        throttled = certify(document(image=hosts.SSHD_IMAGE, **SWEEP))
    finally:
        hosts.throttle(hosts_lab, "gpu-0001", None)
    assert (throttled.code, throttled.report["result"]) == (2, "FAILED")
    assert throttled.report["categories"][0]["measurements"][0]["value"] <= 0.03
    assert throttled.verdicts == {"gpu-0000": "passed", "gpu-0001": "failed", "gpu-0002": "passed"}
    assert throttled.report["failedNodeDetails"][0]["reason"] == "ThresholdViolation"


def test_the_other_collectives_in_overlapping_groups(certify):
    awkward = [{"name": "NOTE", "value": "a b; $(HOME) $$ `id` 'quoted'"}]
    checks = category("nccl-all-gather", nodesPerJob=2), category("nccl-alltoall", env=awkward)
    played = certify(document(*checks, image=hosts.SSHD_IMAGE, **SWEEP, **OVER_TCP), isolate=False, tolerance=1)
    assert played.report["result"] == "PASSED"
    assert [check["jobs"] for check in played.report["categories"]] == [2, 1]


def test_a_real_hang_is_timed_out_with_its_log_kept(certify):
    played = certify(
        document(image=hosts.SSHD_IMAGE, maxBytes="8M", numCycles=10000, timeoutPerJob="20s"), isolate=False
    )
    assert played.report["result"] == "FAILED"
    assert "did not finish within timeoutPerJob (20s)" in played.report["failureReason"]
    assert "#  Rank  2" in (played.folder / played.report["nodes"][0]["evidence"][0]).read_text()


def test_smoke_passes_with_no_sshd_in_the_image_and_no_package_mirror(certify, tmp_path_factory):
    # The hosts' stand-in GPUs have no driver for the inventory to ask.
    catalog, entry = tmp_path_factory.mktemp("catalog"), "checks/preflight/inventory.yml"
    (catalog / entry).parent.mkdir(parents=True)
    (catalog / entry).write_text((ROOT / "catalog" / entry).read_text() + "env: {PROBE_DEVICE: cpu}\n")
    given = {"image": hosts.OFFLINE_IMAGE, "catalog_dir": catalog, "expect": {"network_bandwidth": 0.001}}
    played = certify("", suite="smoke", isolate=False, **given)
    assert (played.code, played.report["result"]) == (0, "PASSED")
    logs = [file.read_text() for file in played.folder.glob("evidence/**/*.log")]
    assert any(log.count("#  Rank") == 3 for log in logs)
    assert not any("openssh-server" in log for log in logs)


def test_a_set_up_fault_is_explained_and_blames_no_node(certify):
    played = certify(document(image="lab.invalid/absent:1", **SWEEP))
    words = ["lab.invalid/absent:1 cannot be pulled", "certify_image_pull_secrets"]
    assert (played.code, played.report["result"]) == (2, "INCOMPLETE")
    assert all(expected in played.report["failureReason"] for expected in words), played.report["failureReason"]
    assert set(played.verdicts.values()) == {"untested"}


def test_a_real_all_reduce_through_trainer(certify, hosts_lab):
    trainer.install(hosts_lab, "2.3")
    try:
        played = certify(document(image=hosts.SSHD_IMAGE, **SWEEP, **OVER_TCP), isolate=False)
    finally:
        trainer.uninstall(hosts_lab)
    assert (played.report["result"], played.report["launcher"]) == ("PASSED", "trainjob")
    assert "-node-0-2 device" in (played.folder / played.report["nodes"][0]["evidence"][0]).read_text()


def test_a_workflow_in_trainer_s_mpi_layout_runs_for_real(certify):
    text = (ROOT / "examples/workflow.yml").read_text().replace("nvcr.io/nvidia/pytorch:26.01-py3", hosts.SSHD_IMAGE)
    played = certify(text.replace("    topology:\n      topologyKey: topology.kubernetes.io/rack\n", ""), tolerance=1)
    assert (played.report["result"], len(played.report["categories"][0]["groupBandwidth"])) == ("PASSED", 2)
