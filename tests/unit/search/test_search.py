"""The search, against a model of a cluster. tests/benchmarks/search.py runs the same at length."""

import itertools

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.search.decisions import decide, most_rounds
from ansible_collections.readiness.gpu.plugins.module_utils.search.findings import Findings
from ansible_collections.readiness.gpu.plugins.module_utils.search.trials import Case, Observation, Trial
from benchmarks.cluster_model import Model, failed, small_cluster, suspect, wrongly_failed
from benchmarks.search import noisy, passes, persistent, rounds_of
from hypothesis import given, settings
from hypothesis import strategies as st


def faults(findings):
    return [(fault.kind, fault.name) for fault in findings.faults]


@pytest.mark.parametrize("count", [5, 6, 7, 9, 21, 64, 127, 1025])
def test_persistent_faults_are_named_exactly_in_three_rounds(count):
    for seed in range(24 if count < 100 else 4):
        model = persistent(count, seed)
        findings = model.search()
        assert (failed(findings), findings.suspect, findings.untested) == (set(model.faults), [], [])
        assert findings.rounds <= 3


def test_noise_blames_nobody_else():
    for seed in range(10):
        model = noisy(seed, 256).plant(5)
        assert failed(model.search()) == set(model.faults)


def test_a_fleet_whose_jobs_fail_by_chance_passes_even_if_its_own_job_was_one():
    model = noisy(0, 256)
    findings = model.search(Observation(Trial("check", tuple(model.nodes)), False, says="It broke."))
    assert (passes(findings), findings.own_failures_by_chance, len(findings.unrepeated) > 3) == (True, True, True)


def test_too_many_failures_by_chance_are_the_cluster_s_fault():
    findings = Model(64, transient=0.2).search()
    assert (faults(findings), failed(findings)) == ([("cluster", "all nodes")], set())
    assert "on no node or path more than on others" in findings.faults[0].message


def test_a_weak_node_is_found_although_every_job_passes():
    for seed in range(10):
        model = noisy(seed, 128).plant(2, ["slow"], 0.9)
        findings = model.search()
        assert (failed(findings), findings.suspect) == (set(model.faults), [])
        assert "% below the 1" in findings.failed[0].message
        assert 0.05 < findings.fabric.least_slowdown < 0.1


@pytest.mark.parametrize(("share", "tolerance"), [(0.96, 0.05), (0.9, 0.15)])
def test_a_node_within_the_tolerance_passes(share, tolerance):
    assert passes(Model(12, faults={"n0003": ("slow", share)}).search(node_tolerance=tolerance))


def test_two_slow_nodes_among_few_are_not_taken_for_noise():
    model = Model(5, noise=0.01, faults={"n0001": ("slow", 0.84), "n0003": ("slow", 0.8)})
    assert failed(model.search()) == set(model.faults)


@pytest.mark.parametrize(("suite", "share"), [("acceptance", 0.5), ("burn_in", 0.25), ("smoke", 0.9)])
@pytest.mark.parametrize("count", [6, 64])
def test_a_flaky_node_is_found(suite, share, count):
    models = [noisy(seed, count).plant(1, ["flaky"], share) for seed in range(20)]
    found = [failed(model.search(rounds=rounds_of(suite))) for model in models]
    assert all(own <= set(model.faults) for own, model in zip(found, models, strict=True))
    assert sum(map(bool, found)) >= 17


@pytest.mark.parametrize(("labelled", "kind"), [(True, "rack"), (False, "group")])
def test_a_flaky_uplink_is_told_from_flaky_nodes(labelled, kind):
    model = Model(64, rack_size=4, labelled=labelled, faults={"rack-2": ("flaky", 0.5)})
    findings = model.search(rounds=12)
    assert (failed(findings), [fault.kind for fault in findings.faults]) == (set(), [kind])
    assert suspect(findings) == model.members("rack-2")


