"""The stated limits. Without them, each of these would take minutes or all the memory."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.cel import evaluate
from ansible_collections.readiness.gpu.plugins.module_utils.documents.loading import load_documents
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.builders import CATALOG, document, nodes, plan_request, request

TEN = str(list(range(10)))
DOCUMENTS = {
    "larger than 1 MiB": "a: b\n" * 300_000,
    "line 2: it has over 262144 characters": "a: b\nc: " + " " * 500_000 + "d",
    "64 levels": "[" * 200_000,
    "over 50000 values": "- 1\n" * 200_000,
    "aliases make the document too large": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 10_000}]",
}


@pytest.mark.parametrize("words", DOCUMENTS)
def test_a_document(words):
    with pytest.raises(ReadinessError, match=words):
        load_documents(DOCUMENTS[words], "mine.yml")


@pytest.mark.parametrize(
    "expression",
    ["".join(f"{TEN}.all({name}, " for name in "abcdefghi") + "true" + ")" * 9, "['xx']" + ".map(x, x + x)" * 60],
    ids=["loops", "doubling"],
)
def test_a_cel_expression(expression):
    with pytest.raises(ReadinessError, match="costs too much"):
        evaluate(expression, {})


def test_a_rule_may_look_at_every_label_of_a_node():
    labels = {f"feature.node.kubernetes.io/cpu-{number}": "true" for number in range(300)}
    assert evaluate("labels.all(key, key.startsWith('feature') && labels[key] == 'true')", {"labels": labels}) is True


@pytest.mark.parametrize("params", [{"definition": document(timeoutPerJob="9" * 400 + "s")}, {"valid_for": "9999999d"}])
def test_a_duration(params):
    with pytest.raises(ReadinessError, match="at most 3650d"):
        request(**params)


@pytest.mark.parametrize(
    "word", ["numIterations|string * 10**6", "9**(9**4)", "'x'.ljust(10**6)", "'x'|center(10**6)", "'%9999999d' % 1"]
)
def test_a_word_of_a_catalog_entry(word):
    entry = CATALOG.checks["communication/nccl-all-reduce"]
    own = entry.model_copy(update={"command": [*entry.command, f"{{{{ {word} }}}}"]})
    catalog = CATALOG.model_copy(update={"checks": CATALOG.checks | {"communication/nccl-all-reduce": own}})
    with pytest.raises(ReadinessError, match="cannot be filled in"):
        plan_request(request(document()), nodes(2), catalog=catalog)
