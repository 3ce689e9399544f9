"""A variable that looks like one of ours and is none."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.variables import refuse_misspelt
from support.roles import role_file


def check(role, name, *, on_command_line):
    known = role_file(role, "defaults/main.yml")
    refuse_misspelt(f"{role}_", known, [*known, name], [name] if on_command_line else [])


@pytest.mark.parametrize("on_command_line", [False, True])
@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("certify_suit", "certify_suite"),
        ("certify_signing_keys", "certify_signing_key"),
        ("handoff_releas", "handoff_release"),
        ("trainer_verison", "trainer_version"),
    ],
)
def test_a_near_miss_is_refused_with_the_nearest_name(name, meant, on_command_line):
    with pytest.raises(ReadinessError, match=rf"{name} is not .* Did you mean {meant}\?"):
        check(name.partition("_")[0], name, on_command_line=on_command_line)


@pytest.mark.parametrize("name", ["certify_everything_please", "certfy_suite"])
def test_the_command_line_is_held_to_more_than_the_user_s_own_files(name):
    check("certify", name, on_command_line=False)
    with pytest.raises(ReadinessError, match="Did you mean"):
        check("certify", name, on_command_line=True)


@pytest.mark.parametrize("name", ["my_certify_suite", "certify_result_before", "verify_namespace", "region"])
def test_the_user_s_own_names_are_left_alone(name):
    assert check("certify", name, on_command_line=True) is None