def test_a_hidden_group_behind_a_slow_uplink_is_named_and_no_node():
    for seed in range(5):
        model = noisy(seed, 256).hide_racks(16, 32)
        model.faults = {"rack-3": ("slow", 0.5)}
        findings = model.search()
        ((kind, nodes),) = ((fault.kind, set(fault.nodes)) for fault in findings.faults)
        assert (kind, nodes, findings.failed, suspect(findings)) == ("group", model.members("rack-3"), [], nodes)
        assert findings.fabric.groups[1:] == [sorted(nodes)]


def test_where_every_hidden_uplink_is_slow_the_search_gives_up_without_blame():
    model = Model(256).hide_racks(4, 4)
    model.faults = dict.fromkeys(model.racks.values(), ("slow", 0.5))
    findings = model.search()
    assert (faults(findings), findings.failed, len(suspect(findings))) == ([("cluster", "all nodes")], [], 256)
    assert len(model.rounds) < 20


def test_measurements_overrule_wrong_labels():
    model = Model(24, rack_size=6)
    behind = set(model.nodes[::5])
    model.pairs = {
        (a, b): 1 if (a in behind) == (b in behind) else 0.3 for a, b in itertools.combinations(model.nodes, 2)
    }
    findings = model.search()
    assert ([(fault.kind, set(fault.nodes)) for fault in findings.faults], findings.failed) == ([("group", behind)], [])
    assert "in rack rack-0 with n0000, n0005, but they were measured in different" in findings.fabric.disagreements[0]


def test_a_small_steady_difference_between_groups_is_shown_and_fails_nothing():
    for count, rack in ((12, 4), (64, 8)):
        model = Model(count, rack_size=rack, labelled=False, noise=0.003, faults={"rack-1": ("slow", 0.9)})
        findings = model.search()
        assert (passes(findings), findings.fabric.groups[1:]) == (True, [sorted(model.members("rack-1"))])
        assert findings.fabric.speed_between_groups == 0.9


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("count", [5, 12, 40])
def test_a_bad_path_is_found_even_if_no_pair_has_tried_it(count, share):
    for seed in range(8):
        model = Model(count, seed)
        path = tuple(sorted(model.dice.sample(model.nodes, 2)))
        model.pairs = dict.fromkeys(itertools.combinations(model.nodes, 2), 1) | {path: share}
        findings = model.search()
        assert [(fault.kind, fault.nodes) for fault in findings.faults] == [("path", path)]
        assert (findings.failed, suspect(findings), findings.untested) == ([], set(path), [])


def test_a_node_that_reaches_full_speed_with_some_is_not_failed_for_its_slow_paths():
    for seed in range(10):
        model = Model(12, seed)
        slow = {("n0000", other): 0.3 for other in model.dice.sample(model.nodes[1:], 2)}
        model.pairs = dict.fromkeys(itertools.combinations(model.nodes, 2), 1) | slow
        findings = model.search()
        assert (findings.failed, {fault.kind for fault in findings.faults}) == ([], {"path"})


@pytest.mark.parametrize(
    ("count", "rack_size", "planted", "fault", "doubted"),
    [
        (3, 2, {"rack-0": ("slow", 0.4)}, ("cluster", "between racks"), {"n0000", "n0001", "n0002"}),
        (5, 4, {"rack-0": ("slow", 0.4)}, ("cluster", "between racks"), {f"n000{index}" for index in range(5)}),
        (7, 2, {"rack-3": ("slow", 0.4)}, ("rack", "rack-3"), {"n0006"}),
        (7, 2, {"rack-1": ("slow", 0.4), "n0002": ("crash", 0)}, ("rack", "rack-1"), {"n0003"}),
    ],
)
def test_a_node_that_cannot_be_told_from_an_uplink_is_suspect(count, rack_size, planted, fault, doubted):
    findings = Model(count, rack_size=rack_size, faults=planted).search()
    assert (faults(findings), suspect(findings), failed(findings)) == ([fault], doubted, planted.keys() & {"n0002"})
    assert "would tell which" in findings.faults[0].message


def test_no_sound_node_of_a_small_cluster_is_failed():
    blamed = 0
    for seed in range(1000):
        model = small_cluster(seed, ("slow", "slow", "crash", "corrupt"))
        findings = model.search()
        assert wrongly_failed(model, findings) == [], seed
        blamed += bool(findings.failed)
    assert blamed > 200


