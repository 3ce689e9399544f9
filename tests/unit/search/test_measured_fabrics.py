"""The search on fabrics that were measured on real clusters, with their nodes' names shuffled."""

import pytest
from benchmarks.cluster_model import failed, replay, suspect
from benchmarks.search import passes
from support import corpus, corpus_names

SHUFFLES = range(20)


def test_two_groups_that_no_label_shows_are_named_in_six_rounds():
    for seed in SHUFFLES:
        model = replay(corpus("fabrics/h100-17-nodes-alltoall.csv"), seed)
        findings = model.search()
        larger = sorted(model.names[f"cnode2-{number:03}"] for number in (1, 2, 3, 4, 6, 9, 12, 16, 17))
        assert findings.fabric.groups == [larger, sorted(set(model.nodes) - set(larger))]
        assert (findings.failed, len(suspect(findings)), len(model.rounds) <= 6) == ([], 17, True)


def test_scattered_bad_paths_are_named_and_no_node():
    for seed in SHUFFLES:
        model = replay(corpus("fabrics/h100-17-nodes-alltoall-one-gpu.csv"), seed)
        findings = model.search()
        assert (findings.failed, {fault.kind for fault in findings.faults}) == ([], {"path"})
        assert all(model.pairs[fault.nodes] < 0.1 for fault in findings.faults)


@pytest.mark.parametrize(("name", "sizes"), [("alltoall", [10]), ("sendrecv", [7, 2, 1])])
def test_a_healthy_cluster_passes_and_its_levels_are_shown(name, sizes):
    for seed in SHUFFLES:
        findings = replay(corpus(f"fabrics/h100-10-nodes-{name}.csv"), seed).search()
        assert (passes(findings), list(map(len, findings.fabric.groups))) == (True, sizes)


@pytest.mark.parametrize(
    ("name", "share"),
    [*((name, 0.5) for name in corpus_names("fabrics/*.csv")), ("fabrics/h100-10-nodes-alltoall.csv", 0.93)],
)
def test_a_planted_node_is_named_exactly(name, share):
    for seed in SHUFFLES:
        model = replay(corpus(name), seed, multiplies=seed % 2).plant(1, ["slow"], share)
        assert failed(model.search()) == set(model.faults)
