"""A few manifests in full, kept for people to read."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.reports.files import write_manifests
from support import DATA, ROOT
from support.builders import category, document, manifests
from support.platforms import BY_NAME
from support.rendering import FIRST, assert_is_kept

GANG = {"gangScheduler": {"schedulerName": "kai-scheduler"}}
CASES = {
    "all-reduce": ("aws-h100", "job", document()),
    "alltoall": ("gcp-h100", "trainjob", document(category("nccl-alltoall"))),
    "nemotron": ("aws-gb300-roce", "trainjob", document(category("nemotron5-8b"), enableCheckpoint=True, **GANG)),
    "dcgm": ("nscale-b200", "job", document(category("dcgm-level4"))),
    "workload-run": ("onprem-h100", "job", (ROOT / "examples/training.yml").read_text()),
}


@pytest.mark.parametrize("case", CASES)
def test_manifests_are_as_reviewed(case, tmp_path):
    name, launcher, definition = CASES[case]
    made = manifests(definition, BY_NAME[name].nodes(2), BY_NAME[name].survey, launcher=launcher)
    file, _ = write_manifests([*made.companions(FIRST), *made.job_objects(FIRST)], tmp_path, simulated=False)
    assert_is_kept(DATA / "golden" / f"{case}-{name}-{launcher}.yaml", file.read_text())


@pytest.mark.parametrize("text", ["6e-4", "1e3", "0o17", "y", "N", "1_000", "08", "no", "1.10"])
def test_text_that_kubectl_would_take_for_another_type_is_quoted(text, tmp_path):
    file, _ = write_manifests([{"value": text}], tmp_path, simulated=False)
    assert f"value: '{text}'" in file.read_text()
