"""Which nodes a handoff certifies, releases and quarantines, without a cluster."""

import copy
from dataclasses import replace

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.checks.kinds import kind_of
from ansible_collections.readiness.gpu.plugins.module_utils.documents.handoff_policy import read_policy
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from ansible_collections.readiness.gpu.plugins.module_utils.handoff import selection
from ansible_collections.readiness.gpu.plugins.module_utils.handoff.decision import decide
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.fleet.nodes import read_node
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.marks import node_marks as marks
from ansible_collections.readiness.gpu.plugins.module_utils.schedulers.kubernetes.marks.node_marks import standing_of
from support.builders import CATALOG, category, document, manifests, plan, plan_request, request, workload_run
from support.courses import CRASH, carried_out
from support.outputs import EXPECT, inspected, machines

HANDOFF = {"step": "round"}
CHECKS = document(category("nccl-loopback-nvswitch"), category())


class Site:
    """Node objects, and rounds of a handoff on them."""

    def __init__(self, count=8, **more):
        self.nodes = {node["metadata"]["name"]: node for node in machines(count, 4, **more)}
        self.outcome = self.decision = None
        self.now = 1000

    @property
    def standings(self):
        return {name: standing_of(raw, read_node(raw, CATALOG), self.now) for name, raw in self.nodes.items()}

    def certify(self, faults=None, *, busy=(), definition=CHECKS, expect=EXPECT, recertify=False, **more):
        asked = request(definition, expect=expect, _handoff=HANDOFF)
        whole = plan_request(asked, self.nodes.values())
        if self.decision and self.decision.again:
            scope = selection.next_round(whole, self.standings, set(busy), self.outcome.plan, self.decision.held)
        else:
            scope = selection.first_round(whole, self.standings, set(busy), recertify=recertify)
        made = replace(plan_request(asked, self.nodes.values(), scope=scope), scope=scope)

        def under_load(fault):
            return lambda check, nodes: (
                1 if kind_of(check).output == "probe" else fault(check, nodes) if callable(fault) else fault
            )

        everywhere = under_load((faults or {}).get("all", 1))
        planted = {target: under_load(fault) for target, fault in (faults or {}).items()}
        planted["all"] = lambda check, nodes: (inspected if kind_of(check).output == "probe" else everywhere)(
            check, nodes
        )
        self.outcome = carried_out(made, planted, **more)
        return self

    def decide(self, **settings):
        policy = read_policy({f"handoff_{name}": value for name, value in settings.items()})
        self.decision = decision = decide(self.outcome, self.standings, policy)
        for name, why in decision.quarantine.items():
            marks.quarantine(self.nodes[name], why, "run")
        for name in decision.revoke:
            marks.revoke(self.nodes[name])
        for name in decision.release:
            marks.release(self.nodes[name], "2027-01-01T00:00:00Z", "run", self.outcome.started)
        return decision

    def all_but(self, *names):
        return sorted(set(self.nodes) - set(names))


def short_of(*names):
    """A cluster that was released without these nodes."""
    site = Site()
    site.certify(dict.fromkeys(names, 0.5)).decide(min_nodes=1)
    assert site.certify().decide(min_nodes=1).release == site.all_but(*names)
    return site


def test_a_sound_cluster_is_released_after_one_run_that_begins_with_the_inventory():
    site = Site().certify()
    assert site.outcome.plan.checks[0].entry == "preflight/inventory"
    assert site.decide().release == site.all_but()


def test_one_faulty_node_is_quarantined_and_nothing_is_released():
    decision = Site().certify({"n5": 0.5}).decide()
    assert (list(decision.quarantine), decision.release, decision.again) == (["n5"], [], False)
    assert decision.refusal.startswith("7 nodes are fit for release of 8, and all must be")


@pytest.mark.parametrize(("least", "released"), [(7, 7), (8, 0)])
def test_a_finished_run_releases_node_by_node(least, released):
    decision = Site().certify({"n5": 0.5}).decide(min_nodes=least, run="gate")
    assert (len(decision.release), decision.again, "n5" in decision.release) == (released, False, False)


