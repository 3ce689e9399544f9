"""NVCRE's own documents, through the module's code for the plan playbook."""

import json

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.commands.call import Call
from ansible_collections.readiness.gpu.plugins.module_utils.commands.certification import certification
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support import corpus, corpus_names
from support.builders import CATALOG_DATA
from support.documents import nodes_for


def plan_offline(name, folder):
    text = corpus(name).read_text()
    params = {"state": "planned", "definition": text, "output_dir": str(folder), "nodes_file": "nodes.json"}
    reply = certification(
        Call(params, CATALOG_DATA, print, nodes=json.dumps({"kind": "List", "items": nodes_for(text)}))
    )
    return reply, list(yaml.safe_load_all((folder / "manifests.yaml").read_text()))


@pytest.mark.parametrize("name", corpus_names("documents/*.yaml"))
def test_a_document_plans_unless_it_is_invalid(name, tmp_path):
    if "invalid-" in name:
        with pytest.raises(ReadinessError, match=r"spec\.\w+"):
            plan_offline(name, tmp_path)
        return
    reply, objects = plan_offline(name, tmp_path)
    assert reply["jobs"] == sum(each["kind"] == "Job" for each in objects)
    assert bool(reply["jobs"]) == ("logprofile" not in name)
    assert "cannot pass" not in reply["_text"]


def test_the_plan_says_which_overrides_applied(tmp_path):
    reply, objects = plan_offline("documents/run-06-user-overrides-fabric.yaml", tmp_path)
    assert [each["metadata"]["name"] for each in objects if each["metadata"]["name"].startswith("user-")] == [
        "user-efa-arm"
    ]
    assert all(name in reply["_text"] for name in ("aws-efa", "compute-domain", "spec.overrides[0]"))
    assert "spec.overrides[1]" not in reply["_text"]
