"""How exactly and how fast the search finds faults: on measured fabrics, and in a model. Prints Markdown tables."""

import argparse
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import yaml
from ansible_collections.readiness.gpu.plugins.module_utils.documents.catalog import Suite
from ansible_collections.readiness.gpu.plugins.module_utils.search.decisions import decide
from support import ROOT, SHARED

from benchmarks.cluster_model import Model, failed, replay, small_cluster, wrongly_failed
from benchmarks.nvcre_model import diagnose

SIZES = (5, 6, 7, 9, 16, 33, 64, 127, 256, 1023, 1024, 4095, 4096)
NOISY = {"transient": 0.02, "noise": 0.01}


def rounds_of(suite):
    return Suite.model_validate(yaml.safe_load((ROOT / f"catalog/suites/{suite}.yml").read_text())).screening_rounds


def persistent(count, seed):
    """One node, 5% of them, or a number between; in racks for every other seed, none of which holds a lone node."""
    most, rack_size = max(1, count // 20), (0, 4, 0, 18)[seed % 4]
    model = Model(count, seed, rack_size + (rack_size and count % rack_size == 1))
    return model.plant((1, most, 1 + seed % most)[seed % 3])


def noisy(seed, count=1024):
    """With labelled racks for every other seed."""
    return Model(count, seed, 32 * (seed % 2), **NOISY)


def passes(findings):
    standing = [blame for blame in findings.unrepeated if not blame.chance]
    return not (findings.failed or findings.suspect or findings.untested or standing)


def table(title, columns, rows):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def spread(counts):
    return f"{statistics.fmean(counts):.1f}, {max(counts)}"


def measured_fabrics(_pool, missed):
    def rows():
        for path in sorted((SHARED / "corpus/fabrics").glob("*.csv")):
            plain = [(model := replay(path, seed), model.search()) for seed in range(200)]
            kinds = Counter(", ".join(sorted({fault.kind for fault in found.faults})) or "none" for _, found in plain)
            groups = Counter(tuple(map(len, found.fabric.groups)) for _, found in plain)
            blamed = sum(bool(found.failed) for _, found in plain)
            exact = {}
            for share in (0.5, 0.93) if "10-nodes-alltoall" in path.name else (0.5,):
                models = [replay(path, seed, multiplies=seed % 2).plant(1, ["slow"], share) for seed in range(200)]
                exact[share] = statistics.fmean(failed(model.search()) == set(model.faults) for model in models)
            missed.extend([path.name] if blamed or min(exact.values()) < 0.99 else [])
            found = ", ".join(f"{value:.1%} at {share}" for share, value in exact.items())
            yield [path.stem, blamed, dict(kinds), dict(groups), spread([len(m.rounds) for m, _ in plain]), found]

    columns = ["Fabric", "Runs with a failed node", "Faults", "Groups", "Rounds: mean, most", "Exactly a slow node"]
    table("Measured fabrics, 200 shuffles each", columns, rows())


def _noisy_trial(suite, fault, seed):
    """The share of the planted faults that was found, whether a sound node was blamed, and the rounds."""
    model = noisy(seed)
    if fault == "uplink":
        model.hide_racks(16, 32).faults = {"rack-3": ("slow", 0.5)}
    elif fault:
        model.plant(*fault)
    found = model.search(rounds=rounds_of(suite))
    if fault == "uplink":
        right = not found.failed and [set(each.nodes) for each in found.faults] == [model.members("rack-3")]
    else:
        right = len(failed(found) & set(model.faults)) / len(model.faults) if fault else passes(found)
    return right, bool(failed(found) - set(model.faults)), len(model.rounds)


def noisy_model(pool, missed):
    cases = [
        ("Healthy", "smoke", None, 0.99),
        ("Three nodes 10% slow", "smoke", (3, ["slow"], 0.9), 0.99),
        ("A slow uplink among hidden groups of 16 to 32", "smoke", "uplink", 0.99),
        ("Healthy", "acceptance", None, 0.99),
        ("A node fails half of its jobs", "acceptance", (1, ["flaky"], 0.5), 0.9),
        ("A node fails a quarter of its jobs", "burn_in", (1, ["flaky"], 0.25), 0.9),
        ("Healthy", "burn_in", None, 0.99),
    ]

    def rows():
        for name, suite, fault, target in cases:
            count = 200 if (suite, fault) == ("burn_in", None) else 1000  # these take the longest
            trials = pool.map(partial(_noisy_trial, suite, fault), range(count), chunksize=10)
            right, blamed, rounds = zip(*trials, strict=True)
            missed.extend([f"{name}, {suite}"] if statistics.fmean(right) < target or sum(blamed) > 1 else [])
            yield [name, suite, count, f"{statistics.fmean(right):.1%}", sum(blamed), spread(rounds)]

    columns = ["Cluster", "Suite", "Trials", "Right", "Runs that blame a sound node", "Rounds: mean, most"]
    table("1,024 nodes, 1% noise, 2% random failures", columns, rows())


def _both(count, seed):
    """The same faults under each scheme: whether it named exactly those, and its rounds."""
    ours, theirs = persistent(count, seed), persistent(count, seed)
    found, (blamed, rounds) = ours.search(), diagnose(theirs)
    return failed(found) == set(ours.faults), found.rounds, len(ours.rounds), blamed == set(theirs.faults), rounds


def hard_faults(pool, missed):
    def rows():
        for count in SIZES:
            exact, rounds, every, theirs, their_rounds = zip(*pool.map(partial(_both, count), range(48)), strict=True)
            missed.extend([f"{count} nodes"] if not all(exact) or max(rounds) > 3 else [])
            ours = [f"{statistics.fmean(exact):.0%}", spread(rounds), spread(every)]
            yield [count, *ours, f"{statistics.fmean(theirs):.0%}", spread(their_rounds)]

    columns = ["Nodes", "Exact", "isolationRounds", "All rounds", "NVCRE model: exact", "NVCRE model: rounds"]
    table("Hard faults without noise, 48 trials each", columns, rows())


def _small_trial(kinds, seed):
    model = small_cluster(seed, kinds)
    return bool(wrongly_failed(model, model.search()))


def small_clusters(pool, missed):
    steady = ("slow", "slow", "crash", "corrupt")
    counts = {
        name: sum(pool.map(partial(_small_trial, kinds), range(20_000), chunksize=500))
        for name, kinds in (("Steady", steady), ("Steady or flaky", (*steady, "flaky")))
    }
    missed.extend(["small clusters"] if counts["Steady"] else [])
    table("2 to 12 nodes, up to two faults, 20,000 trials", ["Faults", "Runs that blame a sound node"], counts.items())


def planning(_pool, missed):
    def rows():
        for name, model in (
            ("Healthy", noisy(0, 4096)),
            ("5% of the nodes faulty", noisy(1, 4096).plant(204)),
            ("The same, all in one labelled rack", Model(4096, 1, 4096, **NOISY).plant(204)),
            ("A fifth of all jobs fail", Model(4096, transient=0.2)),
            ("Every hidden uplink slow", noisy(0, 4096).hide_racks(16, 32)),
        ):
            model.faults |= dict.fromkeys(() if model.labelled else model.racks.values(), ("slow", 0.5))
            model.search(rounds=rounds_of("burn_in"))
            seconds = []
            for done in {*range(min(16, len(model.rounds))), len(model.rounds)}:  # the hardest, and the largest
                began = time.process_time()
                decide(model.case, model.rounds[:done])
                seconds.append(time.process_time() - began)
            missed.extend([f"planning: {name}"] if max(seconds) >= 2 else [])
            yield [name, len(model.rounds), f"{max(seconds):.2f} s"]

    table("4,096 noisy nodes under burn_in", ["Cluster", "Rounds", "Longest planning of a round"], rows())


def main():
    parts = {each.__name__: each for each in (measured_fabrics, hard_faults, small_clusters, planning, noisy_model)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--processes", type=int, default=2)
    given, missed = parser.parse_args(), []
    with ProcessPoolExecutor(given.processes) as pool:
        for name in given.only or parts:
            parts[name](pool, missed)
    return f"Targets were missed: {'; '.join(missed)}." if missed else 0


if __name__ == "__main__":
    sys.exit(main())
