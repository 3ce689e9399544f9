import json
import re

import pytest
import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.plan.categories import resolve
from ansible_collections.readiness.gpu.plugins.module_utils.plan.planner import check_request
from ansible_collections.readiness.gpu.plugins.module_utils.text import decode
from support import corpus
from support.builders import CATALOG, category, document, request

TEXT = """\
apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata:
  name: gate
spec:
  target:
    nodeSelector:
      pool: "true"
  nodesPerJob: 2
  categories:
    - domain: communication
      variant: nccl-all-reduce
      options:
        thresholds:
          busBandwidthGBps: "value >= 0.5"
"""
EXPORTED = TEXT.replace("  name: gate\n", "  name: gate\n  uid: 1-2\n  creationTimestamp: 2026-01-02T03:04:05Z\n")


def meaning(text):
    made = request(text)
    return made.name, made.namespace, [part.document.spec for part in made.bundle.parts]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"```yaml\n{TEXT}```\n".encode(),
        TEXT.encode("utf-16-be"),
        TEXT.replace("  ", "\u00a0 ").encode(),
        re.sub('"(.*)"', "\u201c\\1\u201d", TEXT).encode(),
        f"# Für den Käufer\n{TEXT}".encode("cp1252"),
        TEXT.replace("Job: 2", 'Job: "2"\t').replace('"true"', "true").encode(),
        f"---\n{EXPORTED}status:\n  conditions: []\n---\n".encode(),
        TEXT.replace("  nodesPerJob", "  image:\n  env: []\n  testScale: ''\n  nodesPerJob").encode(),
        json.dumps({"kind": "List", "items": [yaml.safe_load(TEXT)]}, indent="\t").encode(),
    ],
)
def test_a_document_as_it_is_really_saved(saved):
    assert meaning(decode(saved)) == meaning(TEXT)


def test_a_value_in_a_windows_code_page_is_refused_and_not_changed():
    with pytest.raises(ReadinessError, match="line 2: a character there is not in UTF-8; save the file as UTF-8"):
        meaning(decode("kind: Certification\nmetadata: {name: café}".encode("cp1252")))


def test_the_pasted_walkthrough_means_the_same():
    clean, pasted = (corpus(f"documents/walkthrough-certification{end}.yaml") for end in ("", "-as-pasted"))
    assert request(decode(pasted.read_bytes())) == request(clean.read_text())


def test_nvcre_s_invalid_document_is_refused_with_the_path():
    with pytest.raises(ReadinessError, match=r"spec.categories\[0\].options.thresholds.*'avgTFLOPsPerGPU'\?"):
        request(corpus("documents/invalid-cert-01-unknown-threshold-key.yaml").read_text())


