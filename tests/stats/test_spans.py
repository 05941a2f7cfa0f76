"""Agreement on spans and their merging, against other libraries and by hand."""

import json
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from nervaluate import Evaluator
from pytest import approx

from benchmarks.simulation import marked_texts
from benchmarks.spans import crowd_kit, f1, gold_spans, merged, spans_of, token_votes, tokens_in
from lewidi_plugin.kinds.spans.analysis import analyse_spans
from lewidi_plugin.kinds.words import token_offsets
from tests.support.spans import marked_task

TEXT = "The Velmari are lazy, rude and loud people"


def analysed(*tasks, ties="random", **settings):
    numbered = [task | {"id": number} for number, task in enumerate(tasks, start=1)]
    return analyse_spans(spans_of(numbered, **settings), ties)


def hard(analysis, scheme, item=0):
    return [(span["text"], span["label"]) for span in analysis.hard_spans(scheme, item)]


def nervaluate_f1(pairs, strategy, label=None):
    def entities(spans):
        # Its ends are inclusive.
        return [
            {"start": start, "end": end - 1, "label": own}
            for start, end, own in spans
            if label in (None, own)
        ]

    one, other = ([entities(pair[side]) for pair in pairs] for side in (0, 1))
    scores = Evaluator(one, other, tags=["A", "B"], loader="dict").evaluate()["overall"][strategy]
    return 2 * scores.correct / sum(map(len, one + other))


def pairs_of(spans, keep=lambda *_: True):
    votes = spans
    return [
        (votes.answers[one].spans, votes.answers[other].spans)
        for item in range(len(votes.items))
        for one, other in combinations(range(len(votes))[votes.on_item(item)], 2)
        if keep(*(votes.annotators[votes.annotator[vote]] for vote in (one, other)))
    ]


def token_alpha(spans, people=None, label=None):
    frame = token_votes(spans)
    if people:
        frame = frame[np.isin(np.array(spans.annotators)[frame.worker], people)]
    labels = frame.label if label is None else frame.label == label
    counts = frame.assign(label=labels).groupby(["task", "label"]).size().unstack(fill_value=0)
    return krippendorff.alpha(value_counts=counts.to_numpy(), level_of_measurement="nominal")


@pytest.mark.parametrize("seed", range(4))
def test_agreement_is_that_of_nervaluate_and_krippendorff(seed):
    tasks, _ = marked_texts(12, lengths=(1, 4), slack=1, people=5, per_item=3 + seed % 2, seed=seed)
    for task in tasks:
        for annotation in task["annotations"]:
            # nervaluate matches greedily, so it is an oracle only where a vote's spans lie apart.
            annotation["result"] = annotation["result"][:1]
    one = ["1", "2"]
    spans = spans_of(tasks, groups={"one": one})
    analysis = analyse_spans(spans)
    [between] = analysis.group_pairs
    for key, strategy in {"exact_f1": "strict", "overlap_f1": "ent_type"}.items():
        for found, keep in [
            (analysis.agreement[key], lambda *_: True),
            (getattr(analysis.annotators["3"], key), lambda *pair: "3" in pair),
            (analysis.groups["rest"].agreement[key], lambda *pair: not set(pair) & set(one)),
            (between.agreement[key], lambda *pair: len(set(pair) & set(one)) == 1),
        ]:
            assert found.value == approx(nervaluate_f1(pairs_of(spans, keep), strategy))
            assert found.low <= found.value <= found.high
        by_label = nervaluate_f1(pairs_of(spans), strategy, "A")
        assert getattr(analysis.by_label["A"], key).value == approx(by_label)
    assert analysis.alpha.value == approx(token_alpha(spans))
    assert analysis.by_label["B"].token_alpha.value == approx(token_alpha(spans, label="B"))
    within = analysis.groups["rest"].agreement["token_alpha"].value
    assert within == approx(token_alpha(spans, people=["3", "4", "5"]))


def test_token_alpha_holds_under_nested_spans():
    spans = spans_of(marked_texts(15, lengths=(6, 25), slack=4, people=4, per_item=3)[0])
    assert analyse_spans(spans).alpha.value == approx(token_alpha(spans))


@pytest.mark.parametrize(
    ("one", "other", "exact", "overlap", "kinds"),
    [
        (["lazy:A"], ["lazy:A"], 1, 1, (0, 0, 0)),
        (["lazy:A"], [" lazy:A"], 1, 1, (0, 0, 0)),
        (["lazy:A"], [], 0, 0, (1, 0, 0)),
        (["lazy:A"], ["lazy:B"], 0, 0, (0, 2, 0)),
        (["lazy:A"], ["are lazy:A"], 0, 1, (0, 0, 2)),
        (["lazy:A"], [",:A"], 0, 0, (2, 0, 0)),
        (["lazy, rude:A"], ["lazy:A", "rude:A"], 0, 2 / 3, (1, 0, 2)),
        (["lazy, rude:A", "lazy:A"], ["are lazy:A", "rude:A"], 0, 1, (0, 0, 4)),
    ],
)
def test_spans_are_matched_one_to_one(one, other, exact, overlap, kinds):
    analysis = analysed(marked_task(TEXT, one, other))
    found = analysis.disagreements
    assert analysis.agreement["exact_f1"].value == approx(exact)
    assert analysis.agreement["overlap_f1"].value == approx(overlap)
    assert (found.missed, found.other_label, found.other_edges) == kinds


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't, ok?", ["Don", "'", "t", ",", "ok", "?"]),
        ("Ma\u0304ori हिन्दी عربي", ["Ma\u0304ori", "हिन्दी", "عربي"]),
        ("他很懒abc", ["他", "很", "懒", "abc"]),
        ("a👩\u200d👧b\n", ["a", "👩\u200d👧", "b"]),
    ],
)
def test_tokens(text, tokens):
    assert [text[start:end] for start, end in token_offsets(text)] == tokens