def test_a_verdict_names_its_partners_and_where_to_look():
    model = Model(8, faults={"n0002": ("slow", 0.5), "n0005": ("crash", 0)})
    slow, crashed = model.search().failed
    record = "n0002 failed 4 jobs: 1 of the check itself, and 3 with partners that pass without it: n0003, "
    assert slow.message.startswith(record)
    assert ". It was slow. No label shows its rack" in slow.message
    assert (slow.reason, slow.message.endswith("look at its NICs, cables and switch ports.")) == (
        "ThresholdViolation",
        True,
    )
    assert crashed.message.endswith("It fails alone too, so look at its GPUs and NVLink.")


@pytest.mark.parametrize("racks", [3, 4, 9])
def test_an_uplink_is_told_from_a_node(racks):
    findings = Model(4 * racks, rack_size=4, faults={"rack-1": ("slow", 0.4)}).search()
    assert (faults(findings), failed(findings), findings.untested) == ([("rack", "rack-1")], set(), [])
    assert suspect(findings) == {"n0004", "n0005", "n0006", "n0007"}
    both = Model(
        4 * racks, rack_size=4, faults={"rack-1": ("slow", 0.4), "n0005": ("crash", 0), "n0000": ("hang", 0)}
    ).search()
    assert (faults(both), failed(both)) == ([("rack", "rack-1")], {"n0000", "n0005"})


def test_with_two_racks_neither_uplink_is_blamed():
    findings = Model(8, rack_size=4, faults={"rack-1": ("slow", 0.4)}).search()
    assert (faults(findings), failed(findings)) == ([("cluster", "between racks")], set())


def test_a_rack_whose_every_node_fails_is_the_fault():
    model = Model(16, rack_size=4)
    model.faults = dict.fromkeys(model.nodes[4:8], ("crash", 0))
    assert (faults(findings := model.search()), failed(findings)) == ([("rack", "rack-1")], set())


@pytest.mark.parametrize("count", [3, 4, 5, 8, 101])
@pytest.mark.parametrize("kind", ["slow", "crash"])
def test_when_everything_fails_alike_no_node_is_blamed(count, kind):
    findings = Model(count, faults={"all": (kind, 0.5)}).search()
    assert (faults(findings), failed(findings), len(suspect(findings))) == ([("cluster", "all nodes")], set(), count)
    assert findings.rounds <= (3 if count >= 8 else 4)


def test_every_other_node_faulty_is_no_cluster_fault():
    model = Model(16)
    model.faults = dict.fromkeys(model.nodes[::2], ("crash", 0))
    assert failed(model.search()) == set(model.faults)


def test_two_nodes_are_both_suspect_unless_one_fails_alone():
    slow = Model(2, faults={"n0001": ("slow", 0.5)}).search()
    assert (failed(slow), suspect(slow), slow.faults) == (set(), {"n0000", "n0001"}, [])
    assert "cannot be told apart" in slow.suspect[0].message
    crashed = Model(2, faults={"n0001": ("crash", 0)}).search()
    assert (failed(crashed), suspect(crashed), crashed.untested) == ({"n0001"}, set(), ["n0000"])
    assert suspect(Model(2, faults={"n0001": ("crash", 0)}).search(alone=False)) == {"n0000", "n0001"}


@pytest.mark.parametrize("count", [3, 4, 7])
def test_without_a_limit_peers_name_the_slow_node(count):
    for position in range(count):
        model = Model(count, limit=0)
        model.faults = {model.nodes[position]: ("slow", 0.1)}
        first = Observation(Trial("check", tuple(model.nodes)), False, says="It missed the user's threshold.")
        assert failed(model.search(first, alone=False)) == set(model.faults)


@pytest.mark.parametrize("corrupt", [False, True])
def test_a_failure_that_does_not_recur_is_reported_and_wrong_values_stay_suspect(corrupt):
    model = Model(6)
    once = Observation(Trial("check", tuple(model.nodes)), False, says="It broke.", corrupt=corrupt)
    answer = model.search(once)
    assert [each.message for each in answer.unrepeated] == [
        "A job on n0000, n0001, n0002, n0003 and 2 more failed, and that did not recur: It broke."
    ]
    assert (answer.own_failures_by_chance, answer.failed, len(suspect(answer))) == (False, [], 6 * corrupt)


