"""Time and memory against crowd-kit, on simulated votes.

python -m benchmarks.speed

Both sides start from the same data frame, on one thread. Times are the best of three runs.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.simulation import crowd
from lewidi_plugin import Votes, analyse, dawid_skene

ITEMS, PER_ITEM, LABELS = 100_000, 5, 4
SHAPES = {"a team of 5": 5, "a crowd of 500": 500}


def timed(function, runs=3):
    seconds = []
    with threadpool_limits(1):
        for _ in range(runs):
            start = time.perf_counter()
            result = function()
            seconds.append(time.perf_counter() - start)
    return min(seconds), result


def whole_analysis(items, annotators):
    """Seconds, and the peak memory in GB of the process, the input included."""
    frame = crowd(items, annotators, PER_ITEM, LABELS)
    seconds, _ = timed(lambda: len(analyse(Votes.from_frame(frame)).entropy))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def against_crowd_kit(annotators):
    from crowdkit.aggregation import DawidSkene

    warnings.simplefilter("ignore")
    frame = crowd(ITEMS, annotators, PER_ITEM, LABELS)
    theirs = frame.rename(columns={"item": "task", "annotator": "worker"})
    rounds = dawid_skene(Votes.from_frame(frame)).rounds
    ours, fit = timed(lambda: dawid_skene(Votes.from_frame(frame), rounds, tol=0, smoothing=0))
    equal, peer = timed(lambda: DawidSkene(n_iter=rounds, tol=-np.inf).fit(theirs))
    default, early = timed(lambda: DawidSkene().fit(theirs))
    gap = np.abs(fit.posteriors - peer.probas_.sort_index().sort_index(axis=1).to_numpy()).max()
    return rounds, ours, equal, gap, len(early.loss_history_), default


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    for shape, annotators in SHAPES.items():
        rounds, ours, equal, gap, few, default = in_new_process(against_crowd_kit, annotators)
        small, _ = in_new_process(whole_analysis, ITEMS, annotators)
        large, memory = in_new_process(whole_analysis, 10 * ITEMS, annotators)
        print(
            f"{ITEMS * PER_ITEM:,} votes from {shape}\n"
            f"  Dawid-Skene, {rounds} rounds: {ours:.2f} s, crowd-kit {equal:.2f} s, "
            f"{equal / ours:.1f} times faster; posteriors within {gap:.0e}\n"
            f"  whole analysis: {small:.2f} s, {small / equal:.2f} of that crowd-kit time, and "
            f"{small / default:.2f} of its {default:.2f} s with default settings ({few} rounds)\n"
            f"  ten times the votes: {large:.2f} s, {large / small:.1f} times as long, "
            f"{memory:.2f} GB",
            flush=True,
        )
