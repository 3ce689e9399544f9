"""The storage checks, on made-up runs of fio. tests/hosts/test_storage.py has the real one."""

import json

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.job import JobKey
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from support.builders import category, document, manifests, nodes, plan
from support.own_entries import report_of, verdicts
from support.results import judge

PHASES = ("verify", "sequentialRead", "randomRead", "sequentialWrite", "randomWrite", "checkpoint")
THIRD_FAILS = ["passed", "passed", "failed", "passed"]


def planned(variant="shared", **settings):
    stated = {"path": "/scratch", "readBandwidth": 8 if variant == "shared" else 2}
    return plan(document(category(variant, settings=stated | settings)), nodes(4))


def log(names, together=None, alone=None, sees=None, errors=None):
    """A healthy node moves 2 GB/s. `together` and `alone` give other speeds, by node."""

    def run(phase, name, speeds, solo):
        speed, error = (speeds or {}).get(name, 2), (errors or {}).get(name, 0)
        side = {"bytes": int(speed * 1e9), "ios": int(speed * 1e4), "ms": 1000}
        sides = dict.fromkeys(
            ["read", "write"] if phase == "verify" else ["read" if "Read" in phase else "write"], side
        )
        ending = {"code": int(bool(error)), "errno": error, "said": "fio: error" if error else ""}
        return {"kind": "fio", "phase": phase, "alone": solo, "node": name} | sides | ending

    lagging = [name for name in names if name in (alone or {})]
    records = [{"kind": "start", "format": 1, "node": names[0], "device": "cuda"}]
    records += [
        {"kind": "folder", "node": n, "error": "", "sees": sees(n, names) if sees else len(names)} for n in names
    ]
    for phase in PHASES:
        records += [run(phase, name, together, False) for name in names]
        records += [run(phase, name, alone, True) for name in (lagging and [*lagging, names[0]])]
    return "\n".join(json.dumps({"probe": "storage"} | each) for each in [*records, {"kind": "end"}])


@pytest.mark.parametrize("variant", ["local", "shared"])
def test_healthy_storage_passes_only_against_a_stated_figure(variant):
    assert report_of(planned(variant), log)["result"] == "PASSED"
    report = report_of(planned(variant, readBandwidth=0), log)
    assert (report["result"], "Set its settings.readBandwidth" in report["failureReason"]) == ("INCOMPLETE", True)


@pytest.mark.parametrize("variant", ["local", "shared"])
def test_a_slow_node_is_named_and_the_others_pass(variant):
    alone = {"n2": 0.5} if variant == "shared" else None
    report = report_of(planned(variant), lambda names: log(names, {"n2": 0.5}, alone))
    assert (verdicts(report), report["fabricFaults"]) == (THIRD_FAILS, [])


def test_a_node_that_lags_only_in_company_is_not_blamed():
    assert report_of(planned(), lambda names: log(names, {"n2": 0.9}, {"n2": 1.9}))["result"] == "PASSED"


@pytest.mark.parametrize("variant", ["local", "shared"])
def test_storage_that_is_slow_for_all_blames_no_node(variant):
    report = report_of(planned(variant), lambda names: log(names, dict.fromkeys(names, 0.5)))
    assert (report["result"], set(verdicts(report))) == ("FAILED", {"suspect"})


def test_a_node_without_the_mount_is_named_and_a_folder_that_nobody_shares_proves_nothing():
    def sees(name, names):
        return 1 if name == "n2" else len(set(names) - {"n2"})

    report = report_of(planned(), lambda names: log(names, sees=sees))
    assert (verdicts(report), "does not share /scratch" in report["failureReason"]) == (THIRD_FAILS, True)
    assert set(verdicts(report_of(planned(), lambda names: log(names, sees=lambda *_: 1)))) == {"untested"}


@pytest.mark.parametrize("variant", ["local", "shared"])
@pytest.mark.parametrize(("error", "verdict"), [(84, "failed"), (5, "failed"), (28, "untested")])
def test_wrong_data_and_io_errors_fail_a_node_and_a_full_disk_does_not(variant, error, verdict):
    found = verdicts(report_of(planned(variant), lambda names: log(names, errors={"n2": error})))
    assert (found.pop(2), "failed" in found) == (verdict, False)


def test_no_line_of_a_phase_may_be_missing():
    made, lines = planned(), log(["n0", "n1", "n2", "n3"]).splitlines()
    cut = ["\n".join(lines[:n] + lines[n + 1 :]) for n, line in enumerate(lines) if '"folder"' not in line]
    assert {judge(made, Ending("exited", exit_code=0), each).status for each in cut} == {"unproven"}


@pytest.mark.parametrize(
    ("settings", "volume"),
    [
        ({"path": "/a $(b)"}, {"hostPath": {"path": "/a $(b)", "type": "Directory"}}),
        ({"claim": "data"}, {"persistentVolumeClaim": {"claimName": "data"}}),
    ],
)
def test_a_pod_mounts_the_folder(settings, volume):
    pod = manifests(document(category("shared", settings=settings)), nodes(2)).bare_pod(JobKey(0, 0, 0))["spec"]
    assert {"name": "readiness-folder"} | volume in pod["volumes"]
    (container,) = pod["containers"]
    mounted = next(each["mountPath"] for each in container["volumeMounts"] if each["name"] == "readiness-folder")
    assert container["command"][container["command"].index("--folder") + 1] == mounted


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"path": ""}, "name the folder to test"),
        ({"path": "/mnt/../dev/nvme0n1"}, "is no folder on a disk"),
        ({"path": "scratch"}, "absolute path"),
        ({"claim": "data"}, "exclude each other"),
        ({"fileSize": "4K"}, "smaller than one block"),
        ({"readBandwidth": "10 GB/s"}, "readBandwidth: should be a valid number"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(ReadinessError, match=words):
        planned(**settings)