def test_a_node_that_fails_only_at_scale_is_found_by_bisection():
    model = Model(64, faults={"n0037": ("at-scale", 8)})
    findings = model.search()
    assert (failed(findings), findings.suspect, findings.untested) == ({"n0037"}, [], [])
    assert "only in jobs of 8" in findings.failed[0].message
    singly = Model(64, faults=model.faults).search(smallest_group=8)
    assert (failed(singly), singly.rounds != findings.rounds) == ({"n0037"}, True)


def test_a_filler_that_fails_large_jobs_at_times_convicts_nobody_in_a_bisection():
    class Fickle(Model):
        def run(self, trial):
            seen = super().run(trial)
            unlucky = len(trial.nodes) > 4 and "n0001" in trial.nodes and self.dice.random() < 0.7
            return Observation(trial, False) if unlucky else seen

    models = [Fickle(32, seed) for seed in range(20)]
    assert all(failed(model.search()) <= {"n0001"} for model in models)
    assert sum(any(jobs[0].trial.purpose == "bisection" for jobs in model.rounds) for model in models) > 3


def test_what_fails_only_with_all_nodes_is_the_cluster_s():
    findings = Model(16, faults={"all": ("at-scale", 16)}).search()
    assert (faults(findings), failed(findings)) == ([("cluster", "scale")], set())


def test_nvlink_is_told_from_the_network():
    model = Model(16, rack_size=8, faults={"n0002": ("nvlink", 0), "n0012": ("nic", 0)})
    link, nic = model.search(nvlink_domains=True).failed
    assert (link.nodes, link.message.endswith("it passes, so look at its NVLink.")) == (["n0002"], True)
    assert (nic.nodes, "only with multi-node NVLink off" in nic.message) == (["n0012"], True)


def test_a_log_s_hint_orders_suspects_and_convicts_nobody():
    model = Model(6, faults={"n0000": ("crash", 0), "n0002": ("crash", 0)})
    findings = model.search(hints=frozenset({"n0003"}))
    assert (model.rounds[1][0].trial.subjects, failed(findings)) == (("n0003",), {"n0000", "n0002"})


def test_a_workload_that_needs_four_nodes_is_tried_in_fours():
    model = Model(24, faults={"n0009": ("crash", 0)})
    assert failed(model.search(size=4, step=4, alone=False)) == {"n0009"}
    assert {len(each.trial.nodes) for observations in model.rounds[:3] for each in observations} == {4}


@settings(max_examples=300)
@given(st.integers(2, 24), st.integers(0, 5), st.integers(1, 3), st.booleans(), st.booleans(), st.randoms())
def test_whatever_the_results_it_ends_no_node_is_in_two_jobs_and_each_has_one_verdict(
    count, rack, size, nvlink, alone, dice
):
    model, rounds = Model(count, rack_size=rack), []
    outcomes = dice.choice([(True, False), (True, True, True, False), (True, False, None), (False,), (None,)])
    first = Observation(Trial("check", tuple(model.nodes)), False)
    case = Case(
        model.nodes, [first], frozenset(model.nodes), lambda nodes: [nodes], model.racks, size, 1, alone, nvlink
    )
    while not isinstance(answer := decide(case, rounds), Findings):
        busy = [node for trial in answer for node in trial.nodes]
        assert 0 < len(busy) == len(set(busy))
        rounds.append([Observation(trial, dice.choice(outcomes), dice.choice([1, 1, 0.5])) for trial in answer])
    assert len(rounds) <= most_rounds(case)
    named = [node for blame in answer.failed + answer.suspect for node in blame.nodes] + answer.untested
    assert len(named) == len(set(named))
    shown = ("rerun", "confirmation") if size == 1 else ("rerun",)
    passed = {
        n for own in rounds for each in own if each.passed and each.trial.purpose in shown for n in each.trial.nodes
    }
    assert set(named) | passed == set(model.nodes)
