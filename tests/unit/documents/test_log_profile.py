import re
from datetime import datetime

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.timestamps import go_layout
from ansible_collections.readiness.gpu.plugins.plugin_utils.log_profiles import built_in_profiles, resolve_profile

PROFILE = r"""
apiVersion: nvcre.nvidia.com/v1alpha1
kind: LogProfile
metadata: {name: own, uid: abc, labels: {a: b}}
spec:
  timestamp: {layout: "2006-01-02 15:04:05"}
  workerStrategy: {type: Multi, trainingStepPod: last}
  containerName: node
  warmupSteps: 3
  logInterval: 10
  patterns:
    trainingStep:
      regex: 'step (?P<globalStep>\d+) (?P<stepTiming>\d+)'
      example: step 1 20
      units: {stepTiming: ms}
"""


def test_every_field_is_read():
    spec = resolve_profile(PROFILE, []).spec
    assert (spec.container_name, spec.warmup_steps, spec.log_interval) == ("node", 3, 10)
    assert list(spec.worker_strategy.model_dump().values()) == ["Multi", "first", "last", "trainer"]
    assert spec.patterns.training_step.captures("é step 4 5".encode()) == {"globalStep": "4", "stepTiming": "5"}


def test_built_in_profiles_bear_their_files_names_and_have_examples():
    assert (
        " ".join(built_in_profiles()) == "megatron-bridge megatron-training nccl-bandwidth nccl-loopback nemo tiny-gpt"
    )
    for name, profile in built_in_profiles().items():
        assert profile.metadata.name == name
        assert all(pattern.example for _, pattern in profile.spec.patterns if pattern)


def test_the_two_megatron_profiles_read_the_same_lines():
    assert (
        built_in_profiles()["megatron-bridge"].spec.patterns == built_in_profiles()["megatron-training"].spec.patterns
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("step 1 20", "step one", "spec.patterns.trainingStep.example: the regex does not match"),
        ("'step ", "'(?<=a)step ", "spec.patterns.trainingStep.regex: not an RE2 pattern"),
        ("globalStep", "count", "spec.patterns.trainingStep: the regex needs the group (?P<globalStep>...)"),
        ("{stepTiming: ms}", "{stepTiming: min}", "spec.patterns.trainingStep.units.stepTiming"),
        ("{stepTiming: ms}", "{elapsedTime: ms}", "units: 'elapsedTime' is not a duration that the regex captures"),
        ("trainingStep:", "trainStep:", "Did you mean 'trainingStep'?"),
        ("2006-01-02 15:04:05", "%Y-%m-%d", "spec.timestamp.layout: '%Y-%m-%d' is not a Go time layout"),
        ("Multi", "Many", "spec.workerStrategy.type"),
        ("warmupSteps: 3", "warmupSteps: -1", "spec.warmupSteps"),
        ("kind: LogProfile", "kind: Certification", "kind 'Certification' is not supported"),
    ],
)
def test_a_mistake_is_named_by_its_path(old, new, message):
    with pytest.raises(ReadinessError, match=re.escape(message)):
        resolve_profile(PROFILE.replace(old, new), [])


@pytest.mark.parametrize(
    ("layout", "text", "meant"),
    [
        ("2006-01-02 15:04:05.999999", "2026-03-01 10:00:00", "2026-03-01T10:00:00Z"),
        ("2006-01-02 15:04:05,000", "2026-03-01 10:00:00,250", "2026-03-01T10:00:00.25Z"),
        ("2006-01-02T15:04:05Z07:00", "2026-03-01T10:00:00.5+05:30", "2026-03-01T04:30:00.5Z"),
        ("02/Jan/2006:15:04:05 -0700", "01/Mar/2026:10:00:00 -0800", "2026-03-01T18:00:00Z"),
        ("Mon Jan _2 15:04:05 MST 2006", "Sun Mar  1 10:00:00 UTC 2026", "2026-03-01T10:00:00Z"),
        ("January 2, 06 3:04PM", "March 1, 26 12:30AM", "2026-03-01T00:30:00Z"),
        ("20060102_150405", "20260301_100000", "2026-03-01T10:00:00Z"),
        ("2006.002 15.04.05", "2026.060 10.00.00", "2026-03-01T10:00:00Z"),
        ("0102 15:04:05.000000", "0229 10:00:00.000000", "1972-02-29T10:00:00Z"),
        ("2006-01-02", "2026-13-01", None),
        ("2006-01-02", "yesterday", None),
    ],
)
def test_go_layouts(layout, text, meant):
    stamp = go_layout(layout).parse(text)
    assert (stamp and stamp.time) == (meant and datetime.fromisoformat(meant).timestamp())
