"""Exit 0 and a PASSED file mean that this very command proved it. None of these commands reaches a cluster."""

import json

import pytest
from support.outputs import machines, whole_run, written
from support.playbooks import play


@pytest.fixture
def passed(tmp_path):
    folder = written(whole_run(machines(2)), tmp_path / "out")
    (folder / "certificate.json").write_text("signed")
    return folder


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("handoff -ecertify_kubeconfig=nope", "nope"),
        ("handoff -ehandoff_min_nodes=0", "handoff_min_nodes"),
        ("handoff -ehandoff_releas=false", "Did you mean handoff_release?"),
        ("handoff -ehandoff_replace_tasks=nope.yml", "there is no file"),
        ("handoff -igpu-0005, --limit=gpu-0005", "--limit cannot select nodes"),
        ("certify -ecertify_expect=8", "expect"),
        ("certify -ecertify_isolate=maybe", "isolate"),
        ("certify -ecertify_publish_tasks=nope.yml", "there is no file"),
        ("certify -ecertify_suit=acceptance", "Did you mean certify_suite?"),
        ("certify -igpu-0005, --limit=gpu-0005", "--limit cannot select nodes"),
        ("certify --limit=gpu-0005", "--limit selects no host"),
        ("site -igpu-0005, --limit=gpu-0005", "Add it to the limit"),
        ("site -ecertify_signing_keys=provider.key", "Did you mean certify_signing_key?"),
    ],
)
def test_a_refusal_replaces_the_earlier_pass_and_keeps_it(passed, command, words):
    playbook, *flags = command.split()
    played = play(playbook, "/nonexistent", passed, *flags)
    assert (played.code > 0, played.report["result"], words in played.report["failureReason"]) == (
        True,
        "INCOMPLETE",
        True,
    )
    assert not any("PASSED" in (passed / name).read_text() for name in ("report.txt", "junit.xml"))
    (kept,) = passed.glob("earlier/*")
    assert (json.loads((kept / "report.json").read_text())["result"], (kept / "certificate.json").exists()) == (
        "PASSED",
        True,
    )
    assert not (passed / "certificate.json").exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("verify -igpu-0005, --limit=gpu-0005", "--limit cannot select nodes"),
        ("verify -everify_public_key=key -everify_lve=true", "Did you mean verify_live?"),
        ("compare -ecompare_tolerence=0", "Did you mean compare_tolerance?"),
    ],
)
def test_a_command_that_only_reads_is_refused_too(passed, command, words):
    playbook, *flags = command.split()
    played = play(playbook, "/nonexistent", passed, *flags)
    assert (played.code, words in " ".join(played.output.split()), played.report["result"]) == (2, True, "PASSED")