def test_text_stays_as_it_was_written():
    text = TEXT + "  env: [{name: A, value: 010}, {name: B, value: no}, {name: C, value: 1.10}]\n"
    assert [variable.value for variable in meaning(text)[2][0].env] == ["010", "no", "1.10"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (TEXT + "  nodesPerJob: 4\n", "line 16: 'nodesPerJob' is given twice"),
        (TEXT.replace("  nodesPerJob", "\tnodesPerJob"), "line 9: YAML does not allow a tab"),
        (TEXT + "  env: [\n", "line 17: not valid YAML"),
        (TEXT + "---\n" + TEXT.replace("Job: 2", "Job: 0"), "document 2: spec.nodesPerJob"),
        ("# nothing", "holds no document"),
        ("just words", "is not a document"),
        (BOMB, "over 50000 values"),
        ("[" * 5000, "levels"),
        (TEXT.replace("kind: Certification", "kind: Workloadrun"), "is not supported. Did you mean 'WorkloadRun'?"),
        (TEXT.replace("kind: Certification", "kind: GoodputMeasurement"), "readiness.gpu.measurement_info"),
        (TEXT.replace("categories", "categores"), "spec.categores is not a known field. Did you mean 'categories'?"),
        (TEXT.replace("nodeSelector", "nodeselector"), "spec.target.nodeselector is not a known field"),
        (TEXT.replace("name: gate", "name: My_Gate"), "metadata.name: 'My_Gate' is not a name"),
        (TEXT.replace("Job: 2", "Job: two"), "spec.nodesPerJob: should be a valid integer, not 'two'"),
        (TEXT.replace('"value >= 0.5"', "0.5"), "never looks at 'value'"),
        (TEXT.replace('"value >= 0.5"', "value"), "does not give true or false"),
        (TEXT.replace('"value >= 0.5"', ""), "thresholds.busBandwidthGBps: should be a valid string"),
        (TEXT.replace('"value >= 0.5"', "! value < 300"), "YAML takes ! for a tag"),
        (document(nodesPerJob=0), "greater than or equal to 1"),
        (document(maxBytes="16GB"), "'16GB' is not a size"),
        (document(maxBytes="4"), "below the sweep's first size"),
        (document(timeoutPerJob="1.5h"), "'1.5h' is not a duration"),
        (document(env=[{"name": "A", "valueFrom": {"x": 1}}]), "spec.env[0] has a field that is not known"),
        (document(env=[{"name": "PET_NNODES"}]), "set by the launcher"),
        (document(env=[{"name": "A"}, {"name": "A"}]), "A is given twice"),
        (document(workloadMetadata={"labels": {"readiness.gpu/run": "x"}}), "is reserved"),
        (document(nicResourceName="kubernetes.io/nic"), "not a device resource"),
        (document(target={"matchExpressions": [{"key": "a", "operator": "In"}]}), "operator In needs values"),
        (document(maxSteps=5), "spec.maxSteps has no effect"),
        (document(category(enableCheckpoint=True)), "options.enableCheckpoint has no effect"),
        (document(thresholds={"goodputRatio": "value > 0.5"}), "goodputRatio is not measured"),
        (document(gangScheduler={"queue": "a"}), "spec.gangScheduler.schedulerName is required"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_named(definition, words):
    with pytest.raises(ReadinessError, match=re.escape(words)):
        check_request(request(definition), CATALOG)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"suite": "smoke", "categories": ["a/b"]}, "Give only one"),
        ({"suite": "smok"}, "Did you mean 'smoke'?"),
        ({"categories": ["nccl-all-reduce"]}, "communication/nccl-all-reduce"),
        ({"platform": "gke"}, "Use one of: akamai, aws, azure"),
        ({"expect": {"node": 2}}, "expect.node is not a known field. Did you mean 'nodes'?"),
        ({"expect": {"nodes": 0}}, "a count above zero"),
        ({"expect": {"nic_gbps": 400}}, "nics and nic_gbps go together"),
        ({"pull_timeout": "soon"}, "pull_timeout: 'soon' is not a duration"),
    ],
)
def test_a_mistake_in_the_settings_is_named(params, words):
    with pytest.raises(ReadinessError, match=re.escape(words)):
        check_request(request(**params), CATALOG)


@pytest.mark.parametrize(("given", "meant"), [("4", 4), (4, 4), ("b, a", ["a", "b"]), (["a"], ["a"])])
def test_expected_nodes_are_a_count_or_names(given, meant):
    assert request(expect={"nodes": given}).expect.nodes == meant


def test_a_category_beats_the_spec_which_beats_the_catalog():
    own = category(
        numCycles=2,
        maxConcurrent=0,
        thresholds={"algBandwidthGBps": "value > 2"},
        env=[{"name": "B", "value": "own"}],
        workloadMetadata={"labels": {"b": "own"}},
        networkAttachments=[{"network": "net", "resourceName": "example.com/vf"}],
    )
    definition = document(
        own,
        category(thresholds={}),
        numCycles=3,
        maxBytes="1G",
        maxConcurrent=4,
        nicResourceName="rdma/ib",
        thresholds={"busBandwidthGBps": "value > 1"},
        env=[{"name": "A", "value": "spec"}, {"name": "B", "value": "spec"}],
        workloadMetadata={"labels": {"a": "spec", "b": "spec"}},
    )
    first, second = (item.options for item in resolve(meaning(definition)[2][0], "", CATALOG))
    assert (first.num_cycles, first.max_bytes, first.num_iterations, first.max_concurrent) == (2, "1G", 100, 0)
    assert (list(first.thresholds), list(second.thresholds)) == (["algBandwidthGBps"], ["busBandwidthGBps"])
    assert {variable.name: variable.value for variable in first.env} == {"A": "spec", "B": "own"}
    assert first.workload_metadata.labels == {"a": "spec", "b": "own"}
    assert (first.nic_resource_name, second.nic_resource_name) == (None, "rdma/ib")


def test_the_digest_follows_the_checks_and_not_the_timeouts():
    digest = request(TEXT).digest()
    assert request(yaml.safe_load(TEXT), pull_timeout="2h").digest() == digest
    assert request(TEXT.replace("0.5", "0.6")).digest() != digest
    assert request(TEXT, expect={"nodes": 2}).digest() != digest
