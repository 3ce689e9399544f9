"""The default handoff with replacement tasks, its certificate, and verify."""

import json

import yaml
from support import ROOT
from support.builders import category, document
from support.outputs import keys

CHECKS = document(category(numIterations=3, numCycles=1))


def test_the_default_suite_has_a_limit_for_every_bandwidth(four):
    reply = four.handoff()
    assert (reply["refusal"], len(four.released()), len(four.report["categories"])) == ("", 4, 11)


def test_the_role_s_example_releases_the_cluster(four, tmp_path):
    specs = yaml.safe_load((ROOT / "roles/handoff/meta/argument_specs.yml").read_text())
    (tmp_path / "example.yml").write_text(specs["argument_specs"]["main"]["examples"])
    assert (four.play(tmp_path / "example.yml").code, len(four.released())) == (0, 4)


def test_verify_live_fails_until_the_certificate_covers_every_gpu_node(four, tmp_path):
    private, public = (file.read_text() for file in keys(tmp_path))
    four.fault("gpu-0003:xid=79")
    four.handoff(CHECKS, {"signing_key": private}, min_nodes=3)
    assert four.verify(public, live=True)["problems"] == ["gpu-0003 is not covered."]
    four.fault()
    four.handoff(CHECKS, {"signing_key": private})
    assert four.verify(public)["node_count"] == 4
    four.fault("gpu-0002:swapped-gpu")
    assert four.verify(public, live=True)["problems"][0].startswith("gpu-0002 no longer has GPU 7")


def test_a_replaced_node_a_certificate_and_drift(four, tmp_path):
    private, public = keys(tmp_path)
    replace, publish = tmp_path / "replace.yml", tmp_path / "publish.yml"
    lab = f"{{{{ playbook_dir }}}}/../tests/lab/lab fault {four.directory}"  # it registers the node anew, repaired
    kubectl = f"kubectl --cache-dir={tmp_path} delete node {{{{ handoff_failed_nodes | join(' ') }}}}"
    replace.write_text(json.dumps([{"command": kubectl}, {"command": lab}]))
    copy = {"src": "{{ certify_publish_dir }}/report.json", "dest": f"{tmp_path}/{{{{ certify_result.result }}}}.json"}
    publish.write_text(json.dumps([{"copy": copy}]))
    four.fault("gpu-0002:xid=79")

    flags = ["-vvv", "-ehandoff_allow_simulated=true", f"-ehandoff_replace_tasks={replace}"]
    played = four.play("handoff", *flags, definition=CHECKS, signing_key=private, publish_tasks=publish)
    assert (played.code, len(four.released())) == (0, 4)
    assert json.loads((tmp_path / "FAILED.json").read_text())["failedNodes"] == ["gpu-0002"]
    assert json.loads((tmp_path / "PASSED.json").read_text()) == played.report
    assert private.read_text().splitlines()[1] not in played.output

    def verify(**variables):
        given = {"certificate": four.output / "certificate.json", "public_key": public} | variables
        return four.play("verify", *(f"-everify_{name}={value}" for name, value in given.items()))

    simulated = verify()
    assert (simulated.code, "It is of simulated nodes" in simulated.output) == (2, True)
    assert "It covers 4 nodes (SIMULATED)" in verify(allow_simulated=True).output

    reports = [f"-ecompare_before={tmp_path}/PASSED.json", f"-ecompare_after={tmp_path}/FAILED.json"]
    compared = four.play("compare", *reports)
    assert (compared.code, "gpu-0002: passed to failed" in compared.output) == (2, True)
    assert {line[0] for line in compared.output.splitlines() if "│" in line} == {"│"}, "its boxes are printed as text"

    four.fault("gpu-0000:swapped-gpu", "gpu-0001:driver=590.44.01", "gpu-0002:busy")
    four.api.call("POST", "/api/v1/nodes", {"metadata": {"name": "new", "labels": {"nvidia.com/gpu.present": "true"}}})
    try:
        drifted = verify(allow_simulated=True, live=True, namespace=four.namespace)
    finally:
        four.kubectl("delete", "node", "new")
    told = drifted.output.partition("NOT valid.\n")[2].partition("\nok:")[0].splitlines()
    assert (drifted.code, [line.partition(" (")[0] for line in told]) == (
        2,
        [
            "new was added.",
            "gpu-0000 no longer has GPU 7",
            "gpu-0000 has a new GPU 7",
            "gpu-0001 has driver 590.44.01, and had 580.95.05.",
        ],
    )
    assert not four.api.answers(f"/api/v1/namespaces/{four.namespace}")
