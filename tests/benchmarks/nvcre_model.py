"""A model of NVCRE's diagnose mode, from its description. It is not NVCRE, and it is given our speed limit for free."""

import itertools

from ansible_collections.readiness.gpu.plugins.module_utils.search.trials import Trial

_SMALLEST_GROUP = 2
_MOST_PROBES = 5


def diagnose(model):
    """Returns the blamed nodes, and the rounds after the first screening."""

    def passes(nodes):
        return model.run(Trial("check", tuple(nodes))).passed

    groups = [list(nodes) for _, nodes in itertools.groupby(model.nodes, model.racks.get)]
    results = [(group, passes(group)) for group in groups]
    healthy = [node for group, passed in results if passed for node in group]
    failing = [group for group, passed in results if not passed]
    rounds, suspects = 0, []
    if len(leaders := [group[0] for group, passed in results if passed]) > 1:
        rounds += 1
        failing += [] if passes(leaders) else [leaders]
    while failing:
        suspects += [node for group in failing if len(group) <= _SMALLEST_GROUP for node in group]
        halves = [
            (group[: len(group) // 2], group[len(group) // 2 :]) for group in failing if len(group) > _SMALLEST_GROUP
        ]
        outcomes = [(pair, [passes(half) for half in pair]) for pair in halves]
        healthy += [
            node for pair, passed in outcomes for half, ok in zip(pair, passed, strict=True) if ok for node in half
        ]
        failing = [half for pair, passed in outcomes for half, ok in zip(pair, passed, strict=True) if not ok]
        rounds += bool(halves) + max((_probe(*pair, passes) for pair, passed in outcomes if all(passed)), default=0)
    partners = itertools.cycle([node for node in healthy if node not in suspects] or [None])
    blamed = {
        node for node, partner in zip(suspects, partners, strict=False) if not partner or not passes([node, partner])
    }
    return blamed, rounds + bool(suspects)


def _probe(left, right, passes):
    """Rounds spent on the boundary between two halves that both passed. They blame no node."""
    for probes in range(1, _MOST_PROBES + 1):
        mixes = [(left[: len(left) // 2], right[: len(right) // 2]), (left[len(left) // 2 :], right[len(right) // 2 :])]
        failed = [mix for mix in mixes if not passes(mix[0] + mix[1])]
        if len(failed) != 1 or len(failed[0][0]) <= 2:
            return probes
        left, right = failed[0]
    return _MOST_PROBES