def test_a_group_of_one_has_half_the_say_and_what_it_alone_marked_shows():
    task = marked_task(TEXT, ["lazy:A"], ["lazy:A"], ["lazy:A", "loud people:B"])
    analysis = analysed(task, groups={"community": ["3"]}, ties="group:community")
    item = analysis.item(0)
    assert hard(analysis, "votes") == [("lazy", "A")]
    assert hard(analysis, "balanced") == [("lazy", "A"), ("loud people", "B")]
    assert item["soft"]["votes"][1] == {"start": 31, "end": 42, "labels": {"B": approx(1 / 3)}}
    assert item["soft"]["balanced"][1]["labels"] == {"B": 0.5}
    assert [span["tied"] for span in item["hard"]["balanced"]] == [False, True]
    community = analysis.groups["community"]
    assert community.overruled["votes"] == 1
    assert community.overruled["balanced"] == 0
    assert [(one.text, one.label) for one in community.marked_alone.most_frequent] == [
        ("loud people", "B")
    ]
    assert analysis.groups["rest"].marked_alone.spans == 0


def test_a_run_is_split_where_most_began_a_new_span():
    apart, together = ["loud:A", "people:A"], ["loud people:A"]
    assert hard(analysed(marked_task(TEXT, apart, apart, together)), "votes") == [
        ("loud", "A"),
        ("people", "A"),
    ]
    assert hard(analysed(marked_task(TEXT, apart, together, together)), "votes") == [
        ("loud people", "A")
    ]


def test_a_nested_span_gives_its_tokens_its_label():
    nested = ["rude and loud:A", "and:B"]
    assert hard(analysed(marked_task(TEXT, nested, nested[::-1])), "votes") == [
        ("rude", "A"),
        ("and", "B"),
        ("loud", "A"),
    ]


def test_a_ruling_stands_as_it_was_given_and_is_no_vote():
    votes = (["lazy:A"], ["rude:A"])
    plain = analysed(marked_task(TEXT, *votes), marked_task(TEXT, *votes))
    tasks = marked_task(TEXT, *votes, ["lazy, rude:B", "laz:A"]), marked_task(TEXT, *votes, [])
    ruled = analysed(*tasks, adjudicators=["3"])
    assert hard(ruled, "final") == [("laz", "A"), ("lazy, rude", "B")]
    assert hard(ruled, "final", item=1) == []
    assert ruled.decided_by.tolist() == ["ruling", "ruling"]
    assert ruled.agreement == plain.agreement
    for scheme in plain.schemes:
        assert hard(ruled, scheme) == hard(plain, scheme)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_spans_and_the_names_of_people_change_nothing(seed):
    tasks, _ = marked_texts(40, lengths=(1, 3), slack=1, seed=seed)
    before = analyse_spans(spans_of(tasks), "none")
    for task in tasks:
        for annotation in task["annotations"]:
            annotation["result"].reverse()
            annotation["completed_by"] = 100 - annotation["completed_by"]
    after = analyse_spans(spans_of(tasks), "none")
    for key, estimate in before.agreement.items():
        assert vars(after.agreement[key]) == approx(vars(estimate))
    for scheme, own in before.schemes.items():
        assert after.schemes[scheme].labels.soft == approx(own.labels.soft)
        assert own.labels.soft.sum(axis=1) == approx(1)
        assert merged(after, scheme) == merged(before, scheme)


@pytest.mark.parametrize("people", [3, 4])
@pytest.mark.parametrize(("seed", "model"), [(0, "tokens"), (4, "context")])
def test_either_model_beats_the_majority_of_a_small_team(people, seed, model):
    # The second seed draws people who are careful with edges.
    tasks, truth = marked_texts(150, (1, 3), slack=1, people=people, per_item=3, seed=seed)
    analysis = analyse_spans(spans_of(tasks))
    assert analysis.dawid_skene_model == model
    assert f1(merged(analysis, "dawid_skene"), truth) > f1(merged(analysis, "votes"), truth)


@pytest.mark.slow
def test_long_loose_spans_are_merged_as_well_as_by_crowd_kit():
    tasks, truth = marked_texts(60, lengths=(6, 25), slack=4)
    spans = spans_of(tasks)
    analysis = analyse_spans(spans)
    _, theirs = crowd_kit(token_votes(spans))
    assert analysis.dawid_skene_model == "tokens"
    ours, true = (tokens_in(own, spans) for own in (merged(analysis, "dawid_skene"), truth))
    assert f1(ours, true) >= f1(theirs, true) - 0.01


def test_a_real_crowds_named_entities(shared):
    analysis = analyse_spans(spans_of(json.loads((shared / "spans/ner_crowd.json").read_text())))
    truth = gold_spans(shared / "spans")
    assert f1(merged(analysis, "votes"), truth) == approx(0.68, abs=0.005)
    assert f1(merged(analysis, "dawid_skene"), truth) >= 0.74
