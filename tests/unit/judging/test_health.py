import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.model.health import HealthFinding
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.health import fires
from ansible_collections.readiness.gpu.plugins.module_utils.verdicts.conclusion import conclude
from support.builders import document, node, nodes, plan
from support.results import result

MADE = plan(document(), nodes(4))


def fired(raw, made=MADE, **facts):
    return [rule.says for rule in made.health if fires(rule, raw, {"gpus": 8, "cordoned": False} | facts)]


@pytest.mark.parametrize(
    ("raw", "facts", "says"),
    [
        (node("n"), {}, []),
        (node("n", ready="Unknown"), {}, ["became NotReady"]),
        (node("n", allocatable=7), {"gpus": 1}, ["lost a GPU"]),
        (node("n", 7), {}, ["lost a GPU"]),
        (node("n", allocatable=0), {}, ["lost all its GPUs"]),
        ({"metadata": {"name": "n"}}, {}, ["lost all its GPUs"]),
        ({"metadata": {"name": "by-claim"}}, {"gpus": 0}, []),
        (node("n", unschedulable=True), {}, ["was cordoned"]),
        (node("n", unschedulable=True), {"cordoned": True}, []),
    ],
)
def test_the_built_in_rules(raw, facts, says):
    assert fired(raw, **facts) == says


@pytest.mark.parametrize(
    ("expression", "sick"),
    [
        ("node.spec.taints.exists(t, t.key == 'gpu/xid')", node("n", taints=[{"key": "gpu/xid", "effect": "x"}])),
        ("'gpu/sick' in node.metadata.labels", node("n", labels={"gpu/sick": "1"})),
        ("node.metadata.labels.exists(k, k.endsWith('sick'))", node("n", labels={"gpu/sick": "1"})),
        ("node['metadata'].name.startsWith('bad')", node("bad-1")),
    ],
)
def test_a_user_s_rule_sees_the_whole_node(expression, sick):
    made = plan(document(), nodes(2), node_health=expression)
    assert (fired(node("n"), made), fired(sick, made)) == ([], ["was found unhealthy"])


def test_a_mistaken_rule_is_refused():
    with pytest.raises(ReadinessError, match=r"node_health\[0\]: .* uses 'nod'"):
        plan(document(), nodes(2), node_health=["nod.spec.unschedulable"])
    with pytest.raises(ReadinessError, match="does not give true or false"):
        fired(node("n"), plan(document(), nodes(2), node_health="node.metadata.name"))


@pytest.mark.parametrize(
    ("sick", "blames", "job", "overall", "verdicts"),
    [
        (1, True, "unproven", "FAILED", "failed untested untested untested"),
        (2, True, "passed", "FAILED", "failed failed passed passed"),
        (1, False, "unproven", "INCOMPLETE", "untested untested untested untested"),
        (3, True, "unproven", "INCOMPLETE", "untested untested untested untested"),
        (3, True, "passed", "INCOMPLETE", "untested untested untested passed"),
    ],
)
def test_a_finding_blames_its_node_alone_unless_most_nodes_have_it(sick, blames, job, overall, verdicts):
    findings = [HealthFinding(f"n{index}", 0, "It is ill.", blames) for index in range(sick)]
    conclusion = conclude(MADE, [result(0, job)], ended=True, stopped=None, health=findings)
    assert (conclusion.result, [found.verdict for found in conclusion.nodes]) == (overall, verdicts.split())