@pytest.mark.parametrize(
    ("faults", "words"),
    [({"all": 0.5}, "whole cluster's"), ({"n0": 0.5, "n3": 0.5, "n6": 0.5}, "3 of 8 nodes would be in quarantine")],
)
def test_widespread_trouble_changes_no_node(faults, words):
    site = Site().certify(faults)
    before = copy.deepcopy(site.nodes)
    assert words in site.decide(min_nodes=1, replace_tasks="mine.yml").refusal
    assert (site.nodes, site.decision.again) == (before, False)


def test_one_node_may_always_go_and_rounds_add_up():
    site = Site()
    assert site.certify({"n1": 0.5}).decide(min_nodes=1, max_quarantine_share=0).again
    assert "2 of 8" in site.certify({"n6": 0.5}).decide(min_nodes=1, max_quarantine_share=0).refusal


def test_a_rack_behind_a_bad_uplink_is_held_but_not_blamed():
    site = Site(12)
    decision = site.certify({"rack-1": 0.5}).decide(min_nodes=1, run="gate")
    assert (decision.quarantine, decision.release) == ({}, site.all_but("n4", "n5", "n6", "n7"))


def test_a_failure_that_did_not_recur_releases_none_of_its_nodes():
    once = iter([CRASH])
    site = Site().certify({"n2": lambda _, nodes: next(once, 1) if len(nodes) == 8 else 1})
    assert {node.verdict for node in site.outcome.conclusion.nodes} == {"passed"}
    assert "did not recur" in site.decide(min_nodes=1).refusal


def test_a_bandwidth_without_a_limit_releases_nothing():
    tcp = {"expect": {"fabric": "tcp"}, "network": "Socket", "busbw": 0.6}
    site = Site()
    for node in site.nodes.values():
        del node["status"]["allocatable"]["rdma/rdma_shared_device_a"]
    assert site.certify(**tcp).outcome.conclusion.result == "INCOMPLETE"
    assert "nccl-all-reduce gave 0.6 GB/s, and had no limit" in site.decide(min_nodes=1).refusal
    limited = document(thresholds={"busBandwidthGBps": "value >= 0.5"})
    assert site.certify(definition=limited, **tcp).decide().release == site.all_but()


def test_a_simulated_result_needs_leave():
    site = Site(simulated=True).certify()
    assert "simulated" in site.decide().refusal
    assert site.decide(allow_simulated="true").release == site.all_but()


def test_a_run_without_an_inventory_or_that_was_cancelled_releases_nothing():
    site = Site()
    site.outcome = carried_out(plan(CHECKS, site.nodes.values(), expect=EXPECT))
    assert "no inventory" in site.decide(run="gate").refusal
    site.outcome = replace(site.certify().outcome, stopped="The run was cancelled.")
    assert "ended early" in site.decide(min_nodes=1).refusal


@pytest.mark.parametrize("nodes", [9, [f"n{number}" for number in range(9)]])
def test_a_node_that_never_joined_counts(nodes):
    site = Site().certify(expect=EXPECT | {"nodes": nodes})
    assert "8 nodes are fit for release of 9" in site.decide().refusal


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda nodes: nodes["n1"]["metadata"].update(uid="other"), "n1: It has changed since the run: it is another"),
        (lambda nodes: nodes["n1"]["status"]["nodeInfo"].update(bootID="second"), "was rebooted"),
        (lambda nodes: nodes["n1"]["status"]["allocatable"].update({"nvidia.com/gpu": "7"}), "GPU count 7, and had 8"),
        (lambda nodes: nodes["n1"]["status"]["conditions"][0].update(status="False"), "is not Ready"),
        (lambda nodes: nodes.pop("n1"), "no longer in the cluster"),
        (lambda nodes: nodes.update(n8=machines(9)[8]), "n8: It joined after the run began"),
    ],
)
def test_drift_since_the_run_stops_the_release(change, words):
    site = Site().certify()
    change(site.nodes)
    assert words in site.decide(run="gate").refusal


def test_a_new_machine_is_not_quarantined_for_the_one_whose_name_it_took():
    site = Site().certify({"n5": 0.5})
    site.nodes["n5"]["metadata"]["uid"] = "other"
    assert site.decide(run="gate").quarantine == {}


