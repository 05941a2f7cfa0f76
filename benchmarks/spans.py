"""Merging spans: how right it is, and how fast beside crowd-kit's Dawid-Skene on the same tokens.

python -m benchmarks.spans FOLDER

FOLDER holds `ner_crowd.json` and `ner_gold.json`.
"""

import json
import math
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.simulation import marked_texts
from benchmarks.timing import seconds
from lewidi_plugin.kinds.counting import count
from lewidi_plugin.kinds.spans.analysis import analyse_spans
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.in_context import ITERATIONS
from lewidi_plugin.kinds.spans.merging import MAX_ITERATIONS, Merger
from lewidi_plugin.kinds.spans.stretches import Stretches
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.readers.source_file import ReadOptions
from lewidi_plugin.readers.sources import combine, read_files
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.dawid_skene import fit_dawid_skene


def spans_of(tasks, **settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.json")
        path.write_text(json.dumps(tasks))
        answers = combine(read_files([path], ReadOptions()), ReadOptions())
    [name] = answers.questions
    return count(answers, name, Settings(**settings))


def merged(analysis, scheme):
    return {
        (item, span["start"], span["end"], span["label"])
        for place, item in enumerate(analysis.votes.items)
        for span in analysis.hard_spans(scheme, place)
    }


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def tokens_in(spans, votes):
    """As (item, the token's start, label)."""
    offsets = dict(
        zip(votes.items, (token_offsets(text).tolist() for text in votes.text), strict=True)
    )
    return {
        (item, first, label)
        for item, start, end, label in spans
        for first, after in offsets[item]
        if first < end and after > start
    }


def token_votes(votes):
    """crowd-kit's table. Under nested spans, a token takes the shortest one's label."""
    rows = []
    offsets = [token_offsets(text).tolist() for text in votes.text]
    of_vote = (marking.spans for marking in votes.answers)
    for item, person, own in zip(votes.item, votes.annotator, of_vote, strict=True):
        shortest_first = sorted(own, key=lambda span: (span.end - span.start, span.label))
        for first, after in offsets[item]:
            labels = (
                label for start, end, label in shortest_first if first < end and after > start
            )
            rows.append((f"{votes.items[item]} {first}", person, next(labels, "O")))
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def crowd_kit(frame, **options):
    """Its seconds, and the tokens that it labels."""
    with warnings.catch_warnings(action="ignore"):
        from crowdkit.aggregation import DawidSkene

        took, labels = seconds(DawidSkene(**options).fit_predict, frame)
    places = ((*task.split(), label) for task, label in labels.items() if label != "O")
    return took, {(item, int(first), label) for item, first, label in places}


def merge(spans, in_context):
    """From the spans on: the time includes finding the tokens, which crowd-kit is given."""
    fresh = Spans(spans)
    return fit(fresh, Stretches.of(fresh), in_context)


def fit(spans, stretches, in_context):
    return Merger(spans, stretches, "random", in_context).dawid_skene


def our_rounds(stretches, in_context):
    if in_context:
        return ITERATIONS
    return fit_dawid_skene(stretches.votes, MAX_ITERATIONS, weights=stretches.tokens).rounds


def compare(name, tasks, truth):
    spans = spans_of(tasks)
    analysis = analyse_spans(spans)
    in_context = analysis.dawid_skene_model == "context"
    ours = min(seconds(merge, spans, in_context)[0] for _ in range(3))
    our_fit = min(seconds(fit, analysis.spans, analysis.stretches, in_context)[0] for _ in range(3))
    frame, rounds = token_votes(spans), our_rounds(analysis.stretches, in_context)
    theirs, their_tokens = min(crowd_kit(frame) for _ in range(3))
    same_rounds, _ = crowd_kit(frame, n_iter=rounds, tol=-math.inf)
    true_tokens = tokens_in(truth, spans)
    print(f"{name}: the model is {analysis.dawid_skene_model!r}")
    other = replace(analysis, schemes={"other": merge(spans, not in_context)})
    for title, found in {
        "votes": merged(analysis, "votes"),
        "dawid_skene": merged(analysis, "dawid_skene"),
        "the model that was not chosen": merged(other, "other"),
    }.items():
        by_token = f1(tokens_in(found, spans), true_tokens)
        print(f"  {title}: exact F1 {f1(found, truth):.3f}, token F1 {by_token:.3f}")
    print(f"  crowd-kit: token F1 {f1(their_tokens, true_tokens):.3f}")
    print(f"  the fit takes {our_fit:.3f} s, and {ours:.3f} s with finding the tokens")
    print(f"  crowd-kit's defaults: {theirs / our_fit:.1f} and {theirs / ours:.1f} times that")
    print(f"  with our {rounds} rounds: {same_rounds / our_fit:.1f} and {same_rounds / ours:.1f}")

    copies = [task | {"id": f"{copy}-{task['id']}"} for copy in range(10) for task in tasks]
    larger = spans_of(copies)
    tenfold = min(seconds(merge, larger, in_context)[0] for _ in range(3))
    whole, whole_tenfold = (seconds(analyse_spans, replace(own))[0] for own in (spans, larger))
    print(
        f"  at ten times the size: {tenfold / ours:.1f} times as long; the whole analysis "
        f"{whole:.2f} s and {whole_tenfold:.2f} s",
        flush=True,
    )


def gold_spans(folder):
    gold = json.loads(Path(folder, "ner_gold.json").read_text())
    return {(item, one["start"], one["end"], one["label"]) for item in gold for one in gold[item]}


if __name__ == "__main__":
    crowd = json.loads(Path(sys.argv[1], "ner_crowd.json").read_text())
    compare("Named entities", crowd, gold_spans(sys.argv[1]))
    compare("Simulated long spans", *marked_texts(400, lengths=(6, 25), slack=4))
