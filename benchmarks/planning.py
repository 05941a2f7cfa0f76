"""Spending votes: replays of real votes, and the coverage of `estimated` in simulation.

python -m benchmarks.planning adaptive FOLDER [PLOT.png]
python -m benchmarks.planning imputed FOLDER
python -m benchmarks.planning coverage [RUNS [START OF A NAME]]

FOLDER holds the corpora of SemEval-2023 Task 11.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from benchmarks.campaigns import (
    SCENARIOS,
    adaptively,
    covers,
    hs_brexit,
    imputation_errors,
    in_random_order,
    true_figures,
)
from lewidi_plugin import read_votes
from lewidi_plugin.stats.estimation.estimated import corrected_figures
from lewidi_plugin.stats.planning.plans import CollectionDesign

SEEDS = 100


def macro_f1(votes, full):
    """Of the majority's label against that of all votes. A tie goes to the first label."""
    return f1_score(full.counts.argmax(axis=1), votes.counts.argmax(axis=1), average="macro")


def replay(full, seed, most=5):
    """Votes an item and macro-F1, by rule; and the errors of alpha and of the rare label's rate."""
    full, turn = in_random_order(full, np.random.default_rng(seed))
    first_two_differ = ~full.where(turn < 2).is_unanimous[full.item]
    collected = {f"{size} each": full.where(turn < size) for size in range(1, most + 1)}
    collected["two, and a third if they differ"] = full.where(turn < 2 + first_two_differ)
    votes = collected["adaptive"] = adaptively(full, turn, most)
    points = {
        rule: (len(own) / len(own.items), macro_f1(own, full)) for rule, own in collected.items()
    }
    estimated = corrected_figures(votes, CollectionDesign(adaptive=most))
    truth, counted = true_figures(full), true_figures(votes)
    errors = {
        "alpha": (estimated.alpha, counted["alpha"], truth["alpha"]),
        "rate": (estimated.label_rates[full.labels[-1]], counted["rate"], truth["rate"]),
    }
    return points, {
        name: (abs(own.value - true), covers(own, true), abs(raw - true))
        for name, (own, raw, true) in errors.items()
    }


def adaptive(folder, plot=None):
    for corpus, most in (("HS-Brexit_train", 6), ("MD-Agreement_dev", 5)):
        full = read_votes(Path(folder, f"{corpus}.json"))
        points, errors = zip(*(replay(full, seed, most) for seed in range(SEEDS)), strict=True)
        means = {rule: np.mean([own[rule] for own in points], axis=0) for rule in points[0]}
        print(corpus)
        for rule, (cost, f1) in means.items():
            print(f"  {rule}: {cost:.2f} votes an item, macro-F1 {f1:.3f}")
        for name in errors[0]:
            error, covered, raw = np.mean([own[name] for own in errors], axis=0)
            print(f"  {name}: off by {error:.3f} (as counted {raw:.3f}), covered {covered:.0%}")
    if plot:
        draw(means, plot)


def draw(means, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    fixed = np.array([point for rule, point in means.items() if rule.endswith("each")])
    # With an even number, the rule for ties decides too much.
    axes.plot(*fixed[::2].T, "o-", color="grey", label="The same number on each item")
    axes.plot(
        *means["two, and a third if they differ"], "s", label="Two, and a third if they differ"
    )
    axes.plot(*means["adaptive"], "D", label="--adaptive 5")
    axes.set(xlabel="Votes an item", ylabel="Macro-F1 against all five votes")
    axes.set_title("MD-Agreement, dev split")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)


def imputed(folder):
    full = hs_brexit(Path(folder, "HS-Brexit_train.json"))
    plain, same, planned = np.mean([imputation_errors(full, seed) for seed in range(SEEDS)], axis=0)
    print(
        f"Squared error beside `balanced` on a random quarter: {same / plain:.2f} on the same "
        f"quarter, and {planned / plain:.2f} with a plan"
    )


def coverage(runs=300, only=""):
    for name, scenario in SCENARIOS.items():
        if name.startswith(only):
            results = [scenario(np.random.default_rng(seed)) for seed in range(int(runs))]
            shares = (
                f"{figure} {np.mean([covers(*own[figure]) for own in results]):.1%}"
                for figure in results[0]
            )
            print(f"{name}: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        {"adaptive": adaptive, "imputed": imputed, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