@pytest.mark.parametrize("remedy", ["replace", "reboot", "nothing"])
def test_a_replacement_makes_up_the_number(remedy):
    site = Site()
    assert site.certify({"n5": 0.5}).decide(replace_tasks="mine.yml").again
    if remedy == "replace":
        site.nodes["n8"] = machines(9, 4)[8]
    site.nodes["n5"]["status"]["nodeInfo"]["bootID"] = "second" if remedy == "reboot" else "first"
    decision = site.certify().decide(replace_tasks="mine.yml")
    expected = {"replace": site.all_but("n5"), "reboot": site.all_but(), "nothing": []}[remedy]
    assert (decision.release, decision.again) == (expected, False)


@pytest.mark.parametrize(("busy", "partners"), [(["n0", "n4"], ["n6", "n7"]), (["n0", "n4", "n6", "n7"], ["n1", "n2"])])
def test_a_repaired_node_borrows_two_idle_partners_of_its_own_rack_if_it_can(busy, partners):
    site = short_of("n5").certify(busy=busy)
    assert site.outcome.plan.nodes == sorted(["n5", *partners])
    assert site.decide().release == ["n5"]


@pytest.mark.parametrize("repaired", [["n5"], ["n1", "n5"]])
def test_without_an_idle_partner_it_stays_untested(repaired):
    site = short_of(*repaired)
    verdicts = site.certify(busy=site.all_but(*repaired)).outcome.conclusion.nodes
    assert [(node.name, node.verdict, node.reason) for node in verdicts] == [
        (name, "untested", "NoPartner") for name in repaired
    ]
    assert site.decide(min_nodes=1).release == []


def test_partners_need_not_match_the_target():
    waiting = document(target={"taintSelectors": [{"key": "readiness.gpu/uncertified"}]})
    site = short_of("n5").certify(definition=waiting)
    assert (site.outcome.plan.nodes, site.decide().release) == (["n0", "n1", "n5"], ["n5"])
    pod = manifests(waiting, short_of("n5").nodes.values()).plan.checks[0].workload.specifics["pod"]
    assert {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"} in pod["spec"]["tolerations"]


def test_a_node_that_is_still_faulty_costs_its_partners_nothing():
    site = short_of("n5")
    decision = site.certify({"n5": 0.5}, busy=site.all_but("n0", "n5")).decide(min_nodes=1)
    assert (decision.release, decision.revoke, site.standings["n0"].released) == ([], [], True)


def test_a_later_failure_takes_the_label_even_where_it_quarantines_nothing():
    site = Site()
    site.certify().decide()
    assert site.certify({"all": 0.5}).decide().revoke == site.all_but()
    assert not any(node.released or node.cordoned for node in site.standings.values())


@pytest.mark.parametrize("theirs", ["none", "before", "since"])
def test_a_release_gives_back_only_what_quarantine_took(theirs):
    (node,) = machines(1)
    node["spec"] = {"taints": [{"key": "theirs"}]} | ({"unschedulable": True} if theirs == "before" else {})
    for _ in range(2):
        marks.quarantine(node, "é" * 5000, "run")
    assert len(node["metadata"]["annotations"]["readiness.gpu/quarantine-reason"].encode()) <= 1024
    if theirs == "since":
        node["metadata"]["managedFields"] = [{"manager": "kubectl", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]
    marks.release(node, "then", "run", 0)
    assert node["spec"] == {"taints": [{"key": "theirs"}]} | ({} if theirs == "none" else {"unschedulable": True})
    assert node["metadata"]["annotations"].keys() == {"readiness.gpu/certified-until", "readiness.gpu/certification"}


def test_the_default_suite_and_the_inventory_s_hosts():
    asked = request(_handoff={"hosts": ["b", "a"]}, expect={"nodes": 2, "gpus_per_node": 8})
    assert (asked.suite, asked.expect.nodes, asked.expect.gpus_per_node) == ("acceptance", ["a", "b"], 8)
    assert request(_handoff={"hosts": 3}, expect={"nodes": 2}).expect.nodes == 3
    assert request(suite="smoke").digest() != request(suite="smoke", _handoff=HANDOFF).digest()
    with pytest.raises(ReadinessError, match="needs a Certification"):
        request(workload_run(), _handoff=HANDOFF)


@pytest.mark.parametrize(
    ("name", "value"), [("min_nodes", "0"), ("min_nodes", "most"), ("max_quarantine_share", 25), ("max_age", "1 day")]
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ReadinessError, match=f"handoff_{name}: "):
        read_policy({f"handoff_{name}": value})
